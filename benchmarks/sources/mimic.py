"""MIMIC-IV's largest tables as gzipped CSV, in roughly their real proportions."""

from pathlib import Path

import duckdb

_EVENTS_A_PATIENT, _STAYS_A_PATIENT = 2000, 3

# Row i of a table belongs to a stay and has a time within it.
_ROWS = f"""
select *, 10000000 + stay // {_STAYS_A_PATIENT} as subject_id, 20000000 + stay as hadm_id,
       timestamp '2150-01-01 08:07:00'
           + to_days((stay // {_STAYS_A_PATIENT} % 900 + stay % {_STAYS_A_PATIENT} * 90)::int) as admittime,
       admittime + to_minutes((chance % 7000)::int) as time, time + to_minutes(((chance >> 16) % 90)::int) as storetime
from (select i, i * {{stays}} // {{rows}} as stay, hash(i) as chance, ((chance >> 24) % 1000 / 1000) ** 3 as skewed,
             (chance >> 36) % 100 as share, (chance >> 44) % 2000 / 10 as number from range({{rows}}) t(i))
"""
_IDS = "subject_id, hadm_id"
_RESULT = """if(share < {0}, number::varchar, ['Normal', 'Yes', 'No', '>60', '___'][(share % 5)::int + 1]) as value,
    if(share < {0}, number, null) as valuenum, if(share < {0}, 'mg/dL', null) as valueuom"""

# Each table's share of the events, and its columns.
_TABLES = {
    "icu/chartevents": (
        0.6,
        f"""{_IDS}, 30000000 + stay as stay_id, 29441 as caregiver_id, time as charttime, storetime,
        (220000 + skewed * 2000)::int as itemid, {_RESULT.format(40)}, 0 as warning""",
    ),
    "hosp/labevents": (
        0.26,
        f"""i as labevent_id, {_IDS}, i // 12 as specimen_id, (50800 + skewed * 900)::int as itemid, time as charttime,
        storetime, {_RESULT.format(88)}, 'ROUTINE' as priority, if(share > 95, 'NEG.', null) as comments""",
    ),
    "hosp/emar": (
        0.08,
        f"""{_IDS}, subject_id || '-' || i as emar_id, time as charttime, 'Drug ' || (skewed * 800)::int as medication,
        if(share < 88, 'Administered', 'Not Given') as event_txt, storetime""",
    ),
    "hosp/prescriptions": (
        0.045,
        f"""{_IDS}, i as pharmacy_id, time as starttime, time + interval 2 day as stoptime, 'MAIN' as drug_type,
        'Drug ' || (skewed * 800)::int as drug, '00904' || (100000 + skewed * 800)::int as ndc, number as dose_val_rx,
        'mg' as dose_unit_rx, if(share < 50, 'PO', 'IV') as route""",
    ),
    "hosp/diagnoses_icd": (
        0.015,
        f"{_IDS}, i % 40 as seq_num, 'K' || (100 + skewed * 899)::int as icd_code, 10 as icd_version",
    ),
}


def write(folder: Path, events: int) -> None:
    patients = max(events // _EVENTS_A_PATIENT, 1)
    stays = patients * _STAYS_A_PATIENT
    queries = {
        name: f"select {columns} from ({_ROWS.format(stays=stays, rows=max(round(share * events), 1))})"
        for name, (share, columns) in _TABLES.items()
    }
    queries |= {
        "hosp/admissions": f"""select {_IDS}, admittime, admittime + interval 5 day as dischtime, 'WHITE' as race,
            'URGENT' as admission_type from ({_ROWS.format(stays=stays, rows=stays)})""",
        "hosp/patients": f"""select 10000000 + i as subject_id, ['F', 'M'][i % 2 + 1] as gender,
            18 + i % 70 as anchor_age, 2150 as anchor_year, null as dod from range({patients}) t(i)""",
        "hosp/d_labitems": "select i as itemid, 'Lab ' || i as label, 'Blood' as fluid from range(50800, 52400) t(i)",
        "icu/d_items": "select i as itemid, 'Item ' || i as label from range(220000, 224000) t(i)",
    }
    with duckdb.connect() as database:
        for name, query in queries.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            database.sql(query).write_csv(str(folder / f"{name}.csv.gz"), compression="gzip")
