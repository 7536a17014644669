"""The queries that turn one shard into candidates. Days are calendar days, counted from the day of the order."""

# An entry into a cohort names no drug.
_ORDERED_CODES = "coalesce(list(distinct code order by code) filter (code not like 'COHORT/%'), []) as ordered_codes"

# Decoding the shard is most of a cohort's work, so it is read once, and only these columns.
RELEVANT = """
create temp table relevant as
select subject_id, time, end_time, known_at, code, source_code, domain, billed, visit_id, route from events
where domain = 'visit' or code in (from wanted) or source_code in (from wanted)
"""

# Needs `exposures`. With $assumed, each patient gains an order at $at, and that alone is a candidate.
# With $signing, only the record's own order at $at is one.
ORDERS = f"""
create temp table index_orders as
with recorded as (
    select subject_id, time, code, visit_id, greatest(time, end_time)::date as last_day, false as assumed
    from exposures
    where ($at::timestamp is null or time <= $at)
      and (len($routes::text[]) = 0 or list_contains($routes, coalesce(route, 'unknown')))
), moments as (
    select subject_id, time as prediction_time, time::date as day, assumed, max(last_day) as last_day,
           {_ORDERED_CODES}, list(distinct visit_id) as visit_ids
    from (
        from recorded where $assumed::text is null or time < $at
        union all
        select subject_id, $at, $assumed, null, $at::date, true from subjects where $assumed is not null
    )
    group by subject_id, time, assumed
), spaced as (
    select *, day - 1 - max(last_day) over (
        partition by subject_id order by prediction_time rows between unbounded preceding and 1 preceding
    ) as days_free
    from moments
), marked as (
    select *, days_free is null or ($each_episode and days_free >= $episode_gap_days) as is_index from spaced
)
select row_number() over (order by subject_id, prediction_time) as row, * exclude (last_day)
from marked where case when $signing then prediction_time = $at when $assumed is null then is_index else assumed end
"""

# The published case-control cut, in place of ORDERS. A case's history ends a whole window before their first outcome,
# and a control's on a random order. So only controls end on the drug, which gives the label away.
PUBLISHED_ORDERS = f"""
create temp table index_orders as
with recorded as (
    select subject_id, time, code, visit_id from exposures
    where len($routes::text[]) = 0 or list_contains($routes, coalesce(route, 'unknown'))
), onsets as (
    select subject_id, min(time)::date as onset from outcomes group by subject_id
), cut as (
    select subject_id, time as prediction_time, {_ORDERED_CODES}, list(distinct visit_id) as visit_ids
    from recorded anti join onsets using (subject_id) group by subject_id, time
    qualify row_number() over (partition by subject_id order by md5(concat($seed, ' ', subject_id, ' ', time))) = 1
    union all
    select distinct subject_id, (onset - $last_day::int)::timestamp, [], []
    from recorded join onsets using (subject_id) where onset - time::date between $first_day and $last_day
)
select row_number() over (order by subject_id) as row, *, prediction_time::date as day, true as is_index,
       null::bigint as days_free
from cut
"""

# Needs `index_orders` and `outcomes`. An order with no time of day may fall in any stay that began on its day.
OUTCOMES_BY_ORDER = """
create temp table outcomes_by_order as
with stays as (
    select subject_id, visit_id, code, time, end_time from relevant
    where domain = 'visit' and subject_id in (select subject_id from outcomes where billed)
), pairs as (
    select i.*, o.code, o.time, o.known_at, o.billed, o.visit_id,
           exists (from stays s where s.subject_id = o.subject_id and s.visit_id = o.visit_id) as has_stay,
           case when i.prediction_time = i.day then i.day + interval 1 day - interval 1 microsecond
                else i.prediction_time end as ordered_by
    from index_orders i join outcomes o using (subject_id)
    where $at::timestamp is null or o.known_at <= $at
), judged as (
    select row, code, time::date - day as days, known_at <= prediction_time as known,
           coalesce(billed and known_at > prediction_time and (
               time <= ordered_by or list_contains(visit_ids, visit_id) or exists (
                   from stays s
                   where s.subject_id = p.subject_id and s.time <= p.ordered_by
                     and case when p.has_stay then s.visit_id = p.visit_id
                              else list_contains($inpatient, s.code) and p.time::date <= s.end_time::date end
               )
           ), false) as billed_to_index,
           least(known_at::date - day, $last_day) as days_to_discharge
    from pairs p
), placed as (
    select *, not billed_to_index and days between $first_day and $last_day as in_window from judged
)
select row, bool_or(known or (days < $first_day and not billed_to_index))
           -- A stay that ended before the window opened can only have billed an earlier outcome.
           or (bool_or(billed_to_index and days_to_discharge < $first_day) and ($billed_is_case or bool_or(in_window)))
           as had_before,
       min(days) filter (in_window) as outcome_day,
       arg_min(code, (not in_window, days, code)) filter (in_window or billed_to_index) as outcome_code,
       min(days_to_discharge) filter (billed_to_index) as billed_day
from placed group by row
"""

# Needs the gate's `history`. A stay with no known end is taken to be running for half a year, and then to be unclosed.
HISTORY_BY_ORDER = """
create temp table history_by_order as
select row, count(*) as history_events,
       max(coalesce(end_time, prediction_time)::date - time::date) filter (
           list_contains($inpatient, code) and (end_time is not null or prediction_time::date - time::date <= 183)
       ) as stay_days
from history where not ordered group by row
"""
NO_HISTORY = "create temp table history_by_order as select null::bigint as row, 0 as history_events, 0 as stay_days"

# One line an order, or a patient without one, with every fact that the steps and the label depend on.
FACTS = """
create temp table facts as
select s.subject_id, s.split, i.prediction_time, i.ordered_codes, i.is_index, i.days_free,
       s.subject_id in (select subject_id from exposures where $at::timestamp is null or time <= $at) as exposed,
       least(i.day, p.end_date + 1) - p.start_date as days_observed,
       if($published and p.end_date >= i.day, $last_day, p.end_date - i.day) as last_observed_day,
       date_sub('year', s.birth, i.day) as age,
       case when $at is null or s.death <= $at::date then s.death - i.day end as death_day,
       coalesce(o.had_before, false) as had_before, o.outcome_day, o.outcome_code, o.billed_day,
       coalesce(h.history_events, 0) as history_events, coalesce(h.stay_days, 0) as stay_days,
       $at::date - i.day as day_now, if($published, $last_day, $extract_date::date - i.day) as extract_day
from subjects s
left join index_orders i using (subject_id)
asof left join periods p on p.subject_id = s.subject_id and p.start_date <= coalesce(i.day, '-infinity'::date)
left join outcomes_by_order o on o.row = i.row
left join history_by_order h on h.row = i.row
"""

# `days_followed` is how long a row had to stay under observation to get its label or, if lost, how long it did.
CANDIDATES = """
with judged as (
    select *, case {steps} end as step,
           case when $billed_is_case and billed_day is not null and outcome_day is null
                then least(billed_day, last_observed_day) else outcome_day end as case_day
    from facts
), labelled as (
    select *, case when case_day <= last_observed_day then 1
                   when last_observed_day >= $last_day or (death_day <= $last_day and case_day is null) then 0
              end::tinyint as label
    from judged
)
select subject_id, prediction_time, ordered_codes, split, step::text as step, label,
       case when step is null then label is not distinct from 1
            else outcome_day is not null or billed_day is not null end as has_outcome,
       case when label = 1 then outcome_code end as outcome_code,
       least(case_day, death_day, last_observed_day, $last_day)::integer as days_followed,
       case_day::integer as case_day, death_day::integer as death_day, extract_day::integer as extract_day
from labelled
"""
