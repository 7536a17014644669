"""The concepts that notes mention, as a store's own records would have them."""

from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from adverso.store import schema
from adverso.store.codes import code_name, concept_id_in
from adverso.store.database import read_parquet
from adverso.store.store import Store

# A code that is neither mapped, standard nor in use takes the one concept that has just its name: of those in use,
# else of the standard ones.
_CONCEPTS = """
create macro is_standard(code) as starts_with(code, 'SNOMED/') or starts_with(code, 'RxNorm/');
create table note_concepts as
with own as (
    select mentioned.*, lower(mentioned.name) as lower_name, min(by_code.concept_id) as source_concept_id,
           min(coalesce(by_id.code, by_code.code)) as vocabulary_code
    from mentioned left join vocabulary by_code on by_code.code = source_code
    left join vocabulary by_id on by_id.concept_id = given_id group by all
),
mapped as (
    select code as source_code, min(standard_code) as mapped_code from mappings group by all having count(*) = 1
),
namesakes as (
    select lower(name) as lower_name, domain as kind, code in (from used) as in_use, min(code) as named_code,
           count(distinct code) as choices
    from vocabulary
    where lower(name) in (select lower_name from own) and valid
      and (code in (from used) or is_standard(code) and concept_id is not null)
    group by all
),
named as (from (from namesakes qualify in_use = max(in_use) over (partition by lower_name, kind)) where choices = 1),
chosen as (
    select system, code, kind, name, source_code, coalesce(source_concept_id, given_id) as source_concept_id,
           coalesce(mapped_code, case when source_code in (from used) then source_code
                                      when given_id is not null or is_standard(source_code) then vocabulary_code end,
                    named_code, source_code) as standard_code
    from own left join mapped using (source_code) left join named using (lower_name, kind)
)
select chosen.*, min(concept_id) as concept_id
from chosen left join vocabulary on vocabulary.code = standard_code
    and (is_standard(standard_code) or standard_code <> source_code)
group by all
"""
_USED = "select distinct unnest([code, source_code]) as code from events where origin <> 'note'"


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
    database.register("used", pa.table({"code": _codes_in_use(store) if store else pa.array([], pa.string())}))
    database.register("mappings", store.mappings if store else schema.MAPPINGS.empty_table()).execute(_CONCEPTS)


def _codes_in_use(store: Store) -> pa.Array:
    """Those of the store's own records, and their ancestors. Earlier facts from notes must not sway the new ones."""
    found = store.map("Finding the codes in use", lambda shard: shard.connect().sql(_USED).to_arrow_table())
    codes = pa.concat_tables(found)["code"].unique().drop_null()
    ancestors = pc.list_flatten(store.codes.filter(pc.field("code").isin(codes))["ancestors"])
    return pa.concat_arrays([codes, ancestors.unique()])
