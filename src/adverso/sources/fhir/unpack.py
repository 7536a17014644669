"""From JSON documents to resources: a document is a resource, a Bundle or a list, and resources may contain others.

A `position` orders them all. From its high bits to its low, it holds the numbers of the document, of the entry in it
and of the contained resource in that.
"""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.sources import ledger
from adverso.sources.fhir import reasons
from adverso.sources.fhir.layouts import LAYOUTS, TARGETS

DOCUMENT_SHIFT, ENTRY_SHIFT = 32, 10
MOST_NESTING = 4

_MOST_ENTRIES, _MOST_CONTAINED = 2 ** (DOCUMENT_SHIFT - ENTRY_SHIFT) - 1, 2**ENTRY_SHIFT - 1
_LIST, _BLANK = "(list)", "(blank)"
_TYPE = "json ->> '$.resourceType'"

_DOCUMENTS = rf"""
select position, null::ubigint as scope, null::varchar as url, json, coalesce(stated, case
           when regexp_matches(json, '^\s*\[') and json_valid(json) then '{_LIST}'
           when regexp_full_match(json, '\s*') then '{_BLANK}' end) as type,
       case when type is not null then null when json is null or contains(json, chr(0)) then '{reasons.NOT_UTF8}'
            when json_valid(json) then '{reasons.NO_TYPE}' else '{ledger.BAD_JSON}' end as problem
from (select *, try({_TYPE}) as stated
      from (select document << {DOCUMENT_SHIFT} as position, {{json}} as json from batch))
"""

# An `entry` that is no list stands as one entry of no type, so that it reaches the ledger.
_OPENED = """
select position, hash(position, $depth) as scope, coalesce(
    case when type = 'Bundle'
         then json_transform(json, '{"entry": [{"fullUrl": "VARCHAR", "resource": "VARCHAR"}]}').entry
         else list_transform(json_transform(json, '["VARCHAR"]'),
                             lambda each: struct_pack(fullUrl := null::varchar, resource := each)) end,
    case when json_type(json, '$.entry') <> 'NULL' then [{fullUrl: null, resource: '?'}] end) as entries
from batch
"""
_ENTRIES = f"""
select position, scope, url, json, type,
       case when json is null then '{reasons.NO_RESOURCE}' when type is null then '{reasons.NO_TYPE}' end as problem,
       place
from (select *, try({_TYPE}) as type from batch)
"""

_RENUMBERED = f"""
select (position >> {DOCUMENT_SHIFT} << {DOCUMENT_SHIFT}) + (entry << {ENTRY_SHIFT}) as position, entry
from (select *, if(place is null and scope is null, 0, row_number() over (
    partition by position >> {DOCUMENT_SHIFT} order by position, place)) as entry from batch)
order by row
"""

# A report may hold its results. Anything else that is contained only serves the references of its owner.
_CONTAINED = f"""
select position + place as position, scope, null::varchar as url, json, try({_TYPE}) as type,
       null::varchar as problem, place
from (
    select position, scope, reports, unnest(parts) as json, generate_subscripts(parts, 1) as place
    from (select position, scope, json_extract(json, '$.contained[*]')::varchar[] as parts,
                 type = 'DiagnosticReport'
                     and coalesce(json ->> '$.status', '') not in ('entered-in-error', 'cancelled') as reports
          from batch where type in {list(LAYOUTS)} and regexp_matches(json, 'contained"\\s*:'))
)
where type in {TARGETS} or type = 'Observation' and reports
"""


class TooMuchError(Exception):
    """A document is past a limit. The arguments are its number and what it has too much of."""


def unpack(database: duckdb.DuckDBPyConnection, documents: pa.Table) -> pa.Table:
    """From `document` and `data` to position, scope (its Bundle), url (its fullUrl), json, type and problem."""
    try:  # Arrow checks UTF-8 ten times as fast, but only DuckDB tells which line is at fault
        documents, json = documents.set_column(1, "data", documents["data"].cast(pa.string())), "data"
    except pa.ArrowInvalid:
        json = "try(decode(data))"
    rows = database.register("batch", documents).sql(_DOCUMENTS.replace("{json}", json)).to_arrow_table()
    rows = rows.filter(pc.fill_null(pc.not_equal(rows["type"], _BLANK), True))
    for depth in range(MOST_NESTING + 1):
        holds = pc.is_in(rows["type"], pa.array(["Bundle", _LIST]))
        if not pc.any(holds).as_py():
            break
        if depth == MOST_NESTING:
            _refuse(rows.filter(holds), f"Bundles within Bundles, over {MOST_NESTING} deep")
        entries = _entries(database, rows.filter(holds), depth)
        rows = pa.concat_tables([rows.filter(pc.invert(holds)), entries], promote_options="default")
        order = rows.select(["position", "scope", "place"]).append_column("row", pa.array(np.arange(len(rows))))
        numbers = database.register("batch", order).sql(_RENUMBERED).to_arrow_table()
        _refuse(order.filter(pc.greater(numbers["entry"], _MOST_ENTRIES)), f"over {_MOST_ENTRIES:,} entries")
        rows = rows.drop_columns("place").set_column(0, "position", numbers["position"])
    contained = database.register("batch", rows).sql(_CONTAINED).to_arrow_table()
    _refuse(contained.filter(pc.field("place") > _MOST_CONTAINED), f"over {_MOST_CONTAINED:,} contained resources")
    return pa.concat_tables([rows, contained.drop_columns("place")])


def _entries(database: duckdb.DuckDBPyConnection, bundles: pa.Table, depth: int) -> pa.Table:
    opened = database.register("batch", bundles).sql(_OPENED, params={"depth": depth}).to_arrow_table()
    lists = opened["entries"].combine_chunks()  # DuckDB's unnest would hold several copies of a large Bundle
    owners, entries = opened.drop_columns("entries").take(pc.list_parent_indices(lists)), lists.flatten()
    columns = {"url": entries.field("fullUrl"), "json": entries.field("resource"), "place": np.arange(len(entries))}
    rows = pa.table({"position": owners["position"], "scope": owners["scope"], **columns})
    return database.register("batch", rows).sql(_ENTRIES).to_arrow_table()


def _refuse(rows: pa.Table, what: str) -> None:
    if len(rows):
        raise TooMuchError(pc.min(rows["position"]).as_py() >> DOCUMENT_SHIFT, what)
