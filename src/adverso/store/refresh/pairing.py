"""Which rows of a new export are rows that the store already has."""

from collections.abc import Sequence
from typing import NamedTuple

import duckdb


class Likeness(NamedTuple):
    """Two rows of one patient are the same record if they agree in `columns`."""

    columns: str
    old_rows: str = "true"  # which of the store's rows may be paired so


_RESULT = "value, dose, operator, text_value"

# Ids of rows and visits count for little, since many exports number them afresh.
EVENTS = (
    Likeness("time, kind, value, dose, visit_id, end_time, known_at, end_known_at"),
    Likeness("time, kind, value, dose"),  # the end or the visit has changed
    # With another vocabulary, the same record has another source code, unit or route, or else another code.
    Likeness(f"time, origin, code, {_RESULT}"),  # or has since become a discharge diagnosis
    Likeness(f"time, origin, coalesce(source_code, code), {_RESULT}"),
    Likeness("time::date, domain, visit_id", "domain = 'visit' and visit_id is not null"),  # say, admitted since
    Likeness(  # a result that was pending, or an answer that had no name
        "time, origin, code, dose",
        "value is null and coalesce(text_value like 'OMOP/%', domain = 'measurement')",
    ),
)
NOTES = (
    Likeness("time, note_id, visit_id, title, text"),
    Likeness("time, text"),
    Likeness("time, note_id"),  # amended
)

# Equal rows are paired one to one, so a true repeat stays a repeat. An old row without an end takes a new one with.
_PAIR = """
insert into pairs
with open as materialized (
    select new, position, hash(subject_id, {columns}) as likeness, {end} as end_time from {rows}
    where position not in (select old_position from pairs) and position not in (select new_position from pairs)
      and (new or {old_rows})
), ranked as materialized (
    select *, row_number() over (
        partition by new, likeness order by (end_time is null) = new, end_time, position) as rank
    from open
    where likeness in (select likeness from open where new) and likeness in (select likeness from open where not new)
)
select a.position, b.position from ranked a join ranked b using (likeness, rank) where b.new and not a.new
"""


def pair(database: duckdb.DuckDBPyConnection, rows: str, likenesses: Sequence[Likeness], end: str = "0") -> None:
    """Make the table `pairs` (old_position, new_position) for `rows`, which have `new`, `position` and `subject_id`."""
    database.execute("create or replace table pairs (old_position bigint, new_position bigint)")
    for likeness in likenesses:
        database.execute(_PAIR.format(rows=rows, end=end, **likeness._asdict()))
