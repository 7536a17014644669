"""Which of a file's first rows is its header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from adverso.errors import AdversoError
from adverso.sources.files.part import column_name

TITLE_ROWS = 50

_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d\s.,:/TZ+-]*")


@dataclass(frozen=True)
class Expected:
    """Columns that a header would name, and the orders that the columns may have where there is no header."""

    names: Collection[str] = ()
    orders: Sequence[Sequence[str]] = ()

    def named_in(self, row: Sequence[str]) -> int:
        return len(set(map(column_name, row)) & set(self.names).union(*self.orders))


@dataclass(frozen=True)
class Header:
    columns: list[str]
    first_row: int  # the index of the first row of data
    absent: bool = False


def find_header(path: Path, rows: Sequence[Sequence[str]], expected: Expected) -> Header:
    """The row that names the most expected columns, else the first that is as wide as the table and all words."""
    filled = {index: count for index, row in enumerate(rows) if (count := sum(bool(cell.strip()) for cell in row))}
    if not filled:
        return Header([], 0)
    width = max(Counter(len(rows[index]) for index in filled).items(), key=lambda each: each[::-1])[0]
    full = min(width, max(filled.values()))

    def merit(index: int) -> tuple[int, bool, bool, int]:
        wide = filled[index] > full / 2
        return expected.named_in(rows[index]), wide, wide and not _has_numbers(rows[index]), min(filled[index], full)

    best = max([index for index in filled if index < TITLE_ROWS] or filled, key=merit)
    first = min(filled)
    if expected.orders and merit(best)[0] < min(2, filled[best]) and _has_numbers(rows[first]):
        return Header(_order_of(path, [rows[index] for index in filled], width, expected), first, absent=True)
    columns = list(map(column_name, rows[best]))
    while columns and not columns[-1]:
        columns.pop()
    return Header(columns, best + 1)


def _has_numbers(row: Sequence[str]) -> bool:
    return any(map(_NUMBER_OR_DATE.fullmatch, row))


def _order_of(path: Path, rows: list[Sequence[str]], width: int, expected: Expected) -> list[str]:
    ends_empty = not any(row[-1] for row in rows if len(row) == width)  # as when each row ends with a separator
    for wanted in (width, width - ends_empty):
        for order in expected.orders:
            if len(order) == wanted:
                return list(order)
    widths = " or ".join(map(str, sorted({len(order) for order in expected.orders})))
    raise AdversoError(f"{path}: it has no header, and {width} columns where {widths} belong. Add a header line.")
