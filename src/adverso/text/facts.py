"""What annotation finds in a note. Every offset counts characters of the original text, and an end is excluded."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class Note(NamedTuple):
    """Ids are the user's own."""

    note_id: str
    text: str
    subject_id: str | None = None
    visit_id: str | None = None
    time: datetime | None = None
    known_at: datetime | None = None


class Section(NamedTuple):
    name: str  # such as `allergies`; empty for text under no heading that the rules know
    start: int  # of its heading
    body: int
    end: int


class Segments(NamedTuple):
    """Sections cover the whole text, in order. No sentence crosses the start of a section."""

    sections: list[Section]
    sentence_starts: list[int]  # from 0; each sentence runs to the next start


@dataclass(slots=True)
class Mention:
    start: int
    end: int
    system: str
    code: str
    name: str  # the concept's own, and never the note's words
    kind: str  # condition, drug or procedure
    reaction: str = ""  # `typical` or `severe` for a condition that drugs often cause; `named` if its name says so
    assertion: str = "present"  # or absent, possible, hypothetical
    historical: bool = False
    experiencer: str = "patient"  # or other
    relative: str = ""  # for another experiencer, a FHIR relationship code such as MTH
    section: str = ""
    cue: str = ""
    allergy: bool = False  # a drug that is named as an allergy, and so is not taken
    dose: float | None = None
    unit: str = ""
    route: str = ""
    frequency: str = ""
    stopped: bool = False


class Pair(NamedTuple):
    """A drug that the text blames for a condition."""

    drug: Mention
    reaction: Mention
    assertion: str  # of the link itself
    cue: str


class Annotated(NamedTuple):
    text: str
    segments: Segments
    mentions: list[Mention]  # in order, and none overlaps another
    pairs: list[Pair]
