"""A MEDS dataset's metadata folder, any part of which may be absent."""

from pathlib import Path

import duckdb
import pyarrow as pa

from adverso.sources.job import Job
from adverso.sources.tables import Table, open_table
from adverso.store import schema

_COLUMNS = pa.schema(map(schema.CODES.field, ("code", "description", "parent_codes", "ancestors")))

# Converters write a row for each combination of a code and its modifiers, and some give one parent in place of a list.
_DESCRIBED = """
create table described as
select code, min(nullif(trim(description), '')) as description,
       list_distinct(flatten(list(parent_codes))) as parent_codes, any_value(ancestors) as ancestors
from (from no_codes union all by name select {columns} from code_rows) where code is not null group by code
"""


def read_codes(job: Job, root: Path) -> list[Table]:
    """Make the table `described`, with a row for each code. Returns the table that was read, if there is one."""
    database, path = job.database.register("no_codes", _COLUMNS.empty_table()), root / schema.CODES_FILE
    if not path.is_file():
        database.execute("create table described as from no_codes")
        return []
    table = open_table("codes", path, (), reading=job.reading)
    table.require("code")
    copy_table(database, table, "code_rows")
    columns: dict[str, str] = {name: f"{name}::varchar" for name in ("code", "description") if name in table.columns}
    for name in {"parent_codes", "ancestors"} & set(table.columns):
        columns[name] = f"{name}::varchar[]" if pa.types.is_nested(table.head[name].type) else f"[{name}::varchar]"
    database.execute(_DESCRIBED.format(columns=", ".join(f"{sql} as {name}" for name, sql in columns.items())))
    return [table]


def count_splits(job: Job, root: Path) -> list[Table]:
    if not (root / schema.SPLITS_FILE).is_file():
        return []
    table = open_table("subject_splits", root / schema.SPLITS_FILE, (), reading=job.reading)
    table.leave_out("a patient's part comes from the hash of their id")
    return [table]


def copy_table(database: duckdb.DuckDBPyConnection, table: Table, name: str) -> None:
    database.register("batch", table.head.slice(0, 0)).execute(f"create table {name} as from batch")
    for batch in table.batches(table.columns):
        database.register("batch", batch.drop_columns("position")).execute(f"insert into {name} from batch")
        table.account.stored += len(batch)
