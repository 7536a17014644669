"""The codes of a store: every source's spellings made one, the hierarchy in ICD and ATC codes, and their counts."""

from collections.abc import Callable

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from adverso.store.codes import code_name, prefix_ancestors, route_name
from adverso.store.units import unit_name

# Of a whole vocabulary, only the classifications can be spelled otherwise than in a store.
_GIVEN = """
select code from (
    select unnest([code, source_code]) as code from given_kinds
    union select unnest([code, ancestor]) from ancestors
    union select unnest([code, standard_code]) from given_mappings
    union select code from concepts where regexp_matches(code, '(?i)^(icd|atc|cim|kcd)')
) where code is not null
"""

# One query that read `respelled` twice would hold the whole vocabulary in memory.
_RESPELLED = """
create view respelled as
select concepts.* replace (coalesce(spelling, code) as code) from concepts left join code_spellings using (code);
create table concepts_without_id as select distinct on (code) * from respelled where concept_id is null
order by code, name, domain;
create view store_concepts as from respelled where concept_id is not null union all by name from concepts_without_id;

create table store_mappings as
select distinct coalesce(a.spelling, m.code) as code, coalesce(b.spelling, standard_code) as standard_code
from given_mappings m left join code_spellings a using (code) left join code_spellings b on b.code = standard_code;

create table given_ancestors as
select coalesce(a.spelling, g.code) as code, coalesce(b.spelling, ancestor) as ancestor, parent
from ancestors g left join code_spellings a using (code) left join code_spellings b on b.code = ancestor
"""

_CODES = """
create table code_facts as
with domains as (
    select code, min(domain) as domain
    from (select unnest([code, source_code]) as code, domain from kinds) group by code
),
names as (
    select code, first(name order by concept_id, name) as description
    from store_concepts semi join domains using (code) where name is not null group by code
),
lineage as (
    from given_ancestors
    union all select code, prefix, prefix = prefixes[1] from (select *, unnest(prefixes) as prefix from code_prefixes)
    union all select g.code, unnest(prefixes), false from given_ancestors g join code_prefixes p on p.code = ancestor
),
above as (
    select code, list_sort(list(ancestor)) as ancestors, list_sort(list(ancestor) filter (parent)) as parent_codes
    from (select code, ancestor, bool_or(parent) as parent from lineage where ancestor <> code group by all)
    group by code
)
select code, description, coalesce(parent_codes, []) as parent_codes, coalesce(ancestors, []) as ancestors, domain
from domains left join names using (code) left join above using (code)
"""

_COUNTED = """
create table codes as
from code_facts join (select code, sum(patients) as patients, sum(events) as events from counts group by code)
using (code) order by code
"""


def respelled_kinds(kinds: pa.Table) -> pa.Table:
    for name, spell in (("code", code_name), ("source_code", code_name), ("unit", unit_name), ("route", route_name)):
        kinds = kinds.set_column(kinds.schema.get_field_index(name), name, _each(spell, kinds[name]))
    return kinds


def make_code_tables(database: duckdb.DuckDBPyConnection, given_kinds: pa.Table) -> None:
    """Make `code_facts`, `store_concepts` and `store_mappings`.

    Needs the source's `concepts`, `ancestors` and `given_mappings`, and the written `kinds`.
    """
    given = database.register("given_kinds", given_kinds).sql(_GIVEN).to_arrow_table()
    spellings = given.append_column("spelling", _each(code_name, given["code"]))
    database.register("code_spellings", spellings.filter(pc.field("code") != pc.field("spelling"))).execute(_RESPELLED)
    in_use = "select unnest([code, source_code]) as code from kinds union select ancestor from given_ancestors"
    used = database.sql(in_use).to_arrow_table()
    prefixes = pa.array(map(prefix_ancestors, used.drop_null()["code"].to_pylist()), pa.list_(pa.string()))
    database.register("code_prefixes", used.drop_null().append_column("prefixes", prefixes)).execute(_CODES)


def count_codes(database: duckdb.DuckDBPyConnection, counts: pa.Table) -> None:
    """Make `codes`: the `code_facts` of those that some shard has, with their patients and events."""
    database.register("counts", counts).execute(_COUNTED)


def _each(spell: Callable[[str], str], words: pa.ChunkedArray) -> pa.Array:
    encoded = pc.dictionary_encode(words.cast(pa.string()).combine_chunks())
    return pa.array(map(spell, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)
