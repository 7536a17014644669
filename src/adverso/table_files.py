"""Tables for users, as CSV or Parquet by the file's ending."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from adverso.outputs import whole_file


def write_tables(tables: Mapping[Path, pa.Table]) -> None:
    """Write every table or none."""
    with ExitStack() as stack:
        for path, table in tables.items():
            with stack.enter_context(whole_file(path)).open("wb") as file:
                if path.suffix.lower() == ".csv":
                    names = for_spreadsheets(pa.chunked_array([table.schema.names], pa.string())).to_pylist()
                    pyarrow.csv.write_csv(pa.table(list(map(for_spreadsheets, table.columns)), names), file)
                else:
                    pq.write_table(table, file)


def for_spreadsheets(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_timestamp(column.type) and not pc.any(pc.not_equal(pc.subsecond(column), 0)).as_py():
        return column.cast(pa.timestamp("s"))
    if pa.types.is_string(column.type):
        # A spreadsheet would run such text as a formula.
        guarded = pc.replace_substring_regex(column, r"^([=+\-@\t\r])", r"'\1")
        return pc.if_else(pc.match_substring_regex(column, r"^[+-]\d+(\.\d+)?%?$"), column, guarded)
    return column
