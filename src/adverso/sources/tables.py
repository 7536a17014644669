"""The one reader of table files: delimited text, gzipped or not, and Parquet, as batches of rows."""

import csv
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from adverso.errors import AdversoError
from adverso.settings import Settings
from adverso.sources.ledger import EMPTY, RAGGED, Account

NULL_WORDS = ("NULL", "null", "Null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "<NA>", "-", ".")
BATCH_ROWS = 500_000

_ENDINGS = re.compile(r"\.((csv|tsv|txt)(\.gz)?|parquet)$")
_SEPARATORS = ",\t;|"
_HEAD_BYTES, _HEAD_ROWS, _TITLE_LINES = 1 << 17, 1000, 50
_GZIP_RATIO = 5
_NEVER_TEXT = ("_id", "_date", "_datetime", "_number")
_BAD_QUOTE = "a quotation mark is opened and not closed. Close or remove it"


class Reading(Settings):
    """What the user has said about how their files are written."""

    encoding: str = "utf-8"
    dates: Literal["day-first", "month-first"] | None = None
    missing: tuple[str, ...] = ()  # more words that mean no value, in any column
    keep_going: bool = False  # past the limit on unreadable rows


def table_name(path: Path) -> str | None:
    """A table file's name in lower case without its ending, or None for any other file."""
    name, found = _ENDINGS.subn("", path.name.lower())
    return name if found and not name.startswith((".", "~$")) else None


def open_table(name: str, path: Path, expected: Collection[str], *, tabs_are_quoted: bool = True) -> "Table":
    """Open a file whose header is the line that names the most `expected` columns."""
    with _reading(path):
        if path.suffix.lower() == ".parquet":
            return _ParquetTable(name, path)
        return _TextTable(name, path, expected, tabs_are_quoted)


class Table(ABC):
    """Rows under lower-case column names. `head` holds the first few, and `rows` is an estimate."""

    columns: list[str]
    head: pa.Table
    rows: int

    def __init__(self, name: str, path: Path) -> None:
        self.path = path
        self.account = Account(name, path)

    def require(self, *choices: str) -> None:
        """Stop unless the table has one of these columns."""
        if not set(choices) & set(self.columns):
            raise AdversoError(
                f"{self.path}: there is no column {choices[0]}. Add it, and check that the file has a header line."
            )

    def batches(self, columns: Collection[str], *, again: bool = False) -> Iterator[pa.Table]:
        """Those of the columns that exist, and each row's `position`. A table read `again` is not counted again."""
        present = [column for column in self.columns if column in columns]
        if twice := [column for column, count in Counter(present).items() if count > 1]:
            raise AdversoError(f"{self.path}: two columns are named {twice[0]}. Remove or rename one.")
        pieces = self._pieces(present, Account("", self.path) if again else self.account)
        position = 0
        with ThreadPoolExecutor(1) as reader:  # parses the next batch while the caller works on this one
            coming = reader.submit(self._gather, pieces)
            while (batch := coming.result()) is not None:
                coming = reader.submit(self._gather, pieces)
                yield batch.append_column("position", pa.array(np.arange(position, position + len(batch))))
                position += len(batch)

    def _gather(self, pieces: Iterator[pa.RecordBatch]) -> pa.Table | None:
        gathered, rows = [], 0
        with _reading(self.path):
            while rows < BATCH_ROWS and (piece := next(pieces, None)) is not None:
                gathered.append(piece)
                rows += len(piece)
        return pa.Table.from_batches(gathered) if gathered else None

    @abstractmethod
    def _pieces(self, columns: list[str], account: Account) -> Iterator[pa.RecordBatch]: ...


class _ParquetTable(Table):
    def __init__(self, name: str, path: Path) -> None:
        super().__init__(name, path)
        with pq.ParquetFile(path) as file:
            self._spelled = {_column_name(column): column for column in file.schema_arrow.names}
            self.columns = [_column_name(column) for column in file.schema_arrow.names]
            self.rows = file.metadata.num_rows
            self.head = pa.table(_plain(next(file.iter_batches(_HEAD_ROWS), file.schema_arrow.empty_table())))

    def _pieces(self, columns: list[str], account: Account) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(self.path, pre_buffer=False) as file:
            yield from map(_plain, file.iter_batches(columns=[self._spelled[column] for column in columns]))


class _TextTable(Table):
    def __init__(self, name: str, path: Path, expected: Collection[str], tabs_are_quoted: bool) -> None:
        super().__init__(name, path)
        with self._open() as stream:
            start = stream.read(_HEAD_BYTES)
        if b"\0" in start:
            raise AdversoError(f"{path}: this is not UTF-8 text. Save it as 'CSV UTF-8'.")
        whole = len(start) < _HEAD_BYTES
        lines = [line.decode("utf-8-sig", "replace") for line in start.splitlines()[: None if whole else -1]] or [""]
        self._header_line, self._separator = max(
            ((number, separator) for number in range(len(lines[:_TITLE_LINES])) for separator in _SEPARATORS),
            key=lambda choice: len(set(_header(lines[choice[0]], choice[1])) & set(expected)),
        )
        self._quoted = self._separator != "\t" or tabs_are_quoted or '"' in lines[self._header_line]
        self._study_head(_header(lines[self._header_line], self._separator), lines[self._header_line + 1 :])
        size = len(start) if whole else path.stat().st_size * (_GZIP_RATIO if self._gzipped else 1)
        self.rows = len(lines) * size // max(len(start), 1)

    @property
    def _gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    def _open(self) -> pa.NativeFile:
        return pa.input_stream(self.path, compression="gzip" if self._gzipped else None)

    def _study_head(self, header: list[str], lines: list[str]) -> None:
        """Learn how wide the rows are, and which words stand for nothing in this file."""
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE
        rows = [row for row in csv.reader(lines[:_HEAD_ROWS], delimiter=self._separator, quoting=quoting) if any(row)]
        self._empty = not rows and len(lines) < _HEAD_ROWS
        while header and not header[-1]:
            header.pop()
        self.columns = header
        widths = Counter(len(row) for row in rows if len(row) >= len(header) and not any(row[len(header) :]))
        self._width = max(widths, key=widths.__getitem__, default=len(header))
        rows = [row for row in rows if len(row) == self._width]
        cells = {column: [row[index] for row in rows] for index, column in enumerate(header)}
        # NA is sodium, unless the file also has it where no text belongs.
        words = {cell for column in cells if column.endswith(_NEVER_TEXT) for cell in cells[column]}
        self._nulls = ["", *words.intersection(NULL_WORDS)]
        self.head = pa.table({column: pa.array(cells[column], pa.string()) for column in cells})

    def _pieces(self, columns: list[str], account: Account) -> Iterator[pa.RecordBatch]:
        if self._empty:
            return
        names = [str(index) for index in range(self._width)]
        wanted = [names[self.columns.index(column)] for column in columns]
        surplus = names[len(self.columns) :]
        parsed = list(dict.fromkeys([*wanted, *surplus, names[-1]]))
        with self._open() as stream:
            for piece in arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(use_threads=False, skip_rows=self._header_line + 1, column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=self._separator,
                    quote_char='"' if self._quoted else False,
                    newlines_in_values=self._quoted,
                    invalid_row_handler=lambda row: self._skip(row, account),
                ),
                arrow_csv.ConvertOptions(
                    include_columns=parsed,
                    column_types=dict.fromkeys(parsed, pa.string()),
                    null_values=self._nulls,
                    strings_can_be_null=True,
                ),
            ):
                self._refuse_swallowed_rows(piece.columns)
                for name in surplus:
                    account.set_aside += {RAGGED: len(piece) - piece[name].null_count}
                    account.first_rows.setdefault(RAGGED, _HEAD_ROWS)
                    piece = piece.filter(pc.is_null(piece[name]))
                yield piece.select(wanted).rename_columns(columns)

    def _skip(self, row: arrow_csv.InvalidRow, account: Account) -> str:
        reason = RAGGED if row.text.strip(f' "{self._separator}') else EMPTY
        account.put_aside(reason, len(row.text.splitlines()), row.number - self._header_line - 1)
        return "skip"

    def _refuse_swallowed_rows(self, columns: Sequence[pa.Array]) -> None:
        """A stray quotation mark can put many rows into one cell, and still leave a row of the right width."""
        for column in columns:
            text = column.buffers()[2]
            if text and b"\n" in text.to_pybytes():
                broken = column.filter(pc.match_substring(column, "\n"))
                if (pc.max(pc.count_substring(broken, self._separator)).as_py() or 0) >= self._width - 1:
                    raise AdversoError(f"{self.path}: {_BAD_QUOTE}.")


def _column_name(spelled: str) -> str:
    return "_".join(spelled.strip(" \"'").lower().replace("-", " ").split())


def _header(line: str, separator: str) -> list[str]:
    return [_column_name(cell) for cell in next(csv.reader([line], delimiter=separator), [])]


def _plain(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Parquet's columns under our names, with the wall clock of times that have a zone."""
    columns = [pc.local_timestamp(each) if getattr(each.type, "tz", None) else each for each in batch.columns]
    return type(batch).from_arrays(columns, names=[_column_name(name) for name in batch.schema.names])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Arrow's messages quote the row, which is patient data, so they are neither repeated nor chained."""
    try:
        yield
    except (pa.ArrowInvalid, OSError, csv.Error) as error:
        if isinstance(error, OSError) and error.errno:
            cause = "it can't be opened. Check the path and its permissions"
        elif "invalid UTF8" in str(error):
            cause = "this is not UTF-8 text. Save it as 'CSV UTF-8'"
        elif isinstance(error, csv.Error) or re.search("straddl|out of sync", str(error)):
            cause = _BAD_QUOTE
        else:
            cause = "the file is cut short or damaged, or not what its ending says. Copy or export it again"
        raise AdversoError(f"{path}: {cause}.") from None
