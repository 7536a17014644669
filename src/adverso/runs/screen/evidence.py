"""What counts as evidence of a reaction, and for how much. The points are judgements: nothing here was fitted."""

from typing import NamedTuple

import pyarrow as pa

from adverso.store.schema import TIME


class Kind(NamedTuple):
    points: float
    meaning: str


KINDS = {
    "pair": Kind(10, "A note blames a drug for a condition"),
    "code": Kind(8, "A diagnosis code names a drug as the cause"),
    "named": Kind(8, "A note has a condition whose name says that a drug caused it"),
    "severe": Kind(5, "A note has a severe condition that drugs often cause"),
    "related_code": Kind(3, "A diagnosis code that is often drug-related"),
    "near_drug": Kind(2, "A note has a typical side effect, in a sentence with a drug"),
    "typical": Kind(1, "A note has a typical side effect"),
}
POSSIBLE, HISTORICAL = 0.6, 0.25  # what is left of the points
EACH_FURTHER = 0.5  # so that many weak findings never come to twice the strongest of them

EVIDENCE = pa.schema(
    [
        *((name, pa.string()) for name in ("subject_id", "visit_id", "note_id")),
        ("time", TIME),
        ("kind", pa.string()),
        ("points", pa.float64()),
        *((name, pa.string()) for name in ("code", "name", "drug_code", "drug", "assertion")),
        ("historical", pa.bool_()),
        ("cue", pa.string()),
        *((name, pa.int64()) for name in ("start", "end", "drug_start", "drug_end")),
        ("sentence", pa.string()),
    ]
)
# A row for each note, and for each visit in a store.
SCREENED = pa.schema([*map(EVIDENCE.field, ("subject_id", "visit_id", "note_id")), ("start", TIME), ("end", TIME)])


class Found(NamedTuple):
    evidence: pa.Table
    screened: pa.Table


def points(kind: str, assertion: str, historical: bool) -> float:
    return round(
        KINDS[kind].points * (POSSIBLE if assertion == "possible" else 1) * (HISTORICAL if historical else 1), 4
    )
