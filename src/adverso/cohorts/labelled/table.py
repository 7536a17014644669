"""A table of labels as users save it, or as MEDS does."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.sources import cells as cell_macros
from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.i2b2 import is_i2b2, open_judgments
from adverso.sources.tables import Reading, Table, open_table
from adverso.store import times
from adverso.store.database import connect

KEYS = ("subject_id", "note_id", "visit_id")

LABELS = ("label", "boolean_value", "integer_value", "categorical_value")
_PARTS = {"train": "train", "training": "train", "test": "test", "held_out": "test", "holdout": "test"}
_PARTS |= dict.fromkeys(("validation", "valid", "val", "tuning", "dev"), "validation")
YES = ("1", "true", "t", "yes", "y", "case", "positive")
NO = ("0", "false", "f", "no", "n", "control", "negative")
_CLASS_OR_EMPTY = ("None", "-")  # a class beside Mild or +, and an empty cell beside 1 and 0
_UNGUARDED = r"regexp_replace({}, '^''([=+@-])', '\1')"  # our CSV files put ' before what would be a formula


def read_labels(path: Path, reading: Reading, *, needs_label: bool = True) -> tuple[str, pa.Table]:
    """The column that says what is labelled, and the rows, whose `label` is text in lower case."""
    table = open_labels(path, reading)
    key = _key(path, table.columns)
    if needs_label:
        table.require(*LABELS)
    label = next((column for column in LABELS if column in table.columns), LABELS[0])
    rows = read_rows(table, key, [label], needs_label=needs_label)
    labels = pc.utf8_lower(pc.list_element(rows["labels"], 0))
    return key, rows.drop_columns(["labels", "patient"]).append_column("label", labels)


def open_labels(path: Path, reading: Reading) -> Table:
    if is_i2b2(path):
        return open_judgments(path, reading)
    if not path.is_file():
        raise AdversoError(f"{path}: there is no such file of labels. Check the path.")
    return open_table("labels", path, (*KEYS, *LABELS, "prediction_time", "split"), reading=reading)


def read_rows(table: Table, key: str, columns: Sequence[str], *, needs_label: bool = True) -> pa.Table:
    """`key`, `patient`, `prediction_time`, `labels` (a text or null for each of `columns`), `split`, `weight`,
    `score_is` and `position`. Labels decide every figure, so one row that can't be read stops the work.
    """
    path = table.path
    with closing(connect()) as database:
        cells = Cells(database.execute(f"{times.MACROS} {cell_macros.MACROS}"), table)
        texts = [_UNGUARDED.format(cells.text(column)) for column in columns]
        labels = ", ".join(f"if({text} in {_CLASS_OR_EMPTY}, {text}, tidy_id({text}))" for text in texts)
        own_id, patient = (_UNGUARDED.format(cells.id(column)) for column in (key, "subject_id"))
        time = cells.time("prediction_time") if key == "subject_id" else "null::timestamp"
        problems = {
            f"it has no {key}": "key is null",
            "a spreadsheet has rounded its id": "is_rounded(key)",
            "its prediction_time is missing or unreadable. Write it like 2024-03-31 14:30:00": (
                f"{key == 'subject_id'} and coalesce(is_unreadable(prediction_time), true)"
            ),
            "its split is not train, validation or test": "any_part and part is null",
            "its weight is no number above 0": f"{'weight' in table.columns} and not coalesce(weight > 0, false)",
            "its score_is is not rank or risk": "score_is not in ('rank', 'risk')",
        }
        if not needs_label:
            problems = dict(list(problems.items())[:3])
        rows = cells.collect(
            f"""select *, list_count(labels) > 0 as labelled,
                       if(key is null and not labelled, '{ledger.EMPTY}', null) as problem
            from (select {own_id} as key, {patient} as patient, {time} as prediction_time,
                         [{labels}] as labels, finite({cells.number("weight")}) as weight,
                         lower({cells.text("score_is")}) as score_is,
                         replace(lower({cells.text("split")}), ' ', '_') as given_part, position from batch)"""
        )
        database.register("given", rows).execute(
            f"""create view judged as select *, map {_PARTS}[given_part] as part,
            bool_or(given_part is not null) over () as any_part from given"""
        )
        for cause, condition in problems.items():
            unlabelled = "labelled and " if needs_label else ""
            [(position,)] = database.sql(f"select min(position) from judged where {unlabelled}{condition}").fetchall()
            if position is not None:
                raise row_error(path, position, cause)
        if losses := table.account.losses():
            raise AdversoError(f"{path}: {losses} Correct those rows.")
        query = "select key, patient, prediction_time, labels, part as split, weight, score_is, position from judged"
        return database.sql(f"{query} where key is not null order by position").to_arrow_table()


def binary(rows: pa.Table, positive: str | None, path: Path) -> pa.Array:
    """1, 0 or null for each row's label."""
    labels, word = rows["label"].combine_chunks(), (positive or YES[0]).strip().lower()
    if word in YES + NO:
        labels = pc.if_else(pc.is_in(labels, pc.utf8_lower(pa.array(_CLASS_OR_EMPTY))), None, labels)
    if positive is None:
        if (place := pc.index(pc.is_in(labels, pa.array([*YES, *NO, None])), False).as_py()) >= 0:
            cause = "its label is not 1 or 0, or yes or no. Name the label that counts as a case with `positive`"
            raise row_error(path, rows["position"][place].as_py(), cause)
    elif not pc.any(pc.equal(labels, word)).as_py() and word not in YES + NO:
        raise AdversoError(f"{path}: no row has the label '{positive}', which the study names as `positive`.")
    cases = next((words for words in (YES, NO) if word in words), (word,))
    return pc.if_else(labels.is_valid(), pc.is_in(labels, pa.array(cases)), None).cast(pa.int8())


def row_error(path: Path, position: int, cause: str) -> AdversoError:
    return AdversoError(f"{path}, about row {position + 1:,} under the header: {cause}.")


def _key(path: Path, columns: list[str]) -> str:
    timed = {"subject_id", "prediction_time"} <= set(columns)
    if key := "subject_id" if timed else next((key for key in KEYS[1:] if key in columns), None):
        return key
    raise AdversoError(f"{path}: it needs the columns subject_id and prediction_time, or note_id, or visit_id.")
