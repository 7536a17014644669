"""The last step of every source whose events come with codes of the form SYSTEM/code, and not with OMOP ids."""

from collections.abc import Sequence

import pyarrow as pa

from adverso.sources.job import Job
from adverso.sources.ledger import Account
from adverso.store import schema
from adverso.store.writer import Records

_KINDS = """
select kind, code, source_code, domain, coalesce(origin, 'table') as origin, coalesce(billed, false) as billed,
       coalesce(prescribed, false) as prescribed, text_value, operator, unit, route, value
from coded
"""
_COLUMNS = pa.schema(
    [
        ("kind", pa.int32()),
        *((name, pa.string()) for name in ("code", "name", "source_code", "source_name", "domain", "origin")),
        *((name, pa.string()) for name in ("text_value", "operator", "unit", "route")),
        *(("billed", pa.bool_()), ("prescribed", pa.bool_()), ("value", pa.float64())),
    ]
)
_CONCEPTS = """
create table concepts as
select null::bigint as concept_id, code, mode(name order by name) as name, min(domain) as domain, true as valid
from (select code, name, domain from coded union all select source_code, source_name, domain from coded)
where code is not null group by code
"""
_NO_PARENTS = pa.schema([("code", pa.string()), ("parent", pa.string())]).empty_table()


def coded_records(
    job: Job,
    format: str,
    kinds: pa.Table,
    accounts: Sequence[Account],
    *,
    notes: Sequence[str] = (),
    periods: pa.Table | None = None,
    parents: pa.Table | None = None,
    synthetic: bool = False,
) -> Records:
    """`kinds` needs `kind`, `code` and `domain`, and may have any of `_COLUMNS`. `parents` has `code` and `parent`."""
    given = [kinds[each.name] if each.name in kinds.column_names else pa.nulls(len(kinds)) for each in _COLUMNS]
    database = job.database.register("coded", pa.table(given, _COLUMNS.names).cast(_COLUMNS))
    database.register("parents", _NO_PARENTS if parents is None else parents).execute(_CONCEPTS)
    database.execute("create table ancestors as select code, parent as ancestor, true as parent from parents")
    return Records(
        format,
        database.sql(_KINDS).to_arrow_table(),
        schema.PERIODS.empty_table() if periods is None else periods,
        synthetic,
        [account.entry() for account in accounts],
        [*notes, *filter(None, (account.losses() for account in accounts))],
    )
