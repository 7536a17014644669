"""When a fact is known, and when a patient is under observation: the rules as SQL."""

from datetime import date

import duckdb
import pyarrow as pa

MACROS = """
create macro start_of_day(t) as t::date::timestamp;
create macro known_from(t) as
    case when epoch_us(t) % 86400000000 = 0 then make_timestamp(epoch_us(t) + 86399999999) else t end;
create macro never() as timestamp '9999-12-31 23:59:59.999999';
create macro is_placeholder(t) as t >= timestamp '2999-01-01' or t = timestamp '2099-12-31'
    or t = timestamp '2099-12-31 23:59:59';
create macro agreed_time(day, moment) as case when day is null or day::date = moment::date then moment else day end;
"""

# A period with no real end says "still enrolled". It ends with the export's records, or with the patient's own where
# dates were shifted into the future, patient by patient.
_PERIODS = """
with export as (
    select median(last_contact) > $today as shifted, max(last_contact) filter (last_contact <= $today) as last_day
    from subjects
),
given as (
    select subject_id, start_date,
           end_date is null or is_placeholder(end_date)
               or (end_date > $today and not coalesce(last_contact > $today, shifted)) as open,
           case when not open then end_date
                when shifted then greatest(last_contact, death, start_date)
                else greatest(least(last_day, death), start_date) end as closed_end
    from given_periods join subjects using (subject_id), export
),
spans as (
    select subject_id, start_date, closed_end as end_date from given where not (open and start_date > $today
        and not (select shifted from export))
    union all
    select subject_id, first_contact, greatest(last_contact, death)
    from subjects anti join given_periods using (subject_id) where first_contact is not null
),
marked as (
    select *, coalesce(start_date > 1 + max(end_date) over (
        partition by subject_id order by start_date, end_date rows between unbounded preceding and 1 preceding
    ), true) as after_gap
    from spans
)
select subject_id, min(start_date) as start_date, max(end_date) as end_date
from (select *, sum(after_gap::int) over (partition by subject_id order by start_date, end_date) as run from marked)
group by subject_id, run order by subject_id, start_date
"""

_ENDS_AT_LAST_CONTACT = """
select coalesce(avg((end_date <= last_contact + 1)::int) > 0.5, false)
from (select subject_id, max(end_date) as end_date from periods group by all) join subjects using (subject_id)
where death is null
"""


def observation_periods(database: duckdb.DuckDBPyConnection, given: pa.Table) -> tuple[pa.Table, bool]:
    """Closed and merged periods for the database's `subjects`, and whether most end at the patient's last contact."""
    periods = database.register("given_periods", given).sql(_PERIODS, params={"today": date.today()}).to_arrow_table()
    return periods, database.register("periods", periods).sql(_ENDS_AT_LAST_CONTACT).fetchall()[0][0]
