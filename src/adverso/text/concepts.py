"""The concepts that notes mention, as a store's own records would have them."""

from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from adverso.store import schema
from adverso.store.codes import code_name, concept_id_in
from adverso.store.database import read_parquet
from adverso.store.store import Store

# A code that the vocabulary lacks, or maps to nothing, takes the one standard concept that has just its name.
_CONCEPTS = """
create macro is_standard(code) as starts_with(code, 'SNOMED/') or starts_with(code, 'RxNorm/');
create table note_concepts as
with own as (
    select mentioned.*, min(by_code.concept_id) as source_concept_id,
           min(coalesce(by_id.code, by_code.code)) as vocabulary_code
    from mentioned left join vocabulary by_code on by_code.code = source_code
    left join vocabulary by_id on by_id.concept_id = given_id group by all
),
mapped as (
    select code as source_code, min(standard_code) as mapped_code from mappings group by all having count(*) = 1
),
standard as (
    from vocabulary where valid and is_standard(code) and concept_id is not null
),
named as (
    select lower(name) as lower_name, domain as kind, min(code) as named_code from standard
    where lower(name) in (select lower(name) from mentioned) group by all having count(*) = 1
),
chosen as (
    select system, code, kind, name, source_code, coalesce(source_concept_id, given_id) as source_concept_id,
           coalesce(mapped_code, if(given_id is not null or is_standard(source_code), vocabulary_code, null),
                    named_code, source_code) as standard_code
    from (select *, lower(name) as lower_name from own) left join mapped using (source_code)
    left join named using (lower_name, kind)
)
select chosen.*, min(concept_id) as concept_id from chosen left join standard on standard.code = standard_code
group by all
"""


def make_note_concepts(database: duckdb.DuckDBPyConnection, mentions: Path, store: Store | None) -> None:
    """Make the view `mentions`, and `note_concepts`, with a row for each system, code and kind among them.

    It has the `name`, the `source_code` and `standard_code` as a store spells them, and their OMOP ids
    `source_concept_id` and `concept_id`, where the store's vocabulary gives those.
    """
    read_parquet(database, mentions).create_view("mentions")
    mentioned = database.sql("select system, code, kind, min(name) as name from mentions group by all").to_arrow_table()
    written = pc.binary_join_element_wise(mentioned["system"], mentioned["code"], "/").to_pylist()
    codes = list(map(code_name, written))
    mentioned = mentioned.append_column("source_code", pa.array(codes, pa.string()))
    database.register("mentioned", mentioned.append_column("given_id", pa.array(map(concept_id_in, codes), pa.int64())))
    if store:
        read_parquet(database, store.path / schema.CONCEPTS_FILE).create_view("vocabulary")
    else:
        database.register("vocabulary", schema.CONCEPTS.empty_table())
    database.register("mappings", store.mappings if store else schema.MAPPINGS.empty_table()).execute(_CONCEPTS)
