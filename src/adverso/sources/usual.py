"""The usual spellings of ids and times, which Arrow recognises in a third of the time that SQL needs."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from adverso.store.schema import TIME

_HOUR_ALONE = len("2024-03-31 14")  # Arrow reads it, but it may be a time that was cut short


def only_digits(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.ascii_is_decimal(cells)


def iso_times(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null throughout a chunk that has any other spelling, since Arrow casts all of it or none."""
    return pa.chunked_array(map(_iso_times, cells.chunks), TIME)


def _iso_times(cells: pa.Array) -> pa.Array:
    if not pc.equal(pc.binary_length(cells), _HOUR_ALONE).true_count:
        with suppress(pa.ArrowInvalid):
            return cells.cast(TIME)
    return pa.nulls(len(cells), TIME)
