"""The tables of `plain.py` in `source`, with a note for every second stay, and labels for the other stays."""

from pathlib import Path

import duckdb

from benchmarks.sources import plain

# A note has some 200 words, and blames a drug.
_NOTES = """
select visit_id as note_id, subject_id, visit_id, start + interval 2 day as time,
       repeat('The patient was seen on the ward. Eating and walking well, with no fever or cough. ', 12)
       || ['Rash', 'Nausea', 'Neutropenia', 'Anaphylaxis'][1 + (hash(visit_id) % 4)::int] || ' due to '
       || ['amoxicillin', 'vancomycin', 'allopurinol'][1 + visit_id % 3] || '.' as text
from visits where visit_id % 2 = 0
"""
# The label follows age.
_LABELS = """
select subject_id, "end" as prediction_time, (hash(visit_id) % 100 < (2002 - year(birth_date)) // 2)::int as label
from visits join subjects using (subject_id) where visit_id % 2 = 1
"""


def write(folder: Path, events: int) -> None:
    (folder / "source").mkdir()
    plain.write(folder / "source", events)
    with duckdb.connect() as database:
        for name in ("visits", "subjects"):
            database.read_csv(folder / "source" / f"{name}.csv").create_view(name)
        database.sql(_NOTES).write_csv(str(folder / "source" / "notes.csv"))
        database.sql(_LABELS).write_csv(str(folder / "labels.csv"))
