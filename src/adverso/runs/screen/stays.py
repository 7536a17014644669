"""Evidence gathered by stay, the stays in order, and their totals."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from adverso.runs.screen.evidence import EACH_FURTHER, EVIDENCE, KINDS, SCREENED, Found
from adverso.sources import cells
from adverso.store import times
from adverso.store.database import connect
from adverso.store.store import Store

_MEMORY = "400MB"  # past this, tables and sorts go on to disk
_ROWS_A_BUCKET, _ROWS_AT_ONCE = 100_000, 50_000
_SENTENCES_A_STAY = 5
_COMMONEST = 20
_NUMBERED_VISITS = ("omop", "mimic")  # formats whose visit ids are always whole numbers

# A stay is a visit; without one, a note; and for a code without one, the patient's day. A store keeps only a number for
# an event's visit, which is a hash where the id is text. A note of that visit gives the id back.
_BUCKETS = """
create macro stay_of(subject, visit, note, day) as json_array(subject, case
    when visit is null then coalesce('note ' || note, 'day ' || day::date)
    when getvariable('in_store') then 'visit ' || coalesce(try_cast(visit as bigint), text_id(visit))
    else 'visit ' || visit end)::text;
create table pieces as
select stay_of(subject_id, visit_id, note_id, time) as stay, hash(stay) % getvariable('buckets') as bucket, *
from evidence order by bucket;
drop table evidence;
create table parts as
select *, hash(stay) % getvariable('buckets') as bucket from (
    select stay_of(subject_id, visit_id, note_id, start) as stay, * from screened
    union all select stay, subject_id, visit_id, note_id, time, null from pieces
    where note_id is null and visit_id is null
) order by bucket;
drop table screened
"""
# Groups that hold text can't go on to disk, so these two take one bucket of stays at a time.
_STAYS = """
select stay, $bucket as bucket, any_value(subject_id) as subject_id, coalesce(any_value(subject_id), stay) as patient,
       bool_or(visit_id is not null) as is_visit,
       coalesce(min(visit_id) filter (note_id is not null), min(visit_id) filter (
           getvariable('numbered') or abs(try_cast(visit_id as hugeint)) < 1e13)) as visit_id,
       if(is_visit, null, min(note_id)) as note_id,
       coalesce(min(start) filter (note_id is null), min(start)) as start,
       if(bool_or(note_id is null), max("end") filter (note_id is null), if(is_visit, max("end"), null)) as "end"
from parts where bucket = $bucket group by stay
"""
_LISTED = f"""
with own as (
    from pieces where bucket = $bucket
), findings as (
    select stay, max(points) as points from own group by stay, code
), scores as (
    select stay, round(sum(points * {EACH_FURTHER} ** (place - 1)), 3) as points
    from (select *, row_number() over (partition by stay order by points desc) as place from findings) group by stay
), ordered as (
    select *, row_number() over (order by points desc, time, note_id, start, code, drug_start, kind) as place,
           case when historical then ' (history)' when assertion = 'possible' then ' (possible)' else '' end as doubt
    from own
), quoted as (
    select stay, array_to_string(list(sentence order by place)[:{_SENTENCES_A_STAY}], chr(10)) as sentences
    from (select stay, sentence, min(place) as place from ordered where sentence is not null group by all) group by stay
), shown as (
    select stay, arg_min(kind, place) as strongest,
           string_agg(name || doubt, '; ' order by place) filter (note_id is not null and first_of_name) as reactions,
           string_agg(drug, '; ' order by place) filter (first_of_drug) as suspected_drugs,
           string_agg(if(name = code, code, code || ' ' || name), '; ' order by place)
               filter (note_id is null and first_of_name) as codes
    from (select *, place = min(place) over (partition by stay, code, note_id is null) as first_of_name,
                 place = min(place) over (partition by stay, drug) as first_of_drug from ordered)
    group by stay
)
from scores join (from stays where bucket = $bucket) using (stay) join shown using (stay) left join quoted using (stay)
"""
_RANKED = """
drop table parts;
create table ranked as select row_number() over (order by points desc, stay) as rank, * from listed;
drop table listed
"""
_LIST = """
select rank, points, subject_id, visit_id, note_id, start, "end", strongest,
       reactions, suspected_drugs, codes, sentences
from ranked order by rank
"""
_UNLISTED = 'select subject_id, visit_id, note_id, start, "end" from stays anti join ranked using (stay) order by stay'
_EVIDENCE = """
select r.rank, p.* exclude (stay, bucket) replace (r.visit_id as visit_id) from pieces p join ranked r using (stay)
order by r.rank, p.points desc, p.time, p.note_id, p.start, p.code, p.drug_start, p.kind
"""
_TOTALS = """
select count(*) as stays, count(distinct patient) as patients, count(rank) as listed,
       count(distinct patient) filter (rank is not null) as listed_patients,
       count(rank) filter (is_visit and visit_id is null) as without_visit_id
from stays left join (select stay, rank from ranked) using (stay)
"""
_COUNTS = "count(distinct stay) as stays, count(distinct patient) as patients"
_COMMONEST_OF = {
    "pairs": ("drug, name", "kind = 'pair'"),
    "drugs": ("drug", "kind = 'pair'"),
    "reactions": ("name", "note_id is not null"),
    "codes": ("code, name", "note_id is null"),
}


class Ranking:
    """`add` all that was found, `finish`, and then read the tables. What memory can't hold goes under `spill`."""

    def __init__(self, store: Store | None, spill: Path) -> None:
        self._database, self._rows = connect(spill), 0
        numbered = bool(store and store.manifest["format"] in _NUMBERED_VISITS)
        self._database.execute(f"set memory_limit = '{_MEMORY}'; set threads = 2; {times.MACROS} {cells.MACROS}")
        self._database.execute(f"set variable in_store = {store is not None}; set variable numbered = {numbered}")
        for name, schema in zip(Found._fields, (EVIDENCE, SCREENED), strict=True):
            self._database.register("found", schema.empty_table()).execute(f"create table {name} as from found")

    def close(self) -> None:
        self._database.close()

    def add(self, found: Found) -> None:
        for name, table in found._asdict().items():
            self._database.register("found", table).execute(f"insert into {name} from found")
            self._rows += len(table)

    def finish(self) -> dict[str, Any]:
        """Returns the totals."""
        buckets = 1 + self._rows // _ROWS_A_BUCKET
        self._database.execute(f"set variable buckets = {buckets}; {_BUCKETS}")
        for name, query in (("stays", _STAYS), ("listed", _LISTED)):
            for bucket in range(buckets):
                into = f"insert into {name}" if bucket else f"create table {name} as"
                self._database.execute(f"{into} {query}", {"bucket": bucket})
        self._database.execute(_RANKED)

        def rows(query: str) -> list[dict[str, Any]]:
            return self._database.sql(query).to_arrow_table().to_pylist()

        counts = {line.pop("strongest"): line for line in rows(f"select strongest, {_COUNTS} from ranked group by all")}
        return rows(_TOTALS)[0] | {
            "by_strongest": {kind: counts.get(kind, {"stays": 0, "patients": 0}) for kind in KINDS},
            "commonest": {
                name: rows(
                    f"""select {columns}, {_COUNTS} from pieces join (select stay, patient from stays) using (stay)
                    where {where} group by all order by stays desc, {columns} limit {_COMMONEST}"""
                )
                for name, (columns, where) in _COMMONEST_OF.items()
            },
        }

    def stays(self) -> Iterator[pa.Table]:
        return self._in_parts(_LIST)

    def evidence(self) -> Iterator[pa.Table]:
        """With the `rank` of its stay."""
        return self._in_parts(_EVIDENCE)

    def unlisted(self) -> Iterator[pa.Table]:
        """The stays with no evidence."""
        return self._in_parts(_UNLISTED)

    def _in_parts(self, query: str) -> Iterator[pa.Table]:
        reader = self._database.sql(query).to_arrow_reader(_ROWS_AT_ONCE)
        yield reader.schema.empty_table()
        yield from map(pa.table, reader)
