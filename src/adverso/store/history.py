"""The one gate on time: every feature of every model comes from the view that this module creates."""

from collections.abc import Collection
from datetime import datetime

import duckdb
import numpy as np
import pyarrow as pa

from adverso.store import schema

ROWS = pa.schema(
    [
        ("row", pa.int64()),
        ("subject_id", pa.int64()),
        ("prediction_time", schema.TIME),
        ("ordered_codes", pa.list_(pa.string())),  # what is being ordered at that moment; often empty
    ]
)

# The order that a prediction is about enters by its code alone, whether or not the record holds it yet. So an order on
# file, a draft and an assumed drug look the same, and a course that was cut short can't give the outcome away.
_HISTORY = f"""
create or replace view history as
select r.row, r.prediction_time, e.time, e.code, e.source_code, e.domain, e.value, e.operator, e.unit,
       case when e.end_known_at <= r.prediction_time then e.end_time end as end_time, false as ordered
from rows r join events e using (subject_id)
where e.known_at <= r.prediction_time and e.domain <> '{schema.PERSON_DOMAIN}'
  and case when e.time = r.prediction_time then not list_contains(r.ordered_codes, e.code) else true end
  {{unless_hidden}}
union all
select row, prediction_time, prediction_time, code, null, 'drug', null, null, null, null, true
from (select row, subject_id, prediction_time, unnest(ordered_codes) as code from rows) o
where code not in (select code from hidden) {{unless_source_is_hidden}}
"""
_UNLESS_SOURCE_IS_HIDDEN = """and not coalesce((
    select bool_and(coalesce(e.source_code, '') in (from hidden)) from events e
    where e.subject_id = o.subject_id and e.time = o.prediction_time and e.code = o.code
), false)"""
_UNLESS_HIDDEN = "and e.code not in (from hidden) and coalesce(e.source_code, '') not in (from hidden)"

_PEOPLE = """
create or replace view people as
select r.row, r.prediction_time, s.birth, s.sex, s.race,
       date_diff('day', s.birth, r.prediction_time::date) / 365.25 as age
from rows r join subjects s using (subject_id)
"""


def open_history(connection: duckdb.DuckDBPyConnection, rows: pa.Table, hidden: Collection[str] = ()) -> None:
    """Add two views to a shard's database, for rows with the columns of `ROWS`.

    `history` has each row's events that were known at its prediction time, less those with a `hidden` code, in no
    particular order. `people` has one line a row, with the birth date, age, sex and race.
    """
    connection.register("rows", rows.select(ROWS.names))
    connection.register("hidden", pa.table({"code": pa.array(sorted(hidden), pa.string())}))
    conditions = {"unless_hidden": _UNLESS_HIDDEN, "unless_source_is_hidden": _UNLESS_SOURCE_IS_HIDDEN}
    connection.execute(_HISTORY.format_map(conditions if hidden else dict.fromkeys(conditions, "")))
    connection.execute(_PEOPLE)


def whole_histories(subjects: pa.Table, until: datetime | None = None) -> pa.Table:
    """Rows that see everything that is known about these subjects, or was known at some time."""
    count = subjects.num_rows
    ever, nothing = pa.scalar(until or datetime(9000, 1, 1), schema.TIME), pa.scalar([], pa.list_(pa.string()))
    columns = [np.arange(count), subjects["subject_id"], pa.repeat(ever, count), pa.repeat(nothing, count)]
    return pa.table(columns, schema=ROWS)
