"""One task's cases and controls, each indexed on their first such diagnosis."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from adverso.cohorts.cohort import Cohort
from adverso.cohorts.detect.settings import DRUG_CAUSED, DetectSettings
from adverso.store import times
from adverso.store.code_sets import CodeSet
from adverso.store.codes import prefix_ancestors
from adverso.store.concept_sets import ConceptSet
from adverso.store.store import Shard, Store

# A patient with both kinds of code is a case. Models see earlier days or, with $same_visit, up to the visit's end.
_CANDIDATES = """
with coded as (
    select *, 1 as label from cases union all select *, 0 from controls
), firsts as (
    from coded qualify row_number() over (partition by subject_id order by label desc, time, known_at, code) = 1
), ends as (
    select subject_id, visit_id, max(end_known_at) as visit_end from events
    where $same_visit and domain = 'visit' and subject_id in (select subject_id from firsts) group by all
), indexed as (
    select subject_id, label::tinyint as label, if(source_code like 'ICD%/%', source_code, code) as coded_as,
           if($same_visit, greatest(known_from(start_of_day(time)), nullif(known_at, never()), visit_end),
              start_of_day(time)) as prediction_time
    from firsts left join ends using (subject_id, visit_id)
)
select subject_id, prediction_time, []::text[] as ordered_codes, split, label, coded_as, 1.0::double as weight,
       label is not distinct from 1 as has_outcome,
       case when label is null then 'diagnosis'
            when label = 0 and subject_id in (select subject_id from drug_caused) then 'drug_caused'
            when prediction_time < $since::date then 'since' end as step
from subjects left join indexed using (subject_id)
"""
_STANDARD_CODES = "select distinct code from events where source_code in (from listed)"


def task_sets(settings: DetectSettings, store: Store) -> dict[str, CodeSet]:
    """For a study of one event: its `cases` and `controls`, and the controls' codes that are `drug_caused`."""
    event = settings.events[0]
    controls = (event.against or settings.against or ConceptSet(codes=event.categories())).resolve(store)
    blamed = frozenset[str]()
    if settings.design != "published":
        blamed = ConceptSet(codes=(*DRUG_CAUSED, *settings.drug_caused)).resolve(store).codes & controls.codes
    return {
        "cases": event.cases.resolve(store),
        "controls": controls,
        "drug_caused": CodeSet(included=tuple(sorted(blamed))),
    }


def telling_codes(store: Store, sets: dict[str, CodeSet]) -> frozenset[str]:
    """The codes of cases and controls, the standard concepts that those are stored under, and all their ancestors."""
    codes = {*sets["cases"].included, *sets["controls"].included}

    def standard_codes(shard: Shard) -> list[tuple[str]]:
        return shard.connect().register("listed", pa.table({"code": sorted(codes)})).sql(_STANDARD_CODES).fetchall()

    if not codes.isdisjoint(store.names):
        codes |= {code for found in store.map("Finding the label's codes", standard_codes) for (code,) in found}
    above = pc.list_flatten(store.codes.filter(pc.field("code").isin(sorted(codes)))["ancestors"]).to_pylist()
    return frozenset({*codes, *above, *(broader for code in codes for broader in prefix_ancestors(code))})


def detect_cohort(settings: DetectSettings, store: Store, sets: dict[str, CodeSet], since: date | None) -> Cohort:
    def candidates(shard: Shard) -> pa.Table:
        connection = shard.connect().execute(times.MACROS)
        for name, codes in sets.items():
            codes.select(connection, name)
        return connection.sql(_CANDIDATES, params={"same_visit": settings.same_visit, "since": since}).to_arrow_table()

    steps = {"diagnosis": "Neither the drug-caused diagnosis nor one to compare it with"}
    if settings.design != "published":
        steps["drug_caused"] = "Has a related diagnosis that is itself put down to a drug"
    if since:
        steps["since"] = f"Diagnosed before {since}"
    return Cohort(pa.concat_tables(store.map("Building the cohort", candidates)).sort_by("subject_id"), steps)
