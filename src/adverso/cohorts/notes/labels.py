"""The labels of documents: which columns are tasks, and one row for each document."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adverso.cohorts.labelled.table import LABELS, open_labels, read_rows, row_error
from adverso.cohorts.notes.classes import is_yes_or_no, matching, meanings
from adverso.cohorts.notes.documents import KEYS
from adverso.errors import AdversoError, suggestion
from adverso.sources.tables import NULL_WORDS, Reading, Table, column_name

MOST_CLASSES = 200

_LONGEST_CLASS = 60
_NEVER_TASKS = re.compile(
    r"|(.*_)?(id|time|date|datetime)|split|weight|score_is|text|note_text|title|position_|unnamed.*"
)
# Model-written. A study may still name one of these in `tasks`.
_ABOUT_THE_ROW = re.compile(
    r"(.*_)?(comments?|notes?|remarks?|reason|rationale|evidence|reviewer|annotator|rater|author|by|fold|file(name)?)"
    r"(_?\d+)?|note_type|language|site|ward|mrn|name|sex|gender|age|race|ethnicity|备注|说明|标注者"
)


@dataclass(frozen=True)
class Labels:
    key: str
    rows: pa.Table  # id, patient, split, weight and position, once for each document that has a label
    words: dict[str, list[str | None]]  # by task, for each row
    spellings: dict[str, list[str | None]]
    warnings: list[str]


def read_document_labels(
    path: Path, reading: Reading, tasks: Sequence[str], negative: str | None, positive: str | None
) -> Labels:
    table = open_labels(path, reading)
    if not (key := next((key for key in KEYS if key in table.columns), None)):
        raise AdversoError(f"{path}: it needs a column note_id, or visit_id to label whole stays. Check its header.")
    columns, warnings = (_named_columns(table, tasks), []) if tasks else _task_columns(table)
    rows = read_rows(table, key, list(columns.values()))
    spellings = {task: pc.list_element(rows["labels"], place).to_pylist() for place, task in enumerate(columns)}
    words = {task: meanings(cells, negative, positive) for task, cells in spellings.items()}
    _check_classes(path, words, {"negative": negative, "positive": positive})
    kept, words = _once_each(path, key, rows, words)
    rows = rows.take(kept).select(["key", "patient", "split", "weight", "position"]).rename_columns({"key": "id"})
    return Labels(key, rows, words, spellings, warnings + ([] if positive else _strays(path, rows, words)))


def _named_columns(table: Table, tasks: Sequence[str]) -> dict[str, str]:
    possible = [column for column in table.columns if not _NEVER_TASKS.fullmatch(column)]
    for task in tasks:
        if column_name(task) not in possible:
            remedy = suggestion(column_name(task), possible) if possible else "Add it."
            raise AdversoError(f"{table.path}: there is no column of labels '{task}', which `tasks` names. {remedy}")
    return {column: column for column in map(column_name, tasks)}


def _task_columns(table: Table) -> tuple[dict[str, str], list[str]]:
    """`label` alone if there is one, and otherwise every column that holds classes."""
    possible = [column for column in table.columns if not _NEVER_TASKS.fullmatch(column)]
    if label := next((column for column in LABELS if column in possible), None):
        columns = {"label": label}
    else:
        plain = [name for name in possible if not _ABOUT_THE_ROW.fullmatch(name)]
        plain = [name for name in plain if not pa.types.is_nested(table.head[name].type)]
        batches = list(table.batches(plain, again=True))
        columns = {name: name for name in plain if _holds_classes([batch[name] for batch in batches])}
    unused = ", ".join(column for column in possible if column not in columns.values())
    if not columns:
        remedy = f"These are empty or hold free text: {unused}. Name one in `tasks` to use it." if unused else ""
        raise AdversoError(f"{table.path}: there is no column label, and no other of classes. {remedy or 'Add one.'}")
    warning = f"These columns of {table.path.name} are not used as labels: {unused}. To use one, list it in `tasks`."
    return columns, [warning] if unused else []


def _holds_classes(parts: list[pa.ChunkedArray]) -> bool:
    cells = [cell and cell.strip() for part in parts for cell in part.cast(pa.string()).to_pylist()]
    words = list(filter(None, meanings([cell for cell in cells if cell == "None" or cell not in NULL_WORDS])))
    found = set(words)
    repeat = 2 <= len(found) <= min(len(words) // 3, MOST_CLASSES) or all(map(is_yes_or_no, found))
    return bool(found) and repeat and max(map(len, found)) <= _LONGEST_CLASS


def _check_classes(path: Path, words: dict[str, list[str | None]], named: dict[str, str | None]) -> None:
    found = {task: set(filter(None, each)) for task, each in words.items()}
    if not any(found.values()):
        raise AdversoError(f"{path}: no row has a label. Fill in the column {next(iter(found))}.")
    for task, classes in found.items():
        if len(classes) > MOST_CLASSES:
            raise AdversoError(
                f"{path}, column {task}: it has {len(classes):,} different labels, and a task may have {MOST_CLASSES}. "
                "If it holds free text, name the columns of classes in `tasks`."
            )
    for key, name in named.items():
        if name and not is_yes_or_no(name) and not any(matching(name, classes) for classes in found.values()):
            raise AdversoError(f"{path}: no row has the label '{name}', which the study names as `{key}`.")


def _strays(path: Path, rows: pa.Table, words: dict[str, list[str | None]]) -> list[str]:
    warnings = []
    for task, each in words.items():
        counts = Counter(filter(None, each))
        if len(counts) > 2 and (lone := [word for word, count in counts.items() if count == 1]):
            row = rows["position"][each.index(lone[0])].as_py() + 1
            warnings.append(
                f"In {path.name}, about row {row:,} under the header, the label for {task} is one that no other row "
                "has. It counts as a class of its own, so correct it if it is a slip."
            )
    return warnings


def _once_each(
    path: Path, key: str, rows: pa.Table, words: dict[str, list[str | None]]
) -> tuple[list[int], dict[str, list[str | None]]]:
    """The first labelled row of each document, and its labels, to which later rows may add."""
    columns: dict[str, list[Any]] = words | {name: rows[name].to_pylist() for name in ("split", "weight")}
    firsts: dict[str, int] = {}
    for row, document in enumerate(rows["key"].to_pylist()):
        if any(each[row] for each in words.values()) and (first := firsts.setdefault(document, row)) != row:
            for name, cells in columns.items():
                if cells[first] is None:
                    cells[first] = cells[row]
                elif cells[row] not in (None, cells[first]):
                    cause = f"an earlier row has the same {key}, and differs in {name}. Keep one of them"
                    raise row_error(path, rows["position"][row].as_py(), cause)
    kept = list(firsts.values())
    return kept, {task: [each[row] for row in kept] for task, each in words.items()}
