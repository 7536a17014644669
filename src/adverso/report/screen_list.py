"""A screen's list of stays and their evidence, as an Excel workbook."""

from collections.abc import Mapping
from datetime import datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa
from xlsxwriter import Workbook

from adverso.report.screen import NO_PROBABILITY, scoring_in_words
from adverso.report.wording import SYNTHETIC

MOST_ROWS = 100_000  # a tenth of what Excel allows, and more than anyone reviews
_LONGEST_CELL = 16_000  # Excel's 32,767 counts some characters twice
_FIRST_YEAR = 1901  # Excel has no dates before 1900, and miscounts that year

# Each column's heading and width.
_IDS = {"subject_id": ("Patient", 12), "visit_id": ("Visit", 12), "note_id": ("Note", 12)}
_STAYS = {
    "rank": ("Rank", 8),
    "points": ("Points", 9),
    **_IDS,
    "start": ("From", 17),
    "end": ("To", 17),
    "reactions": ("Reactions in notes", 34),
    "suspected_drugs": ("Suspected drugs", 22),
    "codes": ("Diagnosis codes", 34),
    "sentences": ("What the notes say", 90),
    "strongest": ("Strongest evidence", 34),
}
_EVIDENCE = {
    "rank": ("Rank", 8),
    **_IDS,
    "time": ("Time", 17),
    "name": ("Reaction or diagnosis", 30),
    "drug": ("Suspected drug", 20),
    "sentence": ("Sentence", 90),
    "assertion": ("Assertion", 11),
    "historical": ("History", 10),
    "points": ("Points", 9),
    "kind": ("Evidence", 34),
    "code": ("Code", 20),
}


def write_list(path: Path, stays: pa.Table, evidence: pa.Table, metrics: Mapping[str, Any], scratch: Path) -> None:
    """Rows pass through files in `scratch`, so that no patient data lands in the system's temporary folder."""
    meanings = {name: kind["meaning"] for name, kind in metrics["scoring"]["kinds"].items()}
    with Workbook(path, {"constant_memory": True, "tmpdir": str(scratch)}) as book:
        _write_sheet(book, "Stays", stays, _STAYS, meanings)
        _write_sheet(book, "Evidence", evidence, _EVIDENCE, meanings)
        about, wrapped = book.add_worksheet("About"), book.add_format({"text_wrap": True})
        about.set_column(0, 0, 120)
        lines = [
            f"Suspected drug reactions in {metrics['source']}. This file holds patient data.",
            *[SYNTHETIC] * metrics["synthetic"],
            NO_PROBABILITY,
            scoring_in_words(metrics["scoring"]),
            *(f"{kind['points']:g}: {kind['meaning']}." for kind in metrics["scoring"]["kinds"].values()),
            *metrics["notes"],
        ]
        for row, line in enumerate(lines):
            about.write_string(row, 0, line, wrapped)


def _write_sheet(
    book: Workbook, name: str, table: pa.Table, columns: Mapping[str, tuple[str, int]], meanings: Mapping[str, str]
) -> None:
    """Columns with nothing in them are left out."""
    sheet, table = book.add_worksheet(name), table.slice(0, MOST_ROWS)
    shown = [column for column in columns if table[column].null_count < len(table) or not len(table)]
    heading = book.add_format({"bold": True, "bg_color": "#EDF4FA", "bottom": 1})
    text, number, day, moment = (
        book.add_format({"valign": "top", **style})
        for style in (
            {"text_wrap": True},
            {},
            {"num_format": "yyyy-mm-dd", "align": "left"},
            {"num_format": "yyyy-mm-dd hh:mm", "align": "left"},
        )
    )
    for place, column in enumerate(shown):
        sheet.set_column(place, place, columns[column][1])
        sheet.write_string(0, place, columns[column][0], heading)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), len(shown) - 1)
    for row, values in enumerate(zip(*(table[column].to_pylist() for column in shown), strict=True), 1):
        for place, value in enumerate(values):
            if isinstance(value, bool):
                sheet.write_string(row, place, "yes" if value else "no", text)
            elif isinstance(value, int | float):
                sheet.write_number(row, place, value, number)
            elif isinstance(value, datetime) and value.year >= _FIRST_YEAR:
                sheet.write_datetime(row, place, value, day if value.time() == time.min else moment)
            elif value is not None:  # never `write`, which makes formulas and links of some text
                words = meanings[value] if shown[place] in ("kind", "strongest") else str(value)
                sheet.write_string(row, place, words[:_LONGEST_CELL] + "…" * (len(words) > _LONGEST_CELL), text)
