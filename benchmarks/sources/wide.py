"""One wide CSV table and its mapping: a row for each hour of a stay, with most cells empty."""

from pathlib import Path

import duckdb

_COLUMNS, _FILLED_PERCENT, _ROWS_A_PATIENT = 40, 25, 40

_MAPPING = """\
tables:
  hours:
    subject_id: patient
    time: {{offset: hour, unit: hours}}
    columns:
      age: age
      gender: sex
      ward: category
      {labs}: {{unit: mg/dL}}
"""


def write(folder: Path, events: int) -> None:
    rows = events // (_COLUMNS * _FILLED_PERCENT // 100 + 1)
    labs = {
        f"lab_{n}": f"case when hash(i * 97 + {n}) % 100 < {_FILLED_PERCENT} then hash(i * 89 + {n}) % 2000 / 10 end"
        for n in range(_COLUMNS)
    }
    query = f"""select 'P' || i // {_ROWS_A_PATIENT} as patient, i % {_ROWS_A_PATIENT} as hour,
        18 + hash(patient) % 70 as age, if(age % 2, 'F', 'M') as gender, 'ward ' || hash(i // 10) % 12 as ward,
        {", ".join(f"{cell} as {name}" for name, cell in labs.items())} from range({rows}) t(i)"""
    with duckdb.connect() as database:
        database.sql(query).write_csv(str(folder / "hours.csv"))
    (folder / "mapping.yaml").write_text(_MAPPING.format(labs=", ".join(labs)), encoding="utf-8")
