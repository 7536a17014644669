"""A vocabulary in the proportions of an Athena download, which has 6 M concepts."""

from pathlib import Path

import duckdb

# Ids come in no order. The first twentieth of the concepts are ICD codes, and a concept has about 12 ancestors.
_VALID = "'19700101' valid_start_date, '20991231' valid_end_date, if(range % 9 = 0, 'D', null) invalid_reason"
_TABLES = {
    "CONCEPT": """select 1 + range * 7919 % {concepts} concept_id,
        'Concept ' || md5(range::varchar) || ' 10 MG Oral Tablet [Brand] Box of ' || range % 99 concept_name,
        'Drug' domain_id, if(concept_id <= {icd}, 'ICD10CM', 'RxNorm Extension') vocabulary_id,
        'Clinical Drug' concept_class_id, 'S' standard_concept,
        if(concept_id <= {icd}, printf('K%02d.%d', concept_id % 100, concept_id // 100), 'OMOP' || concept_id)
        concept_code, {valid} from range({concepts})""",
    "CONCEPT_ANCESTOR": """select {icd} + 1 + hash(range) % ({concepts} // 6) ancestor_concept_id,
        1 + range * 7919 % {concepts} descendant_concept_id, range // {concepts} min_levels_of_separation,
        range // {concepts} max_levels_of_separation from range({concepts} * 25 // 2)""",
    "CONCEPT_RELATIONSHIP": """select 1 + range * 7919 % {concepts} concept_id_1,
        {icd} + 1 + hash(range) % ({concepts} * 5 // 6) concept_id_2,
        if(range % 7 = 0, 'Maps to', 'RxNorm has dose form') relationship_id, {valid}
        from range({concepts} * 20 // 3)""",
}


def write(folder: Path, concepts: int) -> None:
    with duckdb.connect() as database:
        database.execute("set enable_progress_bar = false")
        for name, query in _TABLES.items():
            rows = database.sql(query.format(concepts=concepts, icd=concepts // 20, valid=_VALID))
            rows.write_csv(str(folder / f"{name}.csv"), sep="\t")
