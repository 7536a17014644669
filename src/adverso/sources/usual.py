"""The usual spellings of cells. Arrow checks a batch for them much faster than SQL tries all the others."""

from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from adverso.store.schema import TIME

# Gives the values of a column of text, or None if any cell is spelled another way.
Reader = Callable[[pa.ChunkedArray], pa.ChunkedArray | None]

_HOUR_ALONE = len("2024-03-31 14")  # Arrow reads it, but it may be a time that was cut short


class Shortcuts:
    """SQL expressions that give way to a ready column, in a batch whose cells all have the usual spelling."""

    def __init__(self) -> None:
        self._readers: dict[str, tuple[str, Reader]] = {}

    def offer(self, expression: str, column: str, read: Reader) -> str:
        """`read` must give what the expression would. Returns the expression."""
        self._readers[expression] = column, read
        return expression

    def applied(self, batch: pa.Table, query: str) -> tuple[pa.Table, str]:
        ready: dict[str, pa.ChunkedArray | None] = {}
        for expression in sorted(self._readers, key=len, reverse=True):  # one may hold another
            column, read = self._readers[expression]
            if expression in query and batch[column].type in (pa.string(), pa.large_string()):
                name = f"{column} as {read.__name__}"  # no column of a table has a space in its name
                if name not in ready:
                    ready[name] = read(batch[column])
                    batch = batch if ready[name] is None else batch.append_column(name, ready[name])
                query = query if ready[name] is None else query.replace(expression, f'batch."{name}"')
        return batch, query


def ids(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    return cells if pc.all(pc.ascii_is_decimal(cells), min_count=0).as_py() else None


def integers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    return None if ids(cells) is None else _cast(cells, pa.int64())


def numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    values = _cast(cells, pa.float64())
    return values if values is not None and pc.all(pc.is_finite(values), min_count=0).as_py() else None


def times(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    return None if pc.any(pc.equal(pc.binary_length(cells), _HOUR_ALONE)).as_py() else _cast(cells, TIME)


def _cast(cells: pa.ChunkedArray, type: pa.DataType) -> pa.ChunkedArray | None:
    with suppress(pa.ArrowInvalid):
        cells[:1].cast(type)  # Arrow words a message for each cell that fails, which is slow
        return cells.cast(type)
    return None
