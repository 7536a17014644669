"""The facts behind a report's audit: give-away features, patients on both sides of a split, and subgroups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from adverso.evaluation.give_away import give_aways
from adverso.evaluation.subgroups import subgroups
from adverso.features.blocks import Measure
from adverso.features.counts import CountFeatures
from adverso.features.tallies import Tallies
from adverso.runs.folds import Plan
from adverso.runs.population import Population
from adverso.runs.thinning import thinned

CELLS_SCREENED = 2_000_000
_GIVE_AWAYS_LISTED = 10
_CODES_THAT_IDENTIFY = 5  # strangers can share a thinner record
_AGE_BANDS = {"Under 18": 0, "18 to 44": 18, "45 to 64": 45, "65 to 79": 65, "80 and over": 80}
_MOST_GROUPS = 6
_UNKNOWN = "Unknown"


def audit(population: Population, plans: list[Plan], tested: pa.Table) -> dict[str, Any]:
    """`tested` holds the selected model's predictions for the test rows."""
    return {
        "give_aways": _give_aways(population),
        "shared": _shared(population, plans),
        "subgroups": _subgroups(population, tested),
    }


def _give_aways(population: Population) -> list[dict[str, Any]]:
    """Among the count features, and the codes too rare for those, which a model of tokens can still see."""
    tallies, labels = population.records.counts, population.labels
    groups = [np.where(rows, labels, np.nan) for rows in population.study.alike(population.rows)]
    # Columns are screened leniently on some rows, and the few that pass are judged on all.
    everyone, random = np.arange(len(tallies)), np.random.default_rng(0)
    rows, _ = thinned(everyone, tallies.codes.lengths, labels == 1, CELLS_SCREENED, random)
    sample = tallies.take(rows)
    fitted = CountFeatures().fit(sample)
    matrix, codes = _columns(sample, np.arange(len(tallies.codes.keys)), fitted), tallies.codes.keys
    passed = {sign.column for own in groups for sign in give_aways(matrix, own[rows], sample.subject_ids, among=1)}
    if not passed:
        return []
    places, width = np.array(sorted(passed)), matrix.shape[1]
    seen, fitted = places[places < len(codes)], fitted.only(places[places >= len(codes)] - len(codes))
    columns = [(Measure("seen"), codes[place]) for place in seen] + [feature[:2] for feature in fitted.features]
    matrix = _columns(tallies, seen, fitted)
    signs = [sign for own in groups for sign in give_aways(matrix, own, tallies.subject_ids, among=width)]
    found: dict[str, dict[str, Any]] = {}
    for sign in sorted(signs, key=lambda sign: -sign.strength):
        measure, key = columns[sign.column]
        facts = {name: value for name, value in sign._asdict().items() if name != "column"}
        found.setdefault(key.code, {"code": key.code, "measure": measure.name, "days": measure.days, **facts})
    expected = population.study.expected_to_tell(population.question)
    listed = [each for code, each in found.items() if code not in expected][:_GIVE_AWAYS_LISTED]
    names = population.store.names
    if ancestors := [each["code"] for each in listed if each["code"] not in names]:
        concepts = population.store.concepts(pc.field("code").isin(ancestors))
        names = names | dict(zip(concepts["code"].to_pylist(), concepts["name"].to_pylist(), strict=True))
    return [{"name": names.get(each["code"]) or each["code"], **each} for each in listed]


def _columns(tallies: Tallies, codes: np.ndarray, features: CountFeatures) -> sparse.csr_array:
    """Whether each of some codes was seen, and then the features."""
    places, parts = [], []
    for own, batch in tallies.batches():
        seen = batch.codes.matrix(Measure("count"))[:, codes].sign()
        places.append(own)
        parts.append(sparse.hstack([seen, features.transform(batch)], format="csr"))
    return sparse.vstack(parts, format="csr")[np.argsort(np.concatenate(places))]


def _shared(population: Population, plans: list[Plan]) -> dict[str, int] | None:
    """How many judged patients also taught the model, by their id or by their record. None if nothing was fitted."""
    pairs = [pair for pair in _taught_and_judged(plans) if all(map(len, pair))]
    if not pairs:
        return None
    tallies = population.records.counts
    ids, records = tallies.subject_ids, _record_numbers(tallies, population.rows["prediction_time"].to_numpy())
    same_id, same_record = np.zeros((2, len(ids)), bool)
    for taught, judged in pairs:
        repeated = np.isin(ids[judged], ids[taught])
        same_id[judged] |= repeated
        same_record[judged] |= np.isin(records[judged], records[taught]) & ~repeated
    return {"same_id": len(np.unique(ids[same_id])), "same_record": len(np.unique(ids[same_record]))}


def _taught_and_judged(plans: list[Plan]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for plan in plans:
        yield np.concatenate([plan.learned, *(rows for split in plan.splits for rows in split)]), plan.test
        yield from plan.splits


def _record_numbers(tallies: Tallies, times: np.ndarray) -> np.ndarray:
    """One number for rows with the same age, sex, prediction time, codes and last results."""
    digests = times.astype("datetime64[s]").astype(np.int64) + tallies.by_row(_digests)
    thin = tallies.codes.lengths < _CODES_THAT_IDENTIFY
    return np.where(thin, -1 - np.arange(len(thin)), np.unique(digests, return_inverse=True)[1])


def _digests(tallies: Tallies) -> np.ndarray:
    random, digests = np.random.default_rng(0), np.zeros(len(tallies), np.int64)
    for block, measure in ((tallies.people, "person"), (tallies.codes, "count"), (tallies.labs, "last")):
        values = block.matrix(Measure(measure))
        bits = sparse.csr_array(
            (values.data.view(np.int32).astype(np.int64), values.indices, values.indptr), values.shape
        )
        # Whole numbers wrap around, so the sum is exact in any order.
        digests = digests + bits @ random.integers(2**63, size=values.shape[1])
    return digests


def _subgroups(population: Population, tested: pa.Table) -> list[dict[str, Any]]:
    store, tested = population.store, population.numbered(tested)
    rows, tallies = tested["row"].to_numpy(), population.records.counts
    people = store.about(population.rows["subject_id"].take(rows))
    ages, ends = tallies.person("age")[rows], [*list(_AGE_BANDS.values())[1:], np.inf]
    bands = {name: (ages >= low) & (ages < end) for (name, low), end in zip(_AGE_BANDS.items(), ends, strict=True)}
    factors = {
        "Sex": _by_name(people["sex"]),
        "Age": bands | {_UNKNOWN: np.isnan(ages)},
        "Race": _by_name(people["race"]),
        "Year": _by_year(pc.year(tested["prediction_time"]).to_numpy()),
    }
    risks, flagged = (tested[name].to_numpy() for name in ("probability", "predicted"))
    labels, weights = population.labels[rows], population.weights[rows]
    return subgroups(factors, labels, risks, flagged, weights, tallies.subject_ids[rows])


def _by_name(column: pa.ChunkedArray) -> dict[str, np.ndarray]:
    encoded = column.fill_null(_UNKNOWN).combine_chunks().dictionary_encode()
    names, places = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    commonest = np.argsort(-np.bincount(places), kind="stable")[:_MOST_GROUPS]
    groups = {names[place]: places == place for place in sorted(commonest, key=names.__getitem__)}
    return groups | {"All others": ~np.isin(places, commonest)}


def _by_year(years: np.ndarray) -> dict[str, np.ndarray]:
    """Single years, or where they are many, runs of years with about as many rows each."""
    starts = np.unique(years)
    if len(starts) > _MOST_GROUPS:
        starts = np.unique(np.quantile(years, np.arange(_MOST_GROUPS) / _MOST_GROUPS, method="lower"))
    lasts = [*(starts[1:] - 1), years.max(initial=0)]
    return {
        f"{first} to {last}" if last > first else str(first): (years >= first) & (years <= last)
        for first, last in zip(starts, lasts, strict=False)
    }
