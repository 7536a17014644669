"""MIMIC's people and stays, from patients, admissions and edstays."""

import pyarrow as pa

from adverso.errors import AdversoError
from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.mimic import spelling
from adverso.sources.mimic.template import sql

# MIMIC-III makes everyone over 89 exactly 300 at their first admission, and documents their true median age.
MEDIAN_HIDDEN_AGE = 91.4
_SHIFT_DAYS = round((300 - MEDIAN_HIDDEN_AGE) * 365.25)

_STAYS = """
select {subject_id:id} as subject, %s as id, {admittime|intime:time} as start, {deathtime:time} as death,
       {race|ethnicity} as race
from batch
"""
_PATIENTS = f"""
select {{subject_id:id}} as source_id, {{gender}} as gender, {{dob:time}} as dob, {{dod:time}} as dod,
       try_cast({{anchor_year:number}} - {{anchor_age:number}} as int) as year, position,
       case when source_id is null then if(gender is null, '{ledger.EMPTY}', '{ledger.NO_PERSON}')
            when is_rounded(source_id) then '{ledger.ROUNDED_ID}'
            when try_cast(source_id as bigint) is null and gender is null then 'row of totals'
            when lower(source_id) = 'subject_id' then 'header repeated' end as problem
from batch
"""
_BAD_DATES = "select min(position) + 1 from batch where is_unreadable(dob) or is_unreadable(dod)"
_CLASH = "select min(position) + 1, max(position) + 1 from patients group by source_id having count(*) > 1 order by 1"
_PEOPLE = f"""
with admitted as (
    select subject as source_id, min(start) filter (not is_unreadable(start)) as first_stay,
           min(death) filter (not is_unreadable(death)) as death,
           arg_min(race, (start, id)) filter (not regexp_matches(race, '{spelling.NO_RACE}')) as race
    from mimic_stays group by subject
)
select source_id, race, null::varchar as ethnicity, map {spelling.SEXES}[lower(gender)] as sex,
       coalesce(year(coalesce(first_stay, '2120-01-01')) - year(dob) > 200, false) as hidden,
       case when hidden then dob::date + {_SHIFT_DAYS} when dob is not null then dob::date
            when year between 1000 and 2999 then make_date(year, 1, 1) end as birth,
       coalesce(death, dod) as death_time
from patients left join admitted using (source_id)
"""


def read_people(patients: Cells, admissions: Cells | None, edstays: Cells | None) -> pa.Table:
    """The people as the writer takes them, and whose age is `hidden`. The database gains `stays`."""
    database, table = patients.database, patients.table
    database.execute(
        "create table mimic_stays (subject varchar, id varchar, start timestamp, death timestamp, race varchar)"
    )
    for cells, stay in ((admissions, "{hadm_id:id}"), (edstays, "{stay_id:id}")):
        for stays in cells.each(sql(cells, _STAYS % stay), again=True) if cells else ():
            database.register("new_stays", stays).execute("insert into mimic_stays from new_stays")
    rows = patients.collect(sql(patients, _PATIENTS))
    if not len(rows):
        raise AdversoError(f"{table.path}: the table has no rows. Export it again.")
    if unreadable := database.register("batch", rows).sql(_BAD_DATES).fetchall()[0][0]:
        raise AdversoError(
            f"{table.path}: row {unreadable:,} under the header has a dob or dod that can't be read. "
            "Write dates like 2150-03-31."
        )
    table.account.require_readable()
    database.execute(
        "create table patients as select * exclude (position), min(position) as position from batch group by all"
    )
    if clash := database.sql(_CLASH).limit(1).fetchall():
        raise AdversoError(
            f"{table.path}: rows {clash[0][0]:,} and {clash[0][1]:,} under the header have the same subject_id and "
            "differ in age, sex or death. Keep one row for each patient."
        )
    people = database.sql(_PEOPLE).to_arrow_table()
    table.account.withdraw(ledger.REPEAT, len(rows) - len(people))
    return people
