"""Facts from a store's notes as events of that store."""

from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from adverso.outputs import Draft
from adverso.sources import cells
from adverso.store import schema, times
from adverso.store.database import read_parquet
from adverso.store.earlier_people import people_of
from adverso.store.refresh import draft_apart, replace_note_events
from adverso.store.store import Store
from adverso.store.writer import Records, StoreWriter

_ROWS_AT_ONCE = 500_000

# An allergy, and what is past or stopped, gets a code of its own, which no study of the drug or the outcome matches.
_FACTS = """
create view stated as
select *, case when allergy then 'Allergy' when historical or stopped then 'History' end as prefix
from mentions where assertion = 'present' and experiencer = 'patient';

create table facts as
with own as (
    select subject_id as source_id, note_id, visit_id, time, known_at, start, dose,
           concat_ws('/', prefix, standard_code) as code, concat_ws('/', prefix, source_code) as source_code,
           concat_ws(': ', prefix, note_concepts.name) as name, if(prefix is null, kind, 'observation') as domain,
           prefix is null and kind = 'drug' as taken, nullif(unit, '') as unit, nullif(route, '') as route
    from stated join note_concepts using (system, code, kind) where time is not null
)
select * exclude (taken) replace (
    if(taken, dose, null) as dose, if(taken, unit, null) as unit, if(taken, route, null) as route)
from own
qualify row_number() over (partition by source_id, note_id, time, code order by dose is null, start) = 1;

create table ancestors as
select code, ancestor, list_contains(parent_codes, ancestor) as parent
from (select code, parent_codes, unnest(ancestors) as ancestor from stored_codes)
"""
# The order is the better record. A second one, with no hour or route, would move a study's index or let a gel in.
_WITHOUT_ORDERED_DRUGS = """
delete from facts where rowid in (
    with orders as (
        select source_id, code, source_code, time::date as first_day, coalesce(end_time, time)::date as last_day
        from shard_events join stored_subjects using (subject_id) where domain = 'drug' and origin <> 'note'
    ),
    covered as (
        select source_id, unnest([code, source_code]) as code, first_day, last_day from orders
        union all select source_id, ancestor, first_day, last_day from orders join ancestors using (code)
    )
    select facts.rowid from facts semi join covered on facts.source_id = covered.source_id
        and facts.code = covered.code and time::date between first_day and last_day
    where domain = 'drug'
)
"""
_KINDS = """
create table note_kinds as
select (row_number() over (order by code, source_code, domain, unit, route) - 1)::int as kind, *, 'note' as origin,
       false as billed, false as prescribed, null::text as text_value, null::text as operator, null::double as value
from (select distinct code, source_code, domain, unit, route from facts);

create table concepts as
select null::bigint as concept_id, code, min(name) as name, min(domain) as domain, true as valid
from (select unnest([code, source_code]) as code, name, domain from facts) anti join vocabulary using (code)
group by code
"""
_EVENTS = """
select subject_id, shard, kind, time, known_at, null::timestamp as end_time, null::timestamp as end_known_at,
       coalesce(try_cast(visit_id as bigint), text_id(visit_id)) as visit_id, null::double as value, dose
from facts f join known_subjects using (source_id) join note_kinds k
    on k.code = f.code and k.source_code = f.source_code and k.domain = f.domain
    and k.unit is not distinct from f.unit and k.route is not distinct from f.route
order by subject_id, time, note_id, start
"""
_COUNTS = "select (select count(*) from facts), (select count(distinct note_id) from stated where time is null)"


def add_to_store(database: duckdb.DuckDBPyConnection, store: Store, draft: Draft) -> dict[str, Any]:
    """Write the store anew, with one event for each note and concept in place of any earlier events from notes.

    The database has `mentions` of all the store's notes, and their `note_concepts`.
    """
    database.register("stored_codes", store.codes).register("stored_subjects", store.subjects)
    database.execute(f"{times.MACROS} {cells.MACROS} {_FACTS}")
    ordered = 0
    for index in range(store.manifest["shards"]):
        read_parquet(database, store.path / schema.SHARD_FILE.format(index=index)).create_view("shard_events")
        ordered += database.execute(_WITHOUT_ORDERED_DRUGS).fetchall()[0][0]
    [(events, undated)] = database.execute(_KINDS).sql(_COUNTS).fetchall()
    apart = draft_apart(draft)
    writer, done = StoreWriter(database, apart, people_of(store), events), 0
    for batch in database.sql(_EVENTS).to_arrow_reader(_ROWS_AT_ONCE):
        writer.add(pa.table(batch).append_column("position", pa.array(np.arange(done, done + len(batch)))))
        done += len(batch)
    kinds = database.sql("from note_kinds order by kind").to_arrow_table()
    writer.finish(Records("notes", kinds, schema.PERIODS.empty_table(), False, [], []), "notes")
    database.close()  # the merge needs its memory
    replace_note_events(store, Store(apart.result), draft)
    return {"events": events, "drugs_already_recorded": ordered, "undated_notes": undated}
