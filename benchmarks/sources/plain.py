"""Plain tables as CSV: labs and drugs with times, and diagnoses that have only a visit."""

from pathlib import Path

import duckdb

_EVENTS_A_PATIENT, _VISITS_A_PATIENT = 200, 4

_VISITS = f"""
select i as visit_id, 100000 + i // {_VISITS_A_PATIENT} as subject_id,
       timestamp '2018-01-01 08:07:00'
           + to_days((i // {_VISITS_A_PATIENT} % 900 + i % {_VISITS_A_PATIENT} * 200)::int) as start,
       start + interval 6 day as "end"
from range({{visits}}) t(i)
"""
_SUBJECTS = """
select 100000 + i as subject_id, date '1935-01-01' + (hash(i) % 24000)::int as birth_date, if(i % 2, 'F', 'M') as sex
from range({patients}) t(i)
"""
_EVENTS = """
select subject_id,
       case when share < 70 then 'LOINC/' || (1000 + skewed * 600)::int || '-7'
            when share < 90 then 'RxNorm/' || (10000 + skewed * 1500)::int
            else 'ICD10/K' || (100 + skewed * 899)::int end as code,
       case when share < 90 then start + to_minutes((chance % 8000)::int) end as time,
       case when share < 67 then ((chance >> 44) % 2000 / 10)::varchar
            when share < 70 then ['>60', 'positive', '<0.1'][share::int - 66] end as value,
       case when share < 70 then 'mg/dL' end as unit,
       case when share between 70 and 89 then time + interval 2 day end as end_time, visit_id
from (select i * {visits} // {events} as visit_id, hash(i) as chance, ((chance >> 24) % 1000 / 1000) ** 3 as skewed,
             (chance >> 36) % 100 as share from range({events}) t(i))
join visits using (visit_id)
"""


def write(folder: Path, events: int) -> None:
    patients = max(events // _EVENTS_A_PATIENT, 1)
    sizes = {"patients": patients, "visits": patients * _VISITS_A_PATIENT, "events": events}
    with duckdb.connect() as database:
        database.execute(f"create table visits as {_VISITS.format(**sizes)}")
        for name, query in {"subjects": _SUBJECTS, "visits": "from visits", "events": _EVENTS}.items():
            database.sql(query.format(**sizes)).write_csv(str(folder / f"{name}.csv"))
