"""The evidence in annotated notes."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from adverso.runs.screen.evidence import EVIDENCE, SCREENED, Found, points
from adverso.text.facts import Annotated, Mention, Note

_ASSERTED = ("present", "possible")
_AROUND = 250  # the most characters of a sentence that are quoted on each side of a finding


def note_evidence(batch: list[tuple[Note, Annotated]]) -> Found:
    evidence, screened = [], []
    for note, annotated in batch:
        ids = {"subject_id": note.subject_id, "visit_id": note.visit_id, "note_id": note.note_id}
        screened.append({**ids, "start": note.time, "end": note.time})
        evidence += [{**ids, "time": note.time, **row} for row in findings(annotated)]
    return Found(pa.Table.from_pylist(evidence, EVIDENCE), pa.Table.from_pylist(screened, SCREENED))


def findings(annotated: Annotated) -> Iterator[dict[str, Any]]:
    """A condition in a pair counts only through it, so "the rash is not due to the drug" is no evidence."""
    for drug, reaction, assertion, cue in annotated.pairs:
        if assertion in _ASSERTED and reaction.experiencer == drug.experiencer == "patient":
            yield _row(annotated, "pair", reaction, assertion, drug) | {
                "drug_code": f"{drug.system}/{drug.code}",
                "drug": drug.name,
                "drug_start": drug.start,
                "drug_end": drug.end,
                "cue": cue,
            }
    paired, starts = {pair.reaction.start for pair in annotated.pairs}, annotated.segments.sentence_starts
    with_drug = {bisect_right(starts, each.start) for each in annotated.mentions if _is_taken(each)}
    for each in annotated.mentions:
        if each.reaction and each.start not in paired and each.assertion in _ASSERTED and each.experiencer == "patient":
            near_drug = each.reaction == "typical" and bisect_right(starts, each.start) in with_drug
            yield _row(annotated, "near_drug" if near_drug else each.reaction, each, each.assertion, each)


def _is_taken(mention: Mention) -> bool:
    return mention.kind == "drug" and mention.assertion in _ASSERTED and not mention.allergy


def _row(annotated: Annotated, kind: str, reaction: Mention, assertion: str, other: Mention) -> dict[str, Any]:
    historical = reaction.historical or reaction.section == "allergies"
    return {
        "kind": kind,
        "points": points(kind, assertion, historical),
        "code": f"{reaction.system}/{reaction.code}",
        "name": reaction.name,
        "assertion": assertion,
        "historical": historical,
        "cue": reaction.cue,
        "start": reaction.start,
        "end": reaction.end,
        "sentence": _sentence(annotated, min(reaction.start, other.start), max(reaction.end, other.end)),
    }


def _sentence(annotated: Annotated, start: int, end: int) -> str:
    text, starts = annotated.text, annotated.segments.sentence_starts
    first, following = starts[bisect_right(starts, start) - 1], bisect_right(starts, end - 1)
    last = starts[following] if following < len(starts) else len(text)
    shown = text[max(first, start - _AROUND) : min(last, end + _AROUND)]
    return "…" * (first < start - _AROUND) + " ".join(shown.split()) + "…" * (last > end + _AROUND)
