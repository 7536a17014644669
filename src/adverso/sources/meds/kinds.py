"""The store's codes for a MEDS dataset's own, from their meanings and from metadata/codes.parquet."""

import duckdb
import pyarrow as pa

from adverso.sources.meds import codes
from adverso.sources.mimic import spelling
from adverso.sources.mimic.results import with_results

# The source table that OMOP converters note in the column `table`.
_TABLE_DOMAINS = {each: each for each in ("condition", "drug", "measurement", "procedure", "observation", "device")}
_TABLE_DOMAINS |= {"visit": "visit", "note": "observation"}
_SYSTEM_DOMAINS = {system: domain for system, domain in codes.SYSTEMS.items() if domain}

# A local code with one parent in a standard system is that code. A class of drugs or labs is too broad for that.
_KINDS = f"""
create table meds_kinds as
with spelled as (
    select * replace (if(code like 'DRUG/%', {spelling.drug_code("code[6:]")}, code) as code), code as written
    from meds_codes
),
adopted as (
    select spelled.code, min(parent) as standard
    from spelled join meds_links on meds_links.code = original where parents = 'replace' group by all
    having count(distinct parent) = 1 and split_part(standard, '/', 1) in {tuple(codes.SYSTEMS)}
       and not regexp_matches(standard, '^(ATC/|LOINC/L)|//')
)
select kind, original as source_code, m.code as local_code, m.parents, coalesce(standard, m.code) as code,
       coalesce(standard, m.code) as chosen, replace(description, chr(10), '; ') as source_name,
       coalesce(if(m.role like 'open %', map $stays[m.code], null), if(standard is null and m.code like 'DRUG/%',
                written[6:], null), source_name) as name,
       coalesce(m.domain, map {_TABLE_DOMAINS}[split_part(lower("table"), '_', 1)],
                map {_SYSTEM_DOMAINS}[split_part(chosen, '/', 1)], if(numeric or value is not null, 'measurement',
                if(chosen like 'SNOMED/%', 'condition', 'observation'))) as domain,
       m.billed or ($has_visits and regexp_matches(chosen, '{codes.BILLING_SYSTEMS}') and not numeric) as billed,
       coalesce(nullif(tidy(labels.unit), 'UNK'), tidy(m.unit)) as unit, tidy(route) as route, text_value, value,
       coalesce(if(operator in ('<', '<=', '>', '>='), operator, null), sign) as operator
from ({with_results("labels")}) labels
join spelled m using (original) left join adopted on adopted.code = m.code and m.parents = 'replace'
left join described on described.code = original order by kind
""".replace("$stays", str({"Visit/IP": "Inpatient stay", "Visit/ER": "Emergency visit", "UNIT/ICU": "Intensive care"}))

# The original code lies under the local one, so that ITEM/50912 finds its events even where they became LOINC's.
_PARENTS = f"""
with used as (select distinct source_code, local_code, code, parents from meds_kinds where parents <> 'ignored')
select distinct * from (
    select if(parents = 'replace', used.code, source_code) as code, parent
    from used join meds_links on meds_links.code = source_code
    union all select source_code, local_code from used where local_code <> code
    union all select code, parent from meds_links where code not in (select source_code from meds_kinds)
    union all {spelling.drug_parents("meds_kinds")}
) where code <> parent
"""


def read_kinds(database: duckdb.DuckDBPyConnection, labels: pa.Table, has_visits: bool) -> tuple[pa.Table, pa.Table]:
    """The kinds and their parents. The database needs `meds_codes` and `described`."""
    database.register("labels", labels).execute(
        """create table meds_links as select distinct code, parent
        from (select code, unnest(parent_codes) as parent from described) where parent is not null"""
    )
    database.execute(_KINDS.replace("$has_visits", str(has_visits)))
    return database.sql("from meds_kinds").to_arrow_table(), database.sql(_PARENTS).to_arrow_table()
