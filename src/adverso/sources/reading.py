"""What the user says about how their files are written, and the words that files use for no value."""

from typing import Literal
from zoneinfo import available_timezones

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import field_validator

from adverso.settings import Settings

NULL_WORDS = ("NULL", "null", "Null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "<NA>", "-", ".")

_ALSO_TEXT = {"NA", "None", "-", "."}  # sodium, an answer, a negative result
_NEVER_TEXT = ("_id", "date", "time", "_number", "start", "end")
_DATE, _NUMBER = r"^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b", r"^[-+]?\d[\d.,]*$"


class Reading(Settings):
    encoding: str = "utf-8"
    dates: Literal["day-first", "month-first"] | None = None
    timezone: str | None = None  # the hospital's, to which times with an offset are converted
    missing: tuple[str, ...] = ()  # more words that mean no value, in any column
    keep_going: bool = False  # past the limit on unreadable rows

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"'{name}' is no encoding. Give one such as cp1252, gb18030 or utf-16.") from None
        return name

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        zones = {zone.lower(): zone for zone in available_timezones()}
        if name.lower() not in zones:
            raise ValueError(f"'{name}' is no time zone. Give a name such as Europe/Paris, America/Chicago or UTC.")
        return zones[name.lower()]


def null_words(head: pa.Table) -> list[str]:
    """The words that stand for no value throughout a file of text: those that it has where no text belongs."""
    found: set[str] = set()
    for name, cells in zip(head.column_names, head.columns, strict=True):
        is_word = pc.is_in(cells, pa.array(NULL_WORDS))
        if words := set(cells.filter(is_word).to_pylist()):
            others = cells.filter(pc.and_(pc.invert(is_word), pc.not_equal(cells, "")))
            if name.endswith(_NEVER_TEXT) or _all_match(others, _DATE):
                found |= words
            elif _all_match(others, _NUMBER) or not len(others):
                found |= words - _ALSO_TEXT
    return ["", *sorted(found)]


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())
