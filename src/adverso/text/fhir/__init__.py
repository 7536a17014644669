"""An annotated note as a FHIR R4 Bundle."""

import base64
import hashlib
import re
from bisect import bisect_right

from adverso import __version__
from adverso.text.facts import Annotated, Note
from adverso.text.fhir import codes
from adverso.text.fhir.codes import Json, one_line
from adverso.text.fhir.resources import Resources, Style, span

_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")
_AUTHOR = [{"display": f"Adverso {__version__}"}]
_NO_ENTRIES = {"status": "empty", "div": '<div xmlns="http://www.w3.org/1999/xhtml">No coded facts</div>'}
_NO_END = 9999  # the year of a note in a stay that has not ended


def bundle(note: Note, found: Annotated, style: Style) -> Json:
    """The Composition, the Patient, the note itself, and then the facts in the order of the text.

    The same note always gets the same ids.
    """
    stem = _uuid(note.subject_id, note.note_id, str(note.time), str(len(note.text)))[:24]
    own_id, composition_id, document_id = (f"{stem}{number:012x}" for number in range(3))
    patient_id = _uuid(note.subject_id) if note.subject_id else _uuid(None, note.note_id)
    subject, document = ({"reference": f"urn:uuid:{id}"} for id in (patient_id, document_id))
    visit = {"type": "Encounter", "identifier": {"value": one_line(note.visit_id)}} if note.visit_id else None
    # Days alone: a time in FHIR needs a zone, and a note's has none.
    day = note.time.date().isoformat() if note.time else None
    written = note.known_at.date().isoformat() if note.known_at and note.known_at.year < _NO_END else None
    facts = Resources(found, stem, subject, document, visit, written, style)
    identifier = {"value": one_line(note.note_id)}
    composition = {
        "resourceType": "Composition",
        "id": composition_id,
        "identifier": identifier,
        "status": "preliminary",  # no person has checked it
        "type": codes.NOTE,
        "subject": subject,
        "encounter": visit,
        "date": written or style.today.isoformat(),
        "author": _AUTHOR,
        "title": "Facts found in a note",
        "section": _sections(found, facts, document),
    }
    attachment = {"contentType": "text/plain; charset=utf-8"}
    if style.quote and note.text:
        attachment["data"] = base64.b64encode(note.text.encode()).decode()
    source = {
        "resourceType": "DocumentReference",
        "id": _own_or(note.note_id, document_id),
        "identifier": [identifier],
        "status": "current",
        "type": codes.NOTE,
        "subject": subject,
        "content": [{"attachment": _given(attachment | {"creation": written})}],
        "context": _given({"encounter": visit and [visit], "period": day and {"start": day}}),
    }
    patient: Json = {"resourceType": "Patient", "id": patient_id}
    if note.subject_id:
        patient |= {"id": _own_or(note.subject_id, patient_id), "identifier": [{"value": one_line(note.subject_id)}]}
    heads = ((composition_id, composition), (patient_id, patient), (document_id, source))
    entries = [{"fullUrl": f"urn:uuid:{id}", "resource": _given(resource)} for id, resource in heads]
    return {
        "resourceType": "Bundle",
        "id": own_id,
        "identifier": identifier,
        "type": "collection",
        "entry": entries + facts.entries,
    }


def _sections(found: Annotated, facts: Resources, document: Json) -> list[Json]:
    sections = found.segments.sections
    starts = [section.start for section in sections]
    entries: list[list[Json]] = [[] for _ in sections]
    for place, entry in zip(facts.places, facts.entries, strict=True):
        entries[bisect_right(starts, place) - 1].append({"reference": entry["fullUrl"]})
    return [
        {"extension": [span(document, section.start, section.end)], **codes.section(section.name)}
        | ({"entry": own} if own else {"text": _NO_ENTRIES})
        for section, own in zip(sections, entries, strict=True)
        if section.end > section.start
    ]


def _uuid(*parts: str | None) -> str:
    digits = hashlib.sha256(repr(parts).encode()).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-5{digits[13:16]}-a{digits[17:20]}-{digits[20:32]}"


def _own_or(own: str, other: str) -> str:
    return own if _ID.fullmatch(own) else other


def _given(element: Json) -> Json:
    """FHIR has no empty elements."""
    return {name: value for name, value in element.items() if value}
