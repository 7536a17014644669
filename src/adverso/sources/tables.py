"""The one reader of tables: text, workbooks, JSON Lines, Parquet and queries, as batches of rows."""

import filecmp
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from adverso.errors import AdversoError
from adverso.sources.files.delimited import DelimitedPart
from adverso.sources.files.find import find_tables
from adverso.sources.files.header import Expected
from adverso.sources.files.json_lines import JsonLinesPart
from adverso.sources.files.names import JSON_LINES, WORKBOOKS, counter, kind, table_name
from adverso.sources.files.part import HEAD_ROWS, Part, Skipped, TypedPart, column_name, explained, parquet_part
from adverso.sources.files.workbook import SheetPart
from adverso.sources.ledger import Account
from adverso.sources.reading import NULL_WORDS, Reading
from adverso.sources.zones import offsets_in

__all__ = ["NULL_WORDS", "Reading", "Table", "column_name", "find_tables", "open_table", "stream_table", "table_name"]

BATCH_ROWS, BATCH_BYTES = 250_000, 1 << 27

_DEFAULTS = Reading()


def open_table(
    name: str,
    paths: Path | Sequence[Path],
    expected: Collection[str],
    *,
    reading: Reading = _DEFAULTS,
    tabs_are_quoted: bool = True,
    columns: Sequence[str] | Sequence[Sequence[str]] | None = None,
    sheet: str | None = None,
) -> "Table":
    """Open one file, or the parts of one table, whose columns may come in any order.

    The header is the row that names the most `expected` columns or, where none does, the first shaped like a header.
    A file that has none takes its `columns` in the order given (of several orders, the one as wide as its rows), or
    those of the first part.
    """
    paths = [paths] if isinstance(paths, Path) else list(paths)
    orders: list[Any] = [] if not columns else [columns] if isinstance(columns[0], str) else list(columns)
    parts: list[Part] = []
    for path in paths:
        known = Expected(expected, [*(part.head.column_names for part in parts[:1]), *orders])
        with explained(path, reading):
            if kind(path.parent) in WORKBOOKS and path.parent.is_file():
                part: Part = SheetPart(path.parent, path.name, name, known, reading)
            elif kind(path) in WORKBOOKS:
                part = SheetPart(path, sheet, name, known, reading)
            elif kind(path) in ("parquet", "pq"):
                part = parquet_part(path, reading)
            elif kind(path) in (*JSON_LINES, "json"):
                part = JsonLinesPart(path, reading)
            else:
                part = DelimitedPart(path, known, reading, tabs_are_quoted)
        if part.head.num_columns:  # Spark leaves empty parts
            parts.append(part)
    _refuse_copies(name, parts)
    return Table(name, parts or [part], reading)


def stream_table(
    name: str,
    where: str,
    head: pa.Table,
    rows: int,
    read: Callable[[list[str]], Iterable[pa.RecordBatch]],
    *,
    reading: Reading = _DEFAULTS,
) -> "Table":
    """Any stream of Arrow batches as a table. `where` names it in messages, and `rows` is an estimate.

    `head` holds the first thousand rows or so. `read` takes columns as `head` spells them, and gives those columns of
    all the rows. It runs in another thread, maybe more than once, and must then give the rows in the same order.
    """
    return Table(name, [TypedPart(Path(where), head, rows, read, reading)], reading)


class Table:
    """Rows under lower-case column names. `head` holds the first few of each part, and `rows` is an estimate."""

    def __init__(self, name: str, parts: Sequence[Part], reading: Reading) -> None:
        self.parts, self.reading, self.path = parts, reading, parts[0].path
        self.account = Account(name, self.path, keep_going=reading.keep_going)
        self.rows = sum(part.rows for part in parts)
        self.headerless = parts[0].headerless
        self._batch_rows, self.batch_bytes = BATCH_ROWS, BATCH_BYTES
        self.zoned: set[str] = set()  # columns of written times whose offsets from UTC go into the ledger
        self._types = _common_types(parts)
        self.columns = list(self._types)
        share = max(HEAD_ROWS // len(parts), 20)
        self.head = pa.concat_tables(self._conformed(part.head[:share], self.columns) for part in parts)

    def require(self, *choices: str) -> None:
        """Stop unless each part has one of these columns."""
        for part in self.parts:
            if not part.head.num_columns:
                raise AdversoError(f"{part.path}: it is empty, without even a header. Export it again, or remove it.")
            if not set(choices) & set(part.head.column_names):
                raise AdversoError(
                    f"{part.path}: there is no column {choices[0]}. Add it, and check that the file has a header line."
                )

    def make_room_for_join(self, rows: int) -> None:
        """Each batch pays once for a table that it is joined to, so batches grow with that table, up to a limit."""
        self._batch_rows = min(max(BATCH_ROWS, 2 * rows), 4 * BATCH_ROWS)

    def batches(self, columns: Collection[str], *, again: bool = False) -> Iterator[pa.Table]:
        """Those of the columns that exist, and each row's `position`. A table read `again` is not counted again."""
        present = [column for column in self.columns if column in columns] or self.columns[:1]
        position = 0
        with closing(self._pieces(present)) as pieces, ThreadPoolExecutor(1) as reader:
            gather = partial(_gather, pieces, self._batch_rows, self.batch_bytes)
            coming = reader.submit(gather)
            while gathered := coming.result():
                coming = reader.submit(gather)  # parsed while the caller works on this one
                start, rows = position, []
                for piece in gathered:
                    if isinstance(piece, pa.RecordBatch):
                        rows.append(piece)
                        position += len(piece)
                    elif not again and isinstance(piece, Skipped):
                        self.account.skip(piece.reason, piece.count, piece.row)
                    elif not again and isinstance(piece, Part):
                        self.account.begin(piece.path, position, piece.name)
                if position > start:
                    batch = pa.Table.from_batches(rows)
                    self.account.offsets.update(*(offsets_in(batch[name]) for name in self.zoned & set(present)))
                    yield batch.append_column("position", pa.array(np.arange(start, position)))

    def leave_out(self, reason: str) -> None:
        """Count all the rows as set aside."""
        for batch in self.batches(()):
            self.account.sift(batch.select(["position"]).append_column("problem", pa.repeat(reason, len(batch))))

    def _pieces(self, columns: list[str]) -> Generator[Part | Skipped | pa.RecordBatch, None, None]:
        for part in self.parts:
            counts = Counter(part.head.column_names)
            if twice := [column for column in columns if column and counts[column] > 1]:
                raise AdversoError(f"{part.path}: two columns are named {twice[0]}. Remove or rename one.")
            if counts:
                yield part
                with explained(part.path, self.reading):
                    for piece in part.pieces([column for column in columns if counts[column]] or list(counts)[:1]):
                        yield piece if isinstance(piece, Skipped) else self._conformed(piece, columns)

    def _conformed(self, rows: pa.RecordBatch | pa.Table, columns: list[str]) -> pa.RecordBatch | pa.Table:
        given = dict(zip(rows.schema.names, rows.columns, strict=True))
        cells = [given[name] if name in given else pa.nulls(len(rows)) for name in columns]
        types = map(self._types.get, columns)
        cast = [each if each.type == type else each.cast(type) for each, type in zip(cells, types, strict=True)]
        return type(rows).from_arrays(cast, names=columns)


def _gather(
    pieces: Iterator[Part | Skipped | pa.RecordBatch], most_rows: int, most_bytes: int
) -> list[Part | Skipped | pa.RecordBatch]:
    gathered, rows, size = [], 0, 0
    while rows < most_rows and size < most_bytes and (piece := next(pieces, None)) is not None:
        gathered.append(piece)
        if isinstance(piece, pa.RecordBatch):
            rows, size = rows + len(piece), size + piece.nbytes
    return gathered


def _common_types(parts: Sequence[Part]) -> dict[str, pa.DataType]:
    """Each column's type. It is text where the parts disagree."""
    types: dict[str, set[pa.DataType]] = {}
    for part in parts:
        for field in part.head.schema:
            types.setdefault(field.name, set()).update({field.type} - {pa.null()})
    return {name: found.pop() if len(found) == 1 else pa.string() for name, found in types.items()}


def _refuse_copies(name: str, parts: Sequence[Part]) -> None:
    """The same table in two formats, or the same file under two names, would be counted twice."""
    seen: dict[object, Path] = {}
    for part in parts:
        if len(part.head) and (path := part.path).is_file():
            namesake = seen.setdefault((path.parent, table_name(path) or path.name, counter(path)), path)
            twin = seen.setdefault((path.stat().st_size, str(part.head[:1].to_pylist())), path)
            if namesake != path or (twin != path and len(part.head) > 1 and filecmp.cmp(twin, path, shallow=False)):
                other = twin if namesake == path else namesake
                raise AdversoError(f"{other} and {path.name} could both be the {name} table. Move one of them away.")
