"""How a table is described.

A part of an event is SQL in which `{column}` is a cell's text, and `{column:time}`, `:id`, `:number`, `:amount` and
`:raw` are its other readings. `{a|b}` is the first of these columns that the table has, and an absent column is null.
The columns in `time` and `code` are required unless written `{column?}`.
"""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from adverso.sources.cells import Cells
from adverso.sources.mimic.results import amount

_CELL = re.compile(r"\{([a-z][a-z0-9_|]*)(\?)?(?::(\w+))?\}")
_TYPES = {"time": "timestamp", "number": "double", "amount": "double"}
NOTHING = "null::varchar"


@dataclass(frozen=True)
class Layout:
    """One event that each row of a table gives."""

    domain: str
    time: str
    code: str
    name: str = NOTHING  # where no dictionary has one
    source_code: str = NOTHING
    known: str = "{storetime:time}"
    end: str = "null::timestamp"
    visit: str = "{hadm_id:id}"
    row_id: str = "{row_id:raw}"
    number: str = ""  # this and `words` are the columns of a result
    words: str = NOTHING
    unit: str = NOTHING
    dose: str = "null"
    route: str = NOTHING
    billed: bool = False
    only_if: str = "true"  # for a table whose rows each give several events
    aside: tuple[tuple[str, str], ...] = ()  # a condition, and the reason to set its rows aside


def sql(cells: Cells, template: str, *, quick: bool = False) -> str:
    """Fill in a template's cells. `quick` text is only trimmed, for expressions that run on every row."""

    def cell(found: re.Match[str]) -> str:
        choices = found[1].split("|")
        column = next((each for each in choices if each in cells.table.columns), choices[0])
        if column not in cells.table.columns:  # the plain null keeps queries small, and so quick to plan
            return f"null::{_TYPES.get(found[3], 'varchar')}"
        if found[3] == "amount" and _has_decimal_commas(cells, column):
            return f"({cells.number(column)})"
        if found[3] == "amount" or (quick and not found[3]):
            text = f"nullif(trim({cells.raw(column)}::varchar), '')"
            return amount(text) if found[3] else text
        return f"({getattr(cells, found[3] or 'text')(column)})"

    return _CELL.sub(cell, template)


def _has_decimal_commas(cells: Cells, column: str) -> bool:
    """Free text holds the odd 0,5 among its points, so only a column that starts with commas alone counts."""
    head = cells.table.head[column].cast(pa.string())
    comma, point = (pc.any(pc.match_substring_regex(head, rf"^0{mark}\d+$|{mark}\d\d?$")) for mark in (",", r"\."))
    return bool(comma.as_py() and not point.as_py())


def columns_of(*templates: str, required: bool = False) -> list[list[str]]:
    """The choices of column for each cell."""
    cells = (found for template in templates for found in _CELL.finditer(template))
    return [found[1].split("|") for found in cells if not (required and found[2])]
