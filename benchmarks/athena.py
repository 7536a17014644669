"""Import 1 M events with a generated vocabulary as large as an Athena download, which takes 5 GB of disk.

python benchmarks/athena.py [--folder DIR]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import duckdb
from sources import omop
from timing import measure

EVENTS, CONCEPTS, ANCESTORS, RELATIONSHIPS = 1_000_000, 6_000_000, 75_000_000, 40_000_000

# Ids come in no order. The first 300,000 concepts are ICD codes, and a concept has about 12 ancestors.
VALID = "'19700101' valid_start_date, '20991231' valid_end_date, if(range % 9 = 0, 'D', null) invalid_reason"
TABLES = {
    "CONCEPT": f"""select 1 + range * 7919 % {CONCEPTS} concept_id,
        'Concept ' || md5(range::varchar) || ' 10 MG Oral Tablet [Brand] Box of ' || range % 99 concept_name,
        'Drug' domain_id, if(concept_id <= 300000, 'ICD10CM', 'RxNorm Extension') vocabulary_id,
        'Clinical Drug' concept_class_id, 'S' standard_concept,
        if(concept_id <= 300000, printf('K%02d.%d', concept_id % 100, concept_id // 100), 'OMOP' || concept_id)
        concept_code, {VALID} from range({CONCEPTS})""",
    "CONCEPT_ANCESTOR": f"""select 300001 + hash(range) % 1000000 ancestor_concept_id,
        1 + range * 7919 % {CONCEPTS} descendant_concept_id, range // {CONCEPTS} min_levels_of_separation,
        range // {CONCEPTS} max_levels_of_separation from range({ANCESTORS})""",
    "CONCEPT_RELATIONSHIP": f"""select 1 + range * 7919 % {CONCEPTS} concept_id_1,
        300001 + hash(range) % 5000000 concept_id_2,
        if(range % 7 = 0, 'Maps to', 'RxNorm has dose form') relationship_id, {VALID} from range({RELATIONSHIPS})""",
}
PLAIN = f"""select range % 5000 subject_id, printf('ICD10/K%02d%d', range % 100, range % 20011 // 100) code,
    date '2020-01-01' + (range % 999)::int as time from range({EVENTS})"""


def generate(folder):
    omop.write(folder / "omop", EVENTS)
    for name in ("plain", "athena"):
        (folder / name).mkdir()
    duckdb.sql("set enable_progress_bar = false")
    duckdb.sql(PLAIN).write_csv(str(folder / "plain/events.csv"))
    for name, query in TABLES.items():
        duckdb.sql(query).write_csv(str(folder / f"athena/{name}.csv"), sep="\t")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="where to keep the generated files for another run")
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().folder or Path(scratch)
        if not (folder / "athena").exists():
            generate(folder)
        for name in ("omop", "plain"):
            command = [sys.executable, "-m", "adverso", "ingest", folder / name, folder / "out"]
            seconds, peak = measure([*command, "--vocabulary", folder / "athena"], folder / "out")
            print(f"{name:6} {seconds:6.1f} s {peak:5.2f} GB", flush=True)


if __name__ == "__main__":
    main()
