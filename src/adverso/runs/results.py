"""Test a training's predictors once, and gather everything that `metrics.json` and the report say."""

from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso import __version__
from adverso.evaluation.characteristics import characteristics
from adverso.evaluation.summary import compare, evaluate
from adverso.features.tallies import Key, Measure
from adverso.runs.folds import Plan
from adverso.runs.population import Population
from adverso.runs.predictions import LABELLED_COLUMNS, prediction_table
from adverso.runs.predictor import Predictor

_DIAGNOSES_DESCRIBED = 8


def held_out_predictions(population: Population, plans: list[Plan], predictors: list[Predictor]) -> pa.Table:
    """Each model's risks for the rows that it did not learn from. `fold` is null in a holdout."""
    cohort, holdout = population.table().drop_columns("split"), len(plans) == 1
    tables = []
    for fold, (plan, predictor) in enumerate(zip(plans, predictors, strict=True), start=1):
        parts = {"validation": plan.splits[0][1], "test": plan.test} if holdout else {"test": plan.test}
        for split, rows in parts.items():
            if len(rows):
                risks = predictor.predict(population.records, rows)
                table = prediction_table(cohort.take(rows), risks, predictor, predictors[-1].selected)
                table = table.append_column("split", pa.repeat(split, len(table))).select(LABELLED_COLUMNS)
                folds = pa.repeat(pa.scalar(None if holdout else fold, pa.int8()), len(table))
                tables.append(table.append_column("fold", folds))
    return pa.concat_tables(tables).sort_by(
        [(name, "ascending") for name in ("model", "subject_id", "prediction_time")]
    )


def results(
    population: Population, plans: list[Plan], predictors: list[Predictor], predictions: pa.Table
) -> dict[str, Any]:
    study, shipped, (method, reason) = population.study, predictors[-1], population.method
    test = predictions.filter(pc.field("split") == "test")
    tested = {name: test.filter(pc.field("model") == name) for name in shipped.candidates}
    labels, _, _, _, patients = _arrays(tested[shipped.selected])
    return {
        "kind": study.kind,
        "version": __version__,
        "created": date.today().isoformat(),
        "data": population.store.summary(),
        "cohort": population.summary | {"characteristics": _describe_patients(population)},
        "evaluation": {
            "method": method,
            "folds": len(plans) - 1 or None,
            "reason": reason,
            "parts": _parts(population, plans),
        },
        "selected": shipped.selected,
        "threshold": {"rule": study.threshold.rule, "value": shipped.candidates[shipped.selected].threshold},
        "models": {
            name: {
                "validation_log_loss": candidate.validation_log_loss,
                "threshold": candidate.threshold,
                "details": candidate.details,
                "test": evaluate(*_arrays(tested[name]), seed=study.seed),
            }
            for name, candidate in shipped.candidates.items()
        },
        "comparisons": compare(labels, {name: _arrays(table).risks for name, table in tested.items()}, patients),
        "selection": _selection(test, predictors[:-1], study.seed),
    }


class _Arrays(NamedTuple):
    labels: np.ndarray
    risks: np.ndarray
    alerts: np.ndarray
    weights: np.ndarray
    patients: np.ndarray


def _arrays(predictions: pa.Table) -> _Arrays:
    numbers = (predictions[name].to_numpy().astype(float) for name in ("label", "probability", "predicted", "weight"))
    patients = predictions["subject_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    return _Arrays._make([*numbers, patients])


def _selection(test: pa.Table, folds: list[Predictor], seed: int) -> dict[str, Any] | None:
    """The refit chose its model with every patient in view. Each fold chose without its test patients."""
    if not folds:
        return None
    choices = [predictor.selected for predictor in folds]
    chosen = pa.array(choices).take(pc.subtract(test["fold"], 1))
    return {"by_fold": choices, "test": evaluate(*_arrays(test.filter(pc.equal(test["model"], chosen))), seed=seed)}


def _parts(population: Population, plans: list[Plan]) -> dict[str, dict[str, int]]:
    parts = dict(zip(("train", "validation"), plans[0].splits[0], strict=True)) if len(plans) == 1 else {}
    parts["test"] = np.concatenate([plan.test for plan in plans])
    return {
        part: {"rows": len(rows), "cases": int((population.labels[rows] == 1).sum())} for part, rows in parts.items()
    }


def _describe_patients(population: Population) -> list[dict[str, Any]]:
    """Age, sex, the size of the record, and the commonest diagnoses before the order."""
    tallies, store = population.records.counts, population.store
    counts = tallies.codes.matrix(Measure("count")).tocsc()
    columns = {
        "Age in years": tallies.person("age"),
        "Female": tallies.person("female") == 1,
        "Male": tallies.person("female") == 0,
        "Events on record before the order": counts.sum(axis=1),
    }
    diagnoses = {Key(code) for code in store.codes.filter(pc.field("domain") == "condition")["code"].to_pylist()}
    rows_with = np.diff(counts.indptr)
    ranked = sorted((-rows_with[place], key, place) for place, key in enumerate(tallies.codes.keys) if key in diagnoses)
    for _, key, place in ranked[:_DIAGNOSES_DESCRIBED]:
        columns[f"{store.names[key.code]} ({key.code})"] = counts[:, [place]].toarray()[:, 0] > 0
    return characteristics(columns, population.labels, tallies.subject_ids)
