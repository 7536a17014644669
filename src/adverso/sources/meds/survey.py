"""A first pass over a MEDS dataset, for what is spread over several rows: its people, their stays and its codes."""

from dataclasses import dataclass

import pyarrow as pa

from adverso.sources.cells import Cells
from adverso.sources.meds import codes
from adverso.sources.mimic import spelling

SUBJECT_COLUMNS = ("subject_id", "patient_id")  # the second until MEDS 0.3.2
VISIT_COLUMNS = ("visit_id", "hadm_id", "visit_occurrence_id", "encounter_id")
LONGEST_RESULT = 500  # a longer text is a note

_ROWS = """
create or replace temp table surveyed as
select position, {subject} as subject, {time} as time, {code} as original, {visit} as visit, {race} as race,
       length({text}) as length
from batch
"""
_NEW_CODES = "select distinct original from surveyed anti join meds_codes using (original) where original is not null"
_GATHER = """
insert into marked
select position, subject, time, original, visit, race, code, role
from surveyed join meds_codes using (original)
where subject is not null and (role is not null or time is null);
insert into firsts
select subject, min(time) filter (not coalesce(role in {person_roles} or is_unreadable(time), false)),
       max(length)
from surveyed left join meds_codes using (original) where subject is not null group by subject
"""
_TABLES = """
create table marked (position bigint, subject varchar, time timestamp, original varchar, visit varchar, race varchar,
                     code varchar, role varchar);
create table firsts (subject varchar, time timestamp, longest bigint);
create table meds_codes as from no_meanings
"""

# A trait is the rest of its code or, for a code such as Race/5, its description. Race may be a column of admissions.
_PEOPLE = """
with facts as (
    select subject, role, race, position, if(is_unreadable(time), null, time) as time,
           if(regexp_full_match(marked.code, '\\d+'), coalesce(description, marked.code), marked.code) as word
    from marked left join described on described.code = original
)
select subject as source_id, (min(time) filter (role = 'birth'))::date as birth,
       min(time) filter (role = 'death' and not is_placeholder(time)) as death_time,
       arg_min(map {sexes}[lower(word)], position) filter (role = 'sex') as sex,
       coalesce(arg_min(word, position) filter (role = 'race' and word <> 'UNK'),
                arg_min(race, (time, position)) filter (not regexp_matches(race, '{no_race}'))) as race,
       arg_min(word, position) filter (role = 'ethnicity' and word <> 'UNK') as ethnicity
from (select distinct subject from firsts where not is_rounded(subject)) left join facts using (subject)
group by subject
"""

# A stay ends at the discharge with its visit id that follows it, or comes last. Without ids the discharge must come
# before the next admission; at the same moment, a discharge closes the earlier stay. A static fact is dated at the
# subject's first event, so that models see it.
_PATCHES = """
create table patches as
with marks as (
    select position, subject, time, visit, split_part(role, ' ', 1) as side, split_part(role, ' ', 2) as stay
    from marked where time is not null and not is_unreadable(time)
),
opens as (
    select *, lead(time) over (partition by subject, stay, visit order by time, position) as next,
              lag(time) over (partition by subject, stay, visit order by time, position) as previous
    from marks where side = 'open'
),
ends as (
    select o.position, o.stay, coalesce(
        min(c.time) filter (c.time > o.time and c.time <= coalesce(next, never())),
        min(o.time) filter (c.time = o.time and previous is null or c.visit = o.visit and next is null)
    ) as end_time
    from opens o left join marks c
    on c.side = 'close' and c.subject = o.subject and c.stay = o.stay and coalesce(c.visit = o.visit, true)
    group by all
)
select position, null::timestamp as time, end_time, stay from ends
union all
select position, first, null, null
from marked join (select subject, min(time) as first from firsts group by all) using (subject)
where time is null and role is null and first is not null
"""


_COUNTS = f"""
select count(time), count(*) filter (stay = 'hospital' and end_time is null),
       (select count(*) > 0 from meds_codes where domain = 'visit'),
       (select coalesce(max(longest), 0) > {LONGEST_RESULT} from firsts)
from patches
"""


@dataclass(frozen=True)
class Survey:
    people: pa.Table
    dated_statics: int
    open_stays: int
    has_visits: bool
    has_notes: bool


def survey(cells: Cells, subject: str, code: str) -> Survey:
    """The database needs `described` (code, description).

    It gains the `meds_codes` of the codes, and `patches`: the time or the end that the row at a position is given.
    """
    database = cells.database
    rows = _ROWS.format(
        subject=subject,
        time=cells.time("time"),
        code=code,
        visit=cells.id(first_of(cells, VISIT_COLUMNS)),
        race=f"{cells.raw('race')}::varchar",
        text=f"{cells.raw('text_value')}::varchar",
    )
    database.register("no_meanings", codes.meanings([])).execute(_TABLES)
    for batch in cells.table.batches(cells.used, again=True):
        cells.over(batch, rows)
        new = codes.meanings(database.sql(_NEW_CODES).to_arrow_table()["original"].to_pylist())
        database.register("new_meanings", new).execute("insert into meds_codes from new_meanings")
        database.execute(_GATHER.format(person_roles=codes.PERSON_ROLES))
    people = database.sql(_PEOPLE.format(sexes=spelling.SEXES, no_race=spelling.NO_RACE)).to_arrow_table()
    return Survey(people, *database.execute(_PATCHES).sql(_COUNTS).fetchall()[0])


def first_of(cells: Cells, columns: tuple[str, ...]) -> str:
    return next((column for column in columns if column in cells.table.columns), columns[0])
