"""One task's cases and controls, each indexed on their first such diagnosis."""

from datetime import date

import pyarrow as pa

from adverso.cohorts.cohort import Cohort
from adverso.cohorts.detect.settings import DetectSettings
from adverso.store import times
from adverso.store.code_sets import CodeSet
from adverso.store.store import Shard, Store

# Only coders' diagnoses give labels, and never facts from notes.
# A patient with both kinds of code is a case. Models see earlier days or, with $same_visit, up to the visit's end.
# A billed code that is dated at discharge has no day of its own, and the stay before it holds the reaction's treatment.
_CANDIDATES = """
with coded as (
    from (select *, 1 as label from cases union all select *, 0 from controls) where origin <> 'note'
), firsts as (
    from coded qualify row_number() over (partition by subject_id order by label desc, time, known_at, code) = 1
), visits as (
    select subject_id, visit_id, min(time) as visit_start, max(end_time)::date as last_day,
           max(end_known_at) as visit_end
    from events where domain = 'visit' and subject_id in (select subject_id from firsts) group by all
), indexed as (
    select subject_id, label::tinyint as label, if(source_code like 'ICD%/%', source_code, code) as coded_as,
           if($same_visit, greatest(known_from(start_of_day(time)), nullif(known_at, never()), visit_end),
              start_of_day(if(billed and time::date >= last_day, least(time, visit_start), time))) as prediction_time
    from firsts left join visits using (subject_id, visit_id)
), blamed as (
    select subject_id from drug_caused semi join controls using (subject_id, time, code) where origin <> 'note'
)
select subject_id, prediction_time, []::text[] as ordered_codes, split, label, coded_as, 1.0::double as weight,
       label is not distinct from 1 as has_outcome,
       case when label is null then 'diagnosis'
            when label = 0 and subject_id in (from blamed) then 'drug_caused'
            when prediction_time < $since::date then 'since' end as step
from subjects left join indexed using (subject_id)
"""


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
