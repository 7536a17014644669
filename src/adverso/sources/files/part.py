"""One file, sheet or query: a whole table, or a part of one."""

import csv
import lzma
import re
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adverso.errors import AdversoError
from adverso.sources.reading import Reading

HEAD_ROWS = 1000
USUAL_ROW_BYTES, MOST_ROW_BYTES = 1 << 20, 32 << 20
BAD_QUOTE = "a quotation mark is opened and not closed, or a row is over 32 MB. Close or remove the mark"
DAMAGED = "the file is cut short or damaged, or not what its ending says. Copy or export it again"
BAD_ENCODING = (
    "this is not {} text. Name its encoding with --encoding (Windows often writes cp1252), or save it as 'CSV UTF-8'"
)

_ROW_TOO_LONG = re.compile("straddl|out of sync")
_UTC = ("UTC", "Etc/UTC", "+00:00")


@dataclass(frozen=True)
class Skipped:
    """A row that is not handed on. It counts from 1 under the header, and may have swallowed others."""

    row: int
    reason: str
    count: int = 1


class Part(ABC):
    """`head` holds the first few rows under all the columns, and `rows` is an estimate."""

    path: Path
    head: pa.Table
    rows: int
    headerless = False
    in_utc: Collection[str] = ()  # columns of times that the source keeps in UTC, and that were left so

    @property
    def name(self) -> str:
        return self.path.name

    @abstractmethod
    def pieces(self, columns: list[str]) -> Iterator[pa.RecordBatch | Skipped]:
        """The rows in order, the same ones whichever columns are asked for."""


class TypedPart(Part):
    """Rows from a source whose columns have types. `read` takes columns as the source spells them."""

    def __init__(
        self,
        path: Path,
        head: pa.Table,
        rows: int,
        read: Callable[[list[str]], Iterable[pa.RecordBatch]],
        reading: Reading,
    ) -> None:
        self.path, self.rows, self._read, self._missing = path, rows, read, reading.missing
        self._spelled = {column_name(name): name for name in head.column_names}
        zoned = {
            name: column.type.tz
            for name, column in zip(head.column_names, head.columns, strict=True)
            if getattr(column.type, "tz", None) and not _only_midnights(column)
        }
        self._zones = dict.fromkeys(zoned, reading.timezone) if reading.timezone else {}
        self.in_utc = [column_name(name) for name, zone in zoned.items() if zone in _UTC and not reading.timezone]
        self.head = self._plain(head)

    def pieces(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        return map(self._plain, self._read([self._spelled[column] for column in columns]))

    def _plain(self, rows: pa.RecordBatch | pa.Table) -> pa.RecordBatch | pa.Table:
        """The columns under our names, with the wall clock of times that have a zone."""
        columns = []
        for name, column in zip(rows.schema.names, rows.columns, strict=True):
            if pa.types.is_dictionary(column.type):
                column = column.cast(column.type.value_type)
            if zone := getattr(column.type, "tz", None):
                column = pc.local_timestamp(column.cast(pa.timestamp(column.type.unit, self._zones.get(name, zone))))
            columns.append(without(column, self._missing))
        return type(rows).from_arrays(columns, names=list(map(column_name, rows.schema.names)))


def parquet_part(path: Path, reading: Reading) -> Part:
    def read(columns: list[str]) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield from file.iter_batches(1 << 14, columns=columns)

    with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        head = pa.table(next(file.iter_batches(HEAD_ROWS), file.schema_arrow.empty_table()))
        return TypedPart(path, head, file.metadata.num_rows, read, reading)


def with_long_rows(read: Callable[[int], Iterable[Any]], block_bytes: int = USUAL_ROW_BYTES) -> Iterator[Any]:
    """The batches and `Skipped` rows that `read` gives for a size of block, which no row may pass.

    Arrow holds many blocks at once, so large ones are used only once a row, such as a long note, needs them.
    """
    rows = skipped = 0
    try:
        for piece in read(block_bytes):
            rows, skipped = (rows, skipped + 1) if isinstance(piece, Skipped) else (rows + len(piece), skipped)
            yield piece
        return
    except pa.ArrowInvalid as error:
        if not _ROW_TOO_LONG.search(str(error)):
            raise
    for piece in read(MOST_ROW_BYTES):
        if isinstance(piece, Skipped):
            if (skipped := skipped - 1) < 0:
                yield piece
        else:
            yield piece.slice(min(rows, len(piece)))
            rows = max(rows - len(piece), 0)


def _only_midnights(times: pa.ChunkedArray) -> bool:
    clock = pc.local_timestamp(times)
    return bool(pc.all(pc.equal(clock, pc.floor_temporal(clock, unit="day"))).as_py())


@lru_cache(4096)  # with a file for each patient, the search for headers meets the same cells again and again
def column_name(spelled: str) -> str:
    name = "_".join(spelled.replace("\ufeff", "").replace('"', "").strip(" '").lower().replace("-", " ").split())
    return "position_" if name == "position" else name  # batches number their rows under that name


def without(column: pa.Array, words: Sequence[str]) -> pa.Array:
    """A column with null in place of these words, or of the numbers or dates that they spell."""
    values = []
    for word in words:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            values.append(pa.array([word]).cast(column.type))
    if not values:
        return column
    return pc.if_else(pc.is_in(column, pa.concat_arrays(values)), pa.scalar(None, column.type), column)


@contextmanager
def explained(path: Path, reading: Reading) -> Iterator[None]:
    """Arrow's messages quote the row, which is patient data, so they are neither repeated nor chained."""
    damage = (pa.ArrowInvalid, OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
    try:
        yield
    except (*damage, csv.Error, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno:
            cause = "it can't be opened. Check the path and its permissions"
        elif isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            cause = BAD_ENCODING.format(reading.encoding.upper())
        elif isinstance(error, csv.Error) or _ROW_TOO_LONG.search(str(error)):
            cause = BAD_QUOTE
        else:
            cause = DAMAGED
        raise AdversoError(f"{path}: {cause}.") from None
