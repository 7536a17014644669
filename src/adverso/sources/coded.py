"""The last step of every source whose events come with codes of the form SYSTEM/code, and not with OMOP ids."""

from collections.abc import Sequence

import pyarrow as pa

from adverso.sources.job import Job
from adverso.sources.ledger import Account
from adverso.sources.omop.files import vocabulary_tables
from adverso.sources.omop.vocabulary import Vocabulary
from adverso.store import schema
from adverso.store.codes import code_name
from adverso.store.writer import Records

_COLUMNS = pa.schema(
    [
        ("kind", pa.int32()),
        *((name, pa.string()) for name in ("code", "name", "source_code", "source_name", "domain", "origin")),
        *((name, pa.string()) for name in ("text_value", "operator", "unit", "route")),
        *(("billed", pa.bool_()), ("prescribed", pa.bool_()), ("value", pa.float64())),
    ]
)
_NO_PARENTS = pa.schema([("code", pa.string()), ("parent", pa.string())]).empty_table()

_GIVEN = """
select code from (select unnest([code, source_code]) as code from coded
                  union select unnest([code, parent]) from parents)
where contains(code, '/')
"""

# The vocabulary writes an NDC as 5, 4 and 2 digits with nothing between. Editions of the ICD share a system and may
# give one code two meanings, so the edition that has most of the source's codes comes first.
_MATCHES = r"""
create macro ndc_part(code, part, digits) as lpad(split_part(code[5:], '-', part), digits, '0');
create macro key_of(code) as case
    when starts_with(code, 'ICD') then upper(replace(code, '.', ''))
    when starts_with(code, 'NDC/') and regexp_full_match(code, 'NDC/\d{4,5}-\d{3,4}-\d\d?')
        then 'NDC/' || ndc_part(code, 1, 5) || ndc_part(code, 2, 4) || ndc_part(code, 3, 2)
    else code end;

create table code_ids as
with candidates as (
    select given, concept_id, edition, valid, count(*) over (partition by edition) as share
    from vocabulary join sought_codes on key_of(spelling) = key_of(code) where not starts_with(spelling, 'OMOP/')
)
select given, first(concept_id order by share desc, edition, valid desc, concept_id) as concept_id
from candidates group by given
union all
select given, spelling[6:]::bigint from sought_codes where regexp_full_match(spelling, 'OMOP/[1-9]\d{0,17}')
"""

_RECODED = """
create table code_meanings as from code_ids join meanings using (concept_id);

create table recoded as
select c.* exclude (code, source_code), coalesce(own.code, c.code) as own_code,
       coalesce(source.code, c.source_code) as own_source_code,
       coalesce(if(c.domain = 'visit', own.stay_code, null), own.standard_code,
                if(c.domain = 'drug' and own.known_code is null, source.standard_code, null), own_code) as code,
       own.known_code is not null as known, source.known_code is not null as source_known
from coded c left join code_meanings own on own.given = c.code
left join code_meanings source on source.given = c.source_code;

create table code_parents as
select distinct coalesce(child.code, p.code) as code, coalesce(above.code, p.parent) as parent
from parents p left join code_meanings child on child.given = p.code
left join code_meanings above on above.given = p.parent;

create table own_concepts as
select code, mode(name order by name) as name, min(domain) as domain, true as valid
from (select own_code as code, name, domain from recoded where not known
      union all select own_source_code, source_name, domain from recoded where not source_known)
where code is not null group by code;

create view concepts as select * exclude (edition) from vocabulary union all by name from own_concepts
"""

_SPELLED = """
select code, concept_id, code in (select code from recoded union select parent from code_parents) as inherits
from meanings where code in (select code from code_meanings union select code from recoded)
"""

# `union` ends the recursion even where parents form a circle.
_ANCESTORS = """
create table ancestors as
with recursive above(code, ancestor) as (
    from code_parents union select above.code, parent from above join code_parents on code_parents.code = ancestor
)
from vocabulary_ancestors
union select code, parent, true from code_parents
union select code, ancestor, false from above
union select above.code, v.ancestor, false from above join vocabulary_ancestors v on v.code = above.ancestor
"""

_KINDS = """
select kind, code, if(code = own_code, own_source_code, own_code) as source_code, domain,
       coalesce(origin, 'table') as origin, coalesce(billed, false) as billed,
       coalesce(prescribed, false) as prescribed, text_value, operator, unit, route, value
from recoded
"""

_COVERAGE = """
select count(distinct own_code), count(distinct own_code) filter (known),
       count(distinct own_code) filter (code <> own_code)
from recoded where domain <> 'visit'
"""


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
    """`kinds` needs `kind`, `code` and `domain`, and may have any of `_COLUMNS`. `parents` has `code` and `parent`.

    Codes that the user's vocabulary has, parents included, gain their concept's spelling, name and ancestors.
    """
    given = [kinds[each.name] if each.name in kinds.column_names else pa.nulls(len(kinds)) for each in _COLUMNS]
    database = job.database.register("coded", pa.table(given, _COLUMNS.names).cast(_COLUMNS))
    database.register("parents", _NO_PARENTS if parents is None else parents)
    codes = database.sql(_GIVEN).to_arrow_table()["code"]
    spellings = pa.array(map(code_name, codes.to_pylist()), pa.string())
    database.register("sought_codes", pa.table({"given": codes, "spelling": spellings}))
    tables = vocabulary_tables(job)
    vocabulary = Vocabulary(job, tables)
    vocabulary.look_up(database.execute(_MATCHES).sql("select concept_id from code_ids").to_arrow_table()[0])
    ancestors, mappings = vocabulary.relatives(database.execute(_RECODED).sql(_SPELLED).to_arrow_table())
    database.register("vocabulary_ancestors", ancestors).execute(_ANCESTORS)
    accounts = [*accounts, *(table.account for table in tables)]
    if tables:
        [(used, known, mapped)] = database.sql(_COVERAGE).fetchall()
        coverage = f"The vocabulary has {known:,} of the {used:,} codes in use, and gave {mapped:,} a standard code."
        notes = [*notes, coverage, *vocabulary.absences()]
    return Records(
        format,
        database.sql(_KINDS).to_arrow_table(),
        schema.PERIODS.empty_table() if periods is None else periods,
        synthetic,
        [account.entry() for account in accounts],
        [*notes, *filter(None, (account.losses() for account in accounts))],
        mappings,
    )
