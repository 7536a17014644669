"""Arrow's `take` for millions of rows. Where a column has nulls, Arrow's own takes several times as long."""

import numpy as np
import pyarrow as pa


def picked(column: pa.Array | pa.ChunkedArray, places: np.ndarray) -> pa.Array | pa.ChunkedArray:
    """The values, and the bits that mark nulls, are taken apart from each other."""
    if not column.null_count or not pa.types.is_primitive(column.type) or pa.types.is_null(column.type):
        return column.take(places)
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    bits, values = column.buffers()
    values = pa.Array.from_buffers(column.type, len(column), [None, values], offset=column.offset).take(places)
    valid = np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little")[column.offset :].take(places)
    bits = pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(column.type, len(places), [bits, values.buffers()[1]])


def picked_rows(rows: pa.Table, places: np.ndarray) -> pa.Table:
    return pa.table([picked(column, places) for column in rows.columns], schema=rows.schema)
