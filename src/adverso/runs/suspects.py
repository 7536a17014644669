"""Patients who were coded with the plain disease but look like drug-caused cases, and what makes them look so."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from adverso.features.blocks import Measure
from adverso.features.tallies import Tallies
from adverso.models.catalog import MODELS
from adverso.runs.contributions import by_removal, member_weights
from adverso.runs.predictor import Predictor
from adverso.runs.records import Records
from adverso.runs.screening import concept_names

SUSPECTS_FILE = "suspected.csv"

_REASONS = {"drug": "drugs", "measurement": "results"}
_COLUMNS = ("drugs", "results", "other_reasons")
_MOST_REASONS, _LEAST_EFFECT = 6, 0.05  # in log odds
_CELLS_AT_ONCE = 2_000_000


def is_better_than_chance(measures: dict[str, Any]) -> bool:
    return measures["auroc"]["value"] is not None and measures["auroc"]["low"] > 0.5


def suspects(task: str, records: Records, folds: Sequence[tuple[Predictor, np.ndarray]]) -> pa.Table:
    """The controls that each predictor flags among its rows. With no folds, the table has its columns alone."""
    controls, found = records.rows["label"].to_numpy() == 0, list[tuple[int, float, dict[str, list[str]]]]()
    for predictor, rows in folds:
        if len(rows := rows[controls[rows]]):
            risks = predictor.predict(records, rows)[predictor.selected]
            flagged = risks >= np.float32(predictor.candidates[predictor.selected].threshold)
            found += zip(rows[flagged], risks[flagged], _reasons(predictor, records, rows[flagged]), strict=True)
    table = records.rows.select(["subject_id", "prediction_time", "coded_as"])
    table = table.take(np.array([row for row, *_ in found], np.int64))
    columns = {
        "task": pa.repeat(task, len(found)),
        **dict(zip(table.column_names, table.columns, strict=True)),
        "coded_name": pa.array([records.store.names[code] for code in table["coded_as"].to_pylist()], pa.string()),
        "probability": np.array([risk for _, risk, _ in found], np.float32),
        **{name: pa.array(["; ".join(own[name]) for *_, own in found], pa.string()) for name in _COLUMNS},
    }
    return records.store.with_own_ids(pa.table(columns))


def ranked(tables: Sequence[pa.Table]) -> pa.Table:
    table = pa.concat_tables(tables)
    table = table.take(pc.sort_indices(table, [("probability", "descending"), ("subject_id", "ascending")]))
    return table.add_column(0, "rank", [np.arange(1, len(table) + 1)])


def _reasons(predictor: Predictor, records: Records, rows: np.ndarray) -> list[dict[str, list[str]]]:
    """For each row, what on its record raised the score most, named as the record has it."""
    listed: list[dict[str, list[str]]] = [{name: [] for name in _COLUMNS} for _ in rows]
    forms = {predictor.reads(name) for name in predictor.needs(predictor.selected)}
    counts = predictor.features["counts"] if "counts" in forms else None
    windows = predictor.features["windows"] if "windows" in forms else None
    keys = {
        "counts": [feature.key.code for feature in counts.features] if counts else [],
        "windows": [column.variable for column in windows.columns] if windows else [],
    }
    if not any(keys.values()) or not len(rows):
        return listed
    tallies, concepts = records.counts.take(rows), np.unique(keys["counts"] + keys["windows"])
    names, results = concept_names(records.store, concepts.tolist()), _last_results(tallies)
    names |= {column.variable: column.name for column in windows.columns} if windows else {}
    members = {variable: records.windows.codes_of(variable) for variable in set(keys["windows"])}

    def is_under(code: str, concept: str) -> bool:
        return code in members.get(concept, ()) or bool(counts and concept in counts.lineage(code, tallies.ancestors))

    by_form = [
        _effects(predictor, form, records.read_as(form).take(rows), np.searchsorted(concepts, own), len(concepts))
        for form, own in keys.items()
        if own
    ]
    for row, effects in enumerate(np.sum(own, axis=0) for own in zip(*by_form, strict=True)):
        cells, told = tallies.codes.cells, set[str]()
        held = [tallies.codes.keys[place].code for place in cells.indices[cells.indptr[row] : cells.indptr[row + 1]]]
        for place in np.argsort(-effects, kind="stable")[: min(_MOST_REASONS, np.sum(effects >= _LEAST_EFFECT))]:
            concept = str(concepts[place])
            below = {code for code in held if is_under(code, concept)} - told
            told |= below
            for code in sorted(below)[:_MOST_REASONS]:
                detail = results.get((row, code)) or (names[concept] if concept != code else "")
                text = records.store.names[code] + (f" ({detail})" if detail else "")
                listed[row][_REASONS.get(tallies.domains[code], _COLUMNS[-1])].append(text)
    return listed


def _effects(predictor: Predictor, form: str, read: Any, concept_of: np.ndarray, concepts: int) -> Iterator[Any]:
    """For each row, what each concept that it has adds to the log odds of the models that read one form."""
    inputs, columns = predictor.features[form].transform(read), len(concept_of)
    by_concept = sparse.csr_array((np.ones(columns), (np.arange(columns), concept_of)), shape=(columns, concepts))
    size = max(1, _CELLS_AT_ONCE // inputs.shape[1])
    for first in range(0, inputs.shape[0], size):
        block = inputs[first : first + size]
        effects = np.zeros(block.shape)
        for name, weight in member_weights(predictor, predictor.selected):
            members: list[Any] = predictor.members[name]
            if predictor.reads(name) != form:
                continue
            if MODELS[name].exact:
                effects += weight * sum(member.contributions(block)[:, :-1] for member in members) / len(members)
            else:
                groups = concept_of.tolist()
                effects += weight * np.array([by_removal(members, block[[row]], groups) for row in range(len(effects))])
        yield from (effects * (block.toarray() != 0)) @ by_concept


def _last_results(tallies: Tallies) -> dict[tuple[int, str], str]:
    cells, keys = tallies.labs.matrix(Measure("last")).tocoo(), tallies.labs.keys
    return {
        (row, keys[place].code): f"last {value:g} {keys[place].unit}".strip()
        for row, place, value in zip(cells.row.tolist(), cells.col.tolist(), cells.data.tolist(), strict=True)
    }
