"""The codes and names of MIMIC's events, from its dictionaries."""

import duckdb
import pyarrow as pa

from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.mimic import spelling
from adverso.sources.mimic.layouts import DICTIONARIES
from adverso.sources.mimic.results import with_results
from adverso.sources.mimic.template import sql

_ENTRIES = f"""
select code, name, if(regexp_full_match(loinc, '\\d+-\\d'), loinc, null) as loinc, position,
       case when code is null then if(name is null, '{ledger.EMPTY}', 'no code')
            when code not in (from mimic_codes) then 'no event has this code' end as problem
from (select %s as code, %s as name, {{loinc_code}} as loinc, position from batch)
"""
_USED = """
create table mimic_codes as
select distinct code from (select unnest([code, source_code]) as code from mimic_labels) where code is not null
"""

# An item that is a drug goes by its name, like a prescription.
_KINDS = f"""
with entries as (select code, arg_min(name, position) as name, min(loinc) as loinc from dictionary group by code)
select labels.* exclude (code, name, source_code), sign as operator,
       coalesce(entries.name, labels.name) as name,
       coalesce('LOINC/' || loinc, if(domain = 'drug', {spelling.drug_code("entries.name")}, null), labels.code)
           as code,
       coalesce(source_code, if(loinc is not null or domain = 'drug' and entries.name is not null, labels.code, null))
           as source_code,
       case when starts_with(source_code, 'NDC/') then labels.name when source_code is null then entries.name end
           as source_name
from ({with_results("mimic_labels")}) labels left join entries using (code) order by kind
"""

# 0389 is sepsis and 389 is hearing loss. The dictionary has only complete codes, so it gives the loss of a zero away.
_WITHOUT_ZEROS = """
select count(*) from mimic_codes anti join dictionary using (code)
where code in (select regexp_replace(code, '/0+', '/') from dictionary where code like 'ICD9%/0%')
  and split_part(code, '/', 1) not in (select split_part(code, '/', 1) from mimic_codes where code like 'ICD9%/0%')
"""


def codes_without_zeros(database: duckdb.DuckDBPyConnection) -> int:
    """How many ICD-9 codes seem to have been saved as numbers. Follows `named_kinds`."""
    return database.sql(_WITHOUT_ZEROS).fetchall()[0][0]


def named_kinds(database: duckdb.DuckDBPyConnection, labels: pa.Table, dictionaries: list[Cells]) -> pa.Table:
    database.register("mimic_labels", labels).execute(_USED)
    database.execute("create table dictionary (code varchar, name varchar, loinc varchar, position bigint)")
    for cells in dictionaries:
        for entries in cells.each(sql(cells, _ENTRIES % DICTIONARIES[cells.table.account.table])):
            cells.table.account.sift(entries)
            database.register("new_entries", entries.drop_columns("problem"))
            database.execute("insert into dictionary from new_entries")
    return database.sql(_KINDS).to_arrow_table()
