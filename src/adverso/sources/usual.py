"""The usual spellings of ids and times. Arrow checks a batch for them much faster than SQL tries all the others."""

from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from adverso.store.schema import TIME

# Gives the values of a column of text, or None if any cell is spelled another way.
Reader = Callable[[pa.ChunkedArray], pa.ChunkedArray | None]

_HOUR_ALONE = len("2024-03-31 14")  # Arrow reads it, but it may be a time that was cut short


def ids(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    return cells if pc.all(pc.ascii_is_decimal(cells), min_count=0).as_py() else None


def integers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    return None if ids(cells) is None else _cast(cells, pa.int64())


def times(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    return None if pc.any(pc.equal(pc.binary_length(cells), _HOUR_ALONE)).as_py() else _cast(cells, TIME)


def _cast(cells: pa.ChunkedArray, type: pa.DataType) -> pa.ChunkedArray | None:
    with suppress(pa.ArrowInvalid):
        cells[:1].cast(type)  # Arrow words a message for each cell that fails, which is slow
        return cells.cast(type)
    return None
