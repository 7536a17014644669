"""The OMOP vocabulary, and the codes that it gives to each kind of event."""

import duckdb
import pyarrow as pa

from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.omop import concepts as known
from adverso.sources.tables import Table
from adverso.store.codes import ROUTE_CONCEPTS, SYSTEMS, route_name

_UNUSED = "no event has the descendant"

_NAMED = """
create table named as
select concept_id, code, name from concepts
semi join (select unnest([concept_id, source_concept_id, type_id, answer_id, unit_id, route_id]) as concept_id
           from labels) using (concept_id)
"""

_KINDS = f"""
create table coded as
with stay as (
    select descendant_id, arg_min(stays.code, rank) as code
    from (from lineage union all by name select id as ancestor_id, id as descendant_id from stays)
    join stays on ancestor_id = id group by all
)
select kind, l.domain, 'table' as origin, l.concept_id, l.source_concept_id,
       coalesce(main.code, 'OMOP/' || l.concept_id) as concept_code,
       coalesce(source.code, 'OMOP/' || l.source_concept_id) as source_concept_code,
       coalesce(stay.code, concept_code, source_concept_code, source_value, 'OMOP/0') as event_code,
       coalesce(nullif(if(stay.code is null, null, concept_code), stay.code), source.code, source_value,
                source_concept_code) as source_code,
       -- A bill carries no results, and a visit is known when it starts.
       coalesce(l.domain <> 'visit' and not (l.domain = 'measurement' and numeric) and (
           type_id in {known.BILLED_TYPES} or status_id in {known.DISCHARGE_STATUSES}
           or regexp_matches(type.name, '{known.BILLED_TYPE_NAMES}') and type.name not ilike '%pharmacy%'
       ), false) as billed,
       coalesce(l.domain = 'drug' and type_id in {known.PRESCRIBED_TYPES}, false) as prescribed,
       coalesce(answer.code, 'OMOP/' || answer_id, if(numeric or value is not null, null, result_text)) as text_value,
       coalesce(map {known.OPERATORS}[operator_id], if(numeric or value is not null,
                nullif(replace(replace(sign, '≤', '<='), '≥', '>='), '='), null)) as operator,
       value, coalesce(regexp_replace(unit.code, '^UCUM/', ''), unit_text, 'OMOP/' || unit_id) as unit,
       coalesce(map {ROUTE_CONCEPTS}[route_id], route.name, route_text, route_id::varchar) as route_word
from labels l
left join named main on main.concept_id = l.concept_id
left join named source on source.concept_id = l.source_concept_id
left join named type on type.concept_id = type_id
left join named answer on answer.concept_id = answer_id
left join named unit on unit.concept_id = unit_id
left join named route on route.concept_id = route_id
left join stay on stay.descendant_id = if(l.domain = 'visit', coalesce(l.concept_id, l.source_concept_id), null)
"""

_ANCESTORS = """
create table ancestors as
with used as (
    select concept_id as descendant_id, concept_code as code from coded
    union select source_concept_id, source_concept_code from coded
)
select used.code, coalesce(concepts.code, 'OMOP/' || ancestor_id) as ancestor, parent
from used join lineage using (descendant_id) left join concepts on concept_id = ancestor_id
"""


def read_concepts(database: duckdb.DuckDBPyConnection, tables: list[Table]) -> None:
    """Make the table `concepts`. Where an id comes twice the first counts, and the built-in concepts come last."""
    database.execute(
        "create table concepts (concept_id bigint, code varchar, name varchar, domain varchar, valid bool)"
    )
    for table in tables:
        cells = Cells(database, table)
        system, code = cells.text("vocabulary_id"), cells.text("concept_code")
        query = f"""select {cells.integer("concept_id")} as concept_id,
            coalesce(coalesce(map {SYSTEMS}[{system}], {system}) || '/' || {code},
                     'OMOP/' || {cells.id("concept_id")}) as code,
            {cells.text("concept_name")} as name, lower({cells.text("domain_id")}) as domain, position,
            is_nothing({cells.text("invalid_reason")}) as valid,
            {_problem(cells, "concept_id")} as problem from batch"""
        for rows in cells.each(query):
            database.register("usable", table.account.sift(rows))
            database.execute("insert into concepts select * exclude (position) from usable")
        table.account.require_readable()
        table.account.withdraw("concept id given before", _drop_repeated_concepts(database))
    built_in = [(concept, f"{system}/{code}", *rest) for concept, system, code, *rest in known.BUILT_IN]
    database.execute(
        f"""insert into concepts select *, true from (values {str(built_in)[1:-1]}) built_in(id)
        where id not in (select concept_id from concepts)"""
    )


def _drop_repeated_concepts(database: duckdb.DuckDBPyConnection) -> int:
    first = "select min(rowid) from concepts group by concept_id"
    return database.execute(f"delete from concepts where rowid not in ({first})").fetchall()[0][0]


def _problem(cells: Cells, *ids: str) -> str:
    unreadable = " or ".join(f"{cells.integer(column)} is null" for column in ids)
    return f"case when {unreadable} then if({cells.is_empty_row()}, '{ledger.EMPTY}', '{ledger.BAD_CONCEPT}') end"


def describe_kinds(database: duckdb.DuckDBPyConnection, labels: pa.Table, hierarchies: list[Table]) -> pa.Table:
    """The kinds as the writer takes them. Also makes the table `ancestors`, for the concepts that events have."""
    database.register("labels", labels).execute(_NAMED)
    _read_lineage(database, hierarchies)
    stays = {"id": list(known.STAYS), "code": list(known.STAYS.values()), "rank": range(len(known.STAYS))}
    database.register("stays", pa.table(stays)).execute(_KINDS).execute(_ANCESTORS)
    words = [word for (word,) in database.sql("select distinct route_word from coded where route_word > ''").fetchall()]
    routes = {"route_word": words, "route": [route_name(word) for word in words]}
    database.register("routes", pa.table({name: pa.array(column, pa.string()) for name, column in routes.items()}))
    return database.sql(
        """select kind, event_code as code, source_code, domain, origin, billed, prescribed, text_value, operator,
        unit, route, value from coded left join routes using (route_word)"""
    ).to_arrow_table()


def _read_lineage(database: duckdb.DuckDBPyConnection, tables: list[Table]) -> None:
    database.execute(
        """create table lineage (ancestor_id bigint, descendant_id bigint, parent boolean);
        create table used_ids as select distinct unnest([concept_id, source_concept_id]) as id from labels"""
    )
    for table in tables:
        cells = Cells(database, table)
        query = f"""select ancestor_id, descendant_id, parent, position,
            case when ancestor_id is null or descendant_id is null
                 then if(descendant_id is null and empty, '{ledger.EMPTY}', '{ledger.BAD_CONCEPT}')
                 when id is null then '{_UNUSED}' end as problem
            from (select {cells.integer("ancestor_concept_id")} as ancestor_id,
                         {cells.integer("descendant_concept_id")} as descendant_id,
                         try_cast({cells.raw("min_levels_of_separation")} as int) <= 1 as parent,
                         {cells.raw("ancestor_concept_id")} is null as empty, position from batch)
            left join used_ids on id = descendant_id"""
        for rows in cells.each(query):
            database.register("usable", table.account.sift(rows))
            database.execute("insert into lineage select * exclude (position) from usable")
        table.account.require_readable()
