"""OMOP's person, death, observation_period and cohort tables."""

import duckdb
import pyarrow as pa

from adverso.errors import AdversoError
from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.omop.concepts import SEXES
from adverso.sources.tables import Table
from adverso.store import schema
from adverso.store.earlier_people import has_earlier_people

_BAD_COHORT = "unreadable cohort id"
_SEX_WORDS = {"m": "male", "male": "male", "f": "female", "female": "female"}

# The year is the required field, so a birth_datetime in another year is a placeholder.
_PEOPLE = f"""
with traits as (from vocabulary where concept_id in (select unnest([race_id, ethnicity_id]) from persons))
select source_id, death_time,
       case when (year is null or day is null and year(born) = year) and not is_unreadable(born) then born::date
            when year between 1000 and 2999 then coalesce(try(make_date(year, month, day)),
                                                          try(make_date(year, month, 1)), make_date(year, 1, 1))
       end as birth,
       coalesce(map {SEXES}[sex_id], map {_SEX_WORDS}[lower(sex_text)]) as sex,
       coalesce(race.name, race_text, 'OMOP/' || race_id) as race,
       coalesce(ethnicity.name, ethnicity_text, 'OMOP/' || ethnicity_id) as ethnicity
from persons
left join (select source_id, min(time) as death_time from deaths group by all) using (source_id)
left join traits race on race.concept_id = race_id
left join traits ethnicity on ethnicity.concept_id = ethnicity_id
"""


def read_people(database: duckdb.DuckDBPyConnection, person: Table, death: Table | None) -> pa.Table:
    """The people as the writer takes them. Needs the view `vocabulary`."""
    database.register("persons", _persons(Cells(database, person)))
    if has_earlier_people(database):  # so that their deaths are read
        query = (
            "from persons union all by name select source_id from earlier_people anti join persons using (source_id)"
        )
        database.register("persons", database.sql(query).to_arrow_table())
    no_deaths = pa.schema([("source_id", pa.string()), ("time", schema.TIME)]).empty_table()
    database.register("deaths", _deaths(Cells(database, death)) if death else no_deaths)
    return database.sql(_PEOPLE).to_arrow_table()


def read_periods(database: duckdb.DuckDBPyConnection, table: Table | None) -> pa.Table:
    if table is None:
        return schema.PERIODS.empty_table()
    return _spans(Cells(database, table), "person_id", "observation_period", "0").select(schema.PERIODS.names)


def read_cohorts(database: duckdb.DuckDBPyConnection, table: Table | None) -> pa.Table:
    if table is None:
        return schema.COHORTS.empty_table()
    cells = Cells(database, table)
    table.account.remedies[_BAD_COHORT] = "Write each cohort_definition_id as a whole number."
    return _spans(cells, "subject_id", "cohort", cells.integer("cohort_definition_id")).select(schema.COHORTS.names)


def _spans(cells: Cells, subject: str, stem: str, cohort_id: str) -> pa.Table:
    spans = cells.collect(
        f"""select cohort_id, subject_id, time::date as start_date, given_end::date as end_date, position,
            case {_row_problems("subject_id")} when is_unreadable(given_end) then '{ledger.BAD_END}'
                 when cohort_id is null then '{_BAD_COHORT}'
                 when given_end::date < time::date then 'ends before it starts' end as problem
        from (select {cells.id(subject)} as source_id, {cells.time(f"{stem}_start_date")} as time,
                     {cells.time(f"{stem}_end_date")} as given_end, {cohort_id} as cohort_id, position from batch)
        left join known_subjects using (source_id)"""
    )
    cells.table.account.require_readable()
    return spans


def _row_problems(match: str) -> str:
    """Branches of a `case` for a row with a `source_id` and a `time`, whose `match` is null for an unknown person."""
    return f"""when source_id is null then if(time is null, '{ledger.EMPTY}', '{ledger.NO_PERSON}')
        when {match} is null then if(is_rounded(source_id), '{ledger.ROUNDED_ID}', '{ledger.UNKNOWN_PERSON}')
        when time is null then '{ledger.NO_TIME}' when is_unreadable(time) then '{ledger.BAD_TIME}'"""


def _persons(cells: Cells) -> pa.Table:
    traits = ", ".join(
        f"nullif({cells.integer(f'{column}_concept_id')}, 0) as {name}_id, "
        f"{cells.text(f'{column}_source_value')} as {name}_text"
        for name, column in (("sex", "gender"), ("race", "race"), ("ethnicity", "ethnicity"))
    )
    birth = ", ".join(
        f'coalesce({cells.integer(column)}, try_cast({cells.raw(column)} as int)) as "{column.split("_")[0]}"'
        for column in ("year_of_birth", "month_of_birth", "day_of_birth")
    )
    rows = cells.collect(
        f"""select {cells.id("person_id")} as source_id, {traits}, {birth}, {cells.time("birth_datetime")} as born,
            case when source_id is null then if({cells.is_empty_row()}, '{ledger.EMPTY}', '{ledger.NO_PERSON}')
                 when is_rounded(source_id) then '{ledger.ROUNDED_ID}'
                 when lower(source_id) in ('total', 'totals', 'grand total', 'sum') then 'row of totals'
                 when lower(source_id) = 'person_id' then 'header repeated' end as problem, position from batch"""
    )
    table = cells.table
    table.account.require_readable()
    persons = (
        cells.database.register("batch", rows)
        .sql("select * exclude (position), min(position) as position from batch group by all")
        .to_arrow_table()
    )
    table.account.withdraw(ledger.REPEAT, len(rows) - len(persons))
    if not len(persons) and not has_earlier_people(cells.database):
        raise AdversoError(f"{table.path}: the table has no rows. Export it again.")
    if (
        clash := cells.database.register("batch", persons)
        .sql("select min(position) + 1, max(position) + 1 from batch group by source_id having count(*) > 1 order by 1")
        .limit(1)
        .fetchall()
    ):
        raise AdversoError(
            f"{table.path}: rows {clash[0][0]:,} and {clash[0][1]:,} under the header have the same person_id "
            "and differ in birth, sex, race or ethnicity. Keep one row for each person."
        )
    return persons


def _deaths(cells: Cells) -> pa.Table:
    deaths = cells.collect(
        f"""select source_id, time, position, case {_row_problems("person")}
                when is_placeholder(time) then 'placeholder date' end as problem
        from (select *, agreed_time(day, if(is_unreadable(moment) and day is not null, null, moment)) as time
              from (select {cells.id("person_id")} as source_id, {cells.time("death_date")} as day,
                           {cells.time("death_datetime")} as moment, position from batch))
        left join (select source_id, true as person from persons) using (source_id)"""
    )
    cells.table.account.require_readable()
    cells.table.account.withdraw("another death of the same person", len(deaths) - len(deaths["source_id"].unique()))
    return deaths
