"""Tables for users, as CSV or Parquet by the file's ending."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from adverso.errors import AdversoError
from adverso.outputs import PathLike, whole_file


def table_path(out: PathLike, *inputs: PathLike) -> Path:
    """Check the name of an output before the work that fills it."""
    path = Path(out)
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise AdversoError(f"{out}: the result is one table. Give a file name that ends in .csv or .parquet.")
    if path.exists() and any(path.resolve().is_relative_to(Path(kept).resolve()) for kept in inputs):
        raise AdversoError(f"{out}: this file is among the command's input. Choose another name.")
    return path


def beside(path: Path, topic: str) -> Path:
    """`cohort.attrition.csv` for `cohort.csv`."""
    return path.with_name(f"{path.stem}.{topic}{path.suffix}")


def write_tables(tables: Mapping[Path, pa.Table]) -> None:
    """Write every table or none."""
    with ExitStack() as stack:
        for path, table in tables.items():
            with stack.enter_context(whole_file(path)).open("wb") as file:
                if path.suffix.lower() == ".csv":
                    pyarrow.csv.write_csv(
                        pa.table(list(map(_for_spreadsheets, table.columns)), table.schema.names), file
                    )
                else:
                    pq.write_table(table, file)


def _for_spreadsheets(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_timestamp(column.type) and not pc.any(pc.not_equal(pc.subsecond(column), 0)).as_py():
        return column.cast(pa.timestamp("s"))
    if pa.types.is_string(column.type):
        # A spreadsheet would run such text as a formula.
        guarded = pc.replace_substring_regex(column, r"^([=+\-@\t\r])", r"'\1")
        return pc.if_else(pc.match_substring_regex(column, r"^[+-]\d+$"), column, guarded)
    return column
