"""A MEDS dataset with the codes and proportions of the converters for MIMIC-IV."""

from pathlib import Path

import duckdb

_EVENTS_A_PATIENT, _EVENTS_A_STAY, _PATIENTS_A_SHARD = 1000, 333, 1000

_SHARD = f"""
with numbered as (
    select i // {_EVENTS_A_PATIENT} as patient, i % {_EVENTS_A_PATIENT} as place, hash(i) as chance,
           (place - 2) // {_EVENTS_A_STAY} as stay, (place - 2) % {_EVENTS_A_STAY} as step,
           ((chance >> 8) % 1000 / 1000) ** 3 as skewed, chance % 100 as share
    from range($first, $last) t(i)
)
select 10000000 + patient as subject_id,
       case when place = 1 then make_date(2060 + patient % 60, 1, 1)::timestamp when place > 1
            then timestamp '2150-01-01 08:07:00' + to_days((patient % 900 + stay * 90)::int) + to_minutes(step * 20)
       end as time,
       case when place = 0 then 'GENDER//' || ['F', 'M'][patient % 2 + 1] when place = 1 then 'MEDS_BIRTH'
            when step = 0 then 'HOSPITAL_ADMISSION//URGENT//EMERGENCY ROOM'
            when step = 320 then 'HOSPITAL_DISCHARGE//HOME'
            when step > 320 then 'DIAGNOSIS//ICD//10//K' || (100 + skewed * 899)::int
            when share < 80 then 'LAB//' || (50800 + skewed * 1500)::int || if(share < 50, '//mg/dL', '//UNK')
            else 'MEDICATION//Drug ' || (skewed * 800)::int || if(share < 98, '//Administered', '//Not Given')
       end as code,
       if(code like '%mg/dL', (chance >> 20) % 2000 / 10, null)::float as numeric_value,
       case when code like 'LAB%UNK' then ['Normal', 'Yes', 'No', 'Warm', '<0.01'][((chance >> 20) % 5)::int + 1]
            else numeric_value::varchar end as text_value,
       if(place > 1, 20000000 + patient * 3 + stay, null) as hadm_id
from numbered
"""


def write(folder: Path, events: int) -> None:
    (folder / "data" / "train").mkdir(parents=True)
    (folder / "metadata").mkdir()
    size = _EVENTS_A_PATIENT * _PATIENTS_A_SHARD
    with duckdb.connect() as database:
        for shard, first in enumerate(range(0, events, size)):
            rows = database.sql(_SHARD.replace("$first", str(first)).replace("$last", str(min(first + size, events))))
            rows.write_parquet(str(folder / "data" / "train" / f"{shard}.parquet"))
        database.sql(
            """select 'LAB//' || i || '//mg/dL' as code, 'Lab ' || i as description,
                      ['LOINC/' || i || '-0'] as parent_codes from range(50800, 51300) t(i)"""
        ).write_parquet(str(folder / "metadata" / "codes.parquet"))
