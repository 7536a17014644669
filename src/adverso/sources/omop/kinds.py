"""The codes, units and routes that the vocabulary gives to each kind of OMOP event."""

import duckdb
import pyarrow as pa

from adverso.sources.omop import concepts as known
from adverso.sources.omop.vocabulary import Vocabulary
from adverso.store.codes import ROUTE_CONCEPTS

# What `event_table` says about kinds, for an export that has only notes.
NO_LABELS = pa.schema(
    [
        *((f"{name}_id", pa.int64()) for name in ("concept", "source_concept", "ward", "type", "status", "operator")),
        *((name, pa.int64()) for name in ("answer_id", "unit_id", "route_id")),
        *((name, pa.string()) for name in ("domain", "source_value", "sign", "result_text", "unit_text", "route_text")),
        *(("kind", pa.int32()), ("value", pa.float64()), ("numeric", pa.bool_())),
    ]
).empty_table()

_IDS = "select unnest([concept_id, source_concept_id, ward_id, type_id, answer_id, unit_id, route_id]) from labels"

_KINDS = f"""
create table coded as
select kind, l.domain, 'table' as origin, l.concept_id, l.source_concept_id,
       main.code as concept_code, source.code as source_concept_code, source.standard_code,
       '{known.WARD_SYSTEM}/' || ward_id as ward_code, ward.name as ward_name,
       if(l.domain = 'visit', if(l.concept_id is null, source.stay_code, main.stay_code), null) as stay,
       coalesce(ward_code, stay, main.code, source.standard_code, source.code, source_value, 'OMOP/0') as event_code,
       coalesce(nullif(if(stay is null, null, main.code), stay), source.known_code, source_value,
                source.code) as source_code,
       -- A bill carries no results, and a visit is known when it starts.
       coalesce(l.domain <> 'visit' and ward_id is null and not (l.domain = 'measurement' and numeric) and (
           type_id in {known.BILLED_TYPES} or status_id in {known.DISCHARGE_STATUSES}
           or regexp_matches(type.name, '{known.BILLED_TYPE_NAMES}') and type.name not ilike '%pharmacy%'
       ), false) as billed,
       coalesce(l.domain = 'drug' and type_id in {known.PRESCRIBED_TYPES}, false) as prescribed,
       coalesce(answer.code, if(numeric or value is not null, null, result_text)) as text_value,
       coalesce(map {known.OPERATORS}[operator_id], if(numeric or value is not null, sign, null)) as operator,
       value, coalesce(regexp_replace(unit.known_code, '^UCUM/', ''), unit_text, unit.code) as unit,
       coalesce(map {ROUTE_CONCEPTS}[route_id], nullif(route.name, ''), route_text, route_id::varchar) as route
from labels l
left join meanings main on main.concept_id = l.concept_id
left join meanings source on source.concept_id = l.source_concept_id
left join meanings ward on ward.concept_id = ward_id
left join meanings type on type.concept_id = type_id
left join meanings answer on answer.concept_id = answer_id
left join meanings unit on unit.concept_id = unit_id
left join meanings route on route.concept_id = route_id;

create view concepts as
select * exclude (edition) from vocabulary union all by name
select distinct ward_code as code, ward_name as name, domain, true as valid from coded where ward_code is not null
"""

_SPELLED = """
select concept_code as code, concept_id, false as inherits from coded
union select source_concept_code, source_concept_id, concept_id is null and standard_code is null from coded
union select code, concept_id, false from meanings where code in (select standard_code from coded)
"""


def describe_kinds(
    database: duckdb.DuckDBPyConnection, labels: pa.Table, vocabulary: Vocabulary
) -> tuple[pa.Table, pa.Table]:
    """The kinds and the mappings as the writer takes them. Also makes its tables `concepts` and `ancestors`."""
    vocabulary.look_up(database.register("labels", labels).sql(_IDS).to_arrow_table()[0])
    ancestors, mappings = vocabulary.relatives(database.execute(_KINDS).sql(_SPELLED).to_arrow_table())
    database.from_arrow(ancestors).create("ancestors")
    kinds = """select kind, event_code as code, source_code, domain, origin, billed, prescribed, text_value, operator,
        unit, route, value from coded"""
    return database.sql(kinds).to_arrow_table(), mappings
