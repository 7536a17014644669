"""A cohort in totals, and two such side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from adverso.evaluation.characteristics import characteristics
from adverso.evaluation.two_sites import compare_summaries
from adverso.features.blocks import Measure
from adverso.features.counts import MIN_PATIENTS
from adverso.report.wording import unflattered_measures
from adverso.runs.population import Population
from adverso.runs.vocabulary import RunVocabulary

_DIAGNOSES_DESCRIBED = 8


def common_diagnoses(population: Population) -> dict[str, str]:
    """The codes and names of the commonest diagnoses before the prediction."""
    tallies, store = population.records.counts, population.store
    diagnoses = set(store.codes.filter(pc.field("domain") == "condition")["code"].to_pylist())
    patients = zip(tallies.patients_with("codes"), tallies.codes.keys, strict=True)
    ranked = sorted((-count, key.code) for count, key in patients if key.code in diagnoses and count >= MIN_PATIENTS)
    return {code: store.names[code] for _, code in ranked[:_DIAGNOSES_DESCRIBED]}


def describe_patients(population: Population, diagnoses: Mapping[str, str]) -> list[dict[str, Any]]:
    """Age, sex, the size of the record, and some diagnoses or their descendants before the prediction."""
    tallies = population.records.counts
    lineages = [(key.code, *(tallies.ancestors.get(key.code) or ())) for key in tallies.codes.keys]
    within = np.array([[True, *(code in lineage for code in diagnoses)] for lineage in lineages], bool)
    events, *of_diagnoses = tallies.events_in(within.reshape(len(lineages), 1 + len(diagnoses))).T
    columns = {
        "Age in years": tallies.person("age"),
        "Female": tallies.person("female") == 1,
        "Male": tallies.person("female") == 0,
        "Events on record": events,
    }
    for (code, name), own in zip(diagnoses.items(), of_diagnoses, strict=True):
        columns[f"{name} ({code})"] = own > 0
    return characteristics(columns, population.labels, tallies.subject_ids)


def site_profile(population: Population, metrics: dict[str, Any], diagnoses: Mapping[str, str]) -> dict[str, Any]:
    """What may travel with a model: no count under five."""
    totals = {entry["name"]: entry["all"] for entry in describe_patients(population, diagnoses)}
    totals["Cases"] = {"rows": int((~np.isnan(population.labels)).sum()), "count": int((population.labels == 1).sum())}
    test = unflattered_measures(metrics)
    return {
        "source": population.store.manifest["source"],
        "synthetic": population.store.manifest["synthetic"],
        "rows": population.rows.num_rows,
        "diagnoses": dict(diagnoses),
        "totals": {name: _safe(total) for name, total in totals.items()},
        "test": {name: value for name, value in test.items() if isinstance(value, dict) and name != "curves"},
    }


def side_by_side(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[dict[str, Any]]:
    pairs = ((name, total, second["totals"][name]) for name, total in first["totals"].items())
    return [{"name": name, "first": a, "second": b, **compare_summaries(a, b)} for name, a, b in pairs]


def unseen_codes(population: Population, vocabulary: RunVocabulary) -> dict[str, Any]:
    """How much of the cohort's history is in codes that a model never saw."""
    tallies = population.records.counts
    measures = Measure("count"), Measure("ordered")
    events = sum(batch.codes.matrix(measure).sum(axis=0) for _, batch in tallies.batches() for measure in measures)
    known = vocabulary.known.keys() - vocabulary.rare
    unseen = np.array([key.code not in known for key in tallies.codes.keys], bool)
    rolls_up = np.array([not known.isdisjoint(tallies.ancestors.get(key.code) or ()) for key in tallies.codes.keys])
    return {
        "codes": len(unseen),
        "share_of_codes": float(unseen.mean()),
        "share_of_events": float(np.average(unseen, weights=events)),
        "share_of_events_without_ancestor": float(np.average(unseen & ~rolls_up, weights=events)),
    }


def _safe(total: Mapping[str, Any]) -> dict[str, Any] | None:
    if "count" in total:
        small = any(0 < count < MIN_PATIENTS for count in (total["count"], total["rows"] - total["count"]))
        return None if small or not total["rows"] else {"rows": total["rows"], "count": total["count"]}
    rows = total["rows"] - total["missing"]
    return {"rows": rows, "mean": total["mean"], "sd": total["sd"]} if rows >= MIN_PATIENTS else None
