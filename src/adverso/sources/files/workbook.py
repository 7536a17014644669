"""A sheet of an Excel or OpenDocument workbook, with each cell as the text that a faithful CSV file would hold."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

from adverso.errors import AdversoError, suggestion
from adverso.sources.files.header import TITLE_ROWS, Expected, find_header
from adverso.sources.files.part import DAMAGED, HEAD_ROWS, Part, Skipped, column_name, without
from adverso.sources.ledger import EMPTY, HEADER, RAGGED
from adverso.sources.reading import Reading, null_words

MOST_UNPACKED_BYTES = 10**9  # a sheet is parsed in memory

_FULL_SHEETS = (65_536, 1_048_576)
_EXACT_BELOW = 1e15  # Excel keeps 15 digits


def sheet_names(path: Path) -> list[str]:
    """None for a workbook that can't be opened: reading it says why."""
    try:
        with _opened(path) as book:
            return _sheets(book)
    except (AdversoError, OSError, zipfile.BadZipFile):
        return []


class SheetPart(Part):
    def __init__(self, path: Path, sheet: str | None, table: str, expected: Expected, reading: Reading) -> None:
        with _opened(path) as book:
            chosen = _choose(path, book, sheet, table, expected)
        self.path = path / chosen.name
        rows = _rows(chosen)
        first = list(islice(rows, 2 * TITLE_ROWS))
        header = find_header(self.path, first, expected)
        self.headerless = header.absent
        self._skipped: list[Skipped] = []
        spelled = None if header.absent or not first else first[header.first_row - 1]
        kept = self._kept(chain(first[header.first_row :], rows), len(header.columns), spelled)
        schema = pa.schema([(column, pa.string()) for column in header.columns])
        batches = []
        while block := list(islice(kept, 1 << 16)):
            batches.append(pa.record_batch(list(map(pa.array, zip(*block, strict=True))), schema=schema))
        cells = pa.Table.from_batches(batches, schema)
        nulls = [*null_words(cells[:HEAD_ROWS]), *reading.missing]
        self._cells = pa.table([without(column, nulls) for column in cells.columns], schema=schema)
        self.head, self.rows = self._cells[:HEAD_ROWS], len(cells)
        if chosen.end and chosen.end[0] + 1 in _FULL_SHEETS and not reading.keep_going:
            raise AdversoError(
                f"{self.path}: it has {chosen.end[0] + 1:,} rows, the most that fit a sheet, so later rows were "
                "probably cut off. Export the table as CSV, or add --keep-going."
            )

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.name}"

    def pieces(self, columns: list[str]) -> Iterator[pa.RecordBatch | Skipped]:
        yield from self._skipped
        yield from self._cells.select(columns).to_batches()

    def _kept(self, rows: Iterator[list[str]], width: int, header: list[str] | None) -> Iterator[list[str]]:
        for number, row in enumerate(rows, 1):
            if reason := EMPTY if not any(row) else HEADER if row == header else RAGGED if any(row[width:]) else None:
                self._skipped.append(Skipped(number, reason))
            else:
                yield row[:width]


def _sheets(book: CalamineWorkbook) -> list[str]:
    return [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]


def _choose(path: Path, book: CalamineWorkbook, sheet: str | None, table: str, expected: Expected) -> CalamineSheet:
    """The sheet asked for, else the only one that could be the table."""
    names, load = _sheets(book), partial(book.get_sheet_by_name, load_merged_cells=False)
    if sheet is not None:
        if alike := [name for name in names if column_name(name) == column_name(sheet)]:
            return load(sheet if sheet in names else alike[0])
        raise AdversoError(f"{path}: there is no sheet '{sheet}'. {suggestion(sheet, names)}")
    sheets = list(map(load, names))
    filled = [each for each in sheets if each.height] or sheets[:1]
    named = [max(map(expected.named_in, islice(_rows(each), TITLE_ROWS)), default=0) for each in filled]
    fitting = [each for each, count in zip(filled, named, strict=True) if count == max(named)]
    if not any(named):
        fitting = [each for each in fitting if column_name(each.name) == table] or fitting
    if len(fitting) != 1:
        raise AdversoError(
            f"{path}: the sheets {', '.join(each.name for each in fitting)} could each be the {table} table. "
            "Put its rows on one sheet, and remove the others."
        )
    return fitting[0]


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    if sheet.height:
        for row in sheet.iter_rows():
            yield [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        # An exponent marks a long id as rounded, which it is.
        return f"{cell:.15g}" if abs(cell) < _EXACT_BELOW else f"{cell:.14E}"
    return str(cell)


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MOST_UNPACKED_BYTES:
                limit = f"{MOST_UNPACKED_BYTES / 1e9:g} GB"
                raise AdversoError(f"{path}: the workbook unpacks to over {limit}. Save its sheets as CSV files.")
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except PasswordError:
        raise AdversoError(f"{path}: the workbook has a password. Save a copy without one.") from None
    except CalamineError:
        raise AdversoError(f"{path}: {DAMAGED}.") from None
