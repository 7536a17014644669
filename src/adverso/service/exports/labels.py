"""A queue's verdicts as the table of labels that trains the next model."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sqlalchemy import Connection, RowMapping, select

from adverso.errors import AdversoError
from adverso.service.database.tables import cases
from adverso.service.review.verdict import Verdict
from adverso.service.review.weights import sampling_weights
from adverso.service.review.workflow import decided
from adverso.table_files import for_spreadsheets

OTHER_CLASS, NO_CLASS = "other reaction", "none"

_ORIGINS = ("flagged", "sample", "earlier")  # a unit has the first that any of its cases has
_COLUMNS = {
    "visit_id": {"subject_id": cases.c.subject_id, "visit_id": cases.c.visit_id},
    "note_id": {"subject_id": cases.c.subject_id, "note_id": cases.c.note_id},
    "prediction_time": {"subject_id": cases.c.subject_id, "prediction_time": cases.c.time},
}


@dataclass(frozen=True)
class Labels:
    table: pa.Table
    case_ids: list[int]

    def as_csv(self) -> bytes:
        file = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.table(list(map(for_spreadsheets, self.table.columns)), self.table.column_names), file)
        return file.getvalue().to_pybytes()


def labels_of(connection: Connection, queue: RowMapping) -> Labels:
    """One row for each unit that is known to be a case or to be none. A case that lacks the unit's id gets none."""
    columns, negative = _COLUMNS[queue["unit"]], _negative(queue)
    found = {each.case["id"]: _label(queue, each.verdict.verdict) for each in decided(connection, queue["id"])}
    query = select(cases.c.id, cases.c.origin, cases.c.score, *columns.values()).where(cases.c.queue_id == queue["id"])
    units: dict[tuple[Any, ...], list[Any]] = defaultdict(list)  # a screen may flag one unit for several reasons
    for case in connection.execute(query.order_by(cases.c.score.desc(), cases.c.id)):
        units[tuple(case[3:]) if case[-1] is not None else (case.id,)].append(case)
    labels = [
        None if own[0][-1] is None else _joint([found.get(case.id) for case in own], negative) for own in units.values()
    ]
    if not (labelled := np.array([label is not None for label in labels], bool)).any():
        raise AdversoError(f"There are no labels yet: no case with a {queue['unit']} is confirmed or rejected.")
    origins = np.array([min((case.origin for case in own), key=_ORIGINS.index) for own in units.values()])
    weights = sampling_weights(
        np.array([own[0].score for own in units.values()]), origins, labelled, queue["unflagged"]
    )
    table = {name: [own[0][place] for own in units.values()] for place, name in enumerate(columns, 3)}
    # Six decimals, so that no reader takes a weight such as 1.125 for a number with a mark between thousands.
    table |= {"label": labels, "weight": [f"{weight:.6f}" for weight in weights]}
    if queue["unflagged"] and not (labelled & (origins == "sample")).any():  # nothing stands for the unflagged
        table["score_is"] = ["rank"] * len(units)
    shown = [case.id for own, kept in zip(units.values(), labelled, strict=True) if kept for case in own]
    return Labels(pa.table(table).filter(pa.array(labelled)), [case for case in shown if found.get(case)])


def _negative(queue: RowMapping) -> str:
    return (queue["negative"] or NO_CLASS) if queue["classes"] else "0"


def _label(queue: RowMapping, verdict: Verdict) -> str | None:
    if verdict.decision != "confirmed":
        return _negative(queue) if verdict.decision == "rejected" else None
    if not queue["classes"]:
        return "1"
    # The queue's classes may have changed since the verdict.
    return verdict.reaction if verdict.reaction in set(queue["classes"]) - {_negative(queue)} else OTHER_CLASS


def _joint(labels: list[str | None], negative: str) -> str | None:
    """One confirmed case makes a unit a case. It is a negative only once all of its cases are rejected."""
    confirmed = next((label for label in labels if label not in (None, negative)), None)
    return confirmed or (None if None in labels else negative)
