"""Each row's known events in order, as ragged arrays. Nothing here is learned, so folds can share one extraction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.ragged import offsets_of, spans
from adverso.sequences import DOMAINS, UNKNOWN_AGE
from adverso.store.history import open_history
from adverso.store.store import Shard, Store

LONG_COURSE_DAYS = 28

_AGE = f"""
create macro age_on(birth, day) as
    (case when birth is null then {UNKNOWN_AGE}
          else least(greatest(date_sub('year', birth, day::date), 0), {UNKNOWN_AGE - 1}) end)::smallint
"""

# One line for each term and day: a measurement's first value, or whether any course of a drug is known to be long.
_DAYS = f"""
create temp table days as
with termed as (
    select row, time, ordered, code, time::date as day,
           case when domain in {DOMAINS[1:]} then domain else '{DOMAINS[-1]}' end as domain,
           coalesce(domain <> 'drug' and isfinite(value), false) as numeric,
           case when numeric then coalesce(unit, '') else '' end as unit,
           case when numeric then coalesce(operator, '') else '' end as operator,
           case when numeric then value
                when domain = 'drug' and date_diff('day', day, end_time::date) + 1 > {LONG_COURSE_DAYS} then 1
                else 0 end as amount
    from history
)
select row, day, ordered, domain, code, numeric, unit, operator, min(time) as time,
       case when numeric then min((time, amount))[2] else max(amount) end as amount
from termed group by row, day, ordered, domain, code, numeric, unit, operator
"""
_TERMS = """
create temp table terms as
select *, (row_number() over (order by domain, code, numeric, unit, operator) - 1)::integer as term
from (select distinct domain, code, numeric, unit, operator from days)
"""
_EVENTS = """
select row, term, amount, ordered, age_on(birth, day) as age,
       date_diff('day', day, prediction_time::date)::integer as days_before
from days join terms using (domain, code, numeric, unit, operator) join people using (row)
order by row, ordered, day, time, term
"""
_PEOPLE = """
select coalesce(sex, '') as sex, age_on(birth, rows.prediction_time) as age,
       coalesce(date_diff('day', birth, rows.prediction_time::date), 0)::integer as days_old
from rows left join people using (row) order by row
"""


class Term(NamedTuple):
    """A kind of event. Values are comparable only within one unit and one operator, so those are part of it."""

    domain: str
    code: str
    numeric: bool = False
    unit: str = ""
    operator: str = ""


@dataclass(frozen=True)
class Timelines:
    """Row `i` has the events `offsets[i]:offsets[i + 1]`, oldest first, and the ordered drug last."""

    terms: tuple[Term, ...]
    offsets: np.ndarray
    rows: dict[str, np.ndarray]  # subject_id, sex, and age and days_old at the prediction
    events: dict[str, np.ndarray]  # term, amount (a value, or 1 for a long course), ordered, age, days_before

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def extract(cls, shard: Shard, rows: pa.Table, hidden: Collection[str] = ()) -> Self:
        """What the gate shows for rows of one shard, in the order of `rows`."""
        numbered = rows.drop_columns("row").append_column("row", pa.array(np.arange(len(rows))))
        with shard.connect() as connection:
            open_history(connection, numbered, hidden)
            connection.execute(_AGE).execute(_DAYS).execute(_TERMS)
            terms = connection.execute("select * exclude term from terms order by term").fetchall()
            events = dict(connection.execute(_EVENTS).fetchnumpy())
            people = dict(connection.execute(_PEOPLE).fetchnumpy())
        offsets = offsets_of(np.bincount(events.pop("row"), minlength=len(rows)))
        people["subject_id"] = rows["subject_id"].to_numpy()
        return cls(tuple(Term(*term) for term in terms), offsets, people, events)

    @classmethod
    def of(cls, store: Store, rows: pa.Table, hidden: Collection[str] = ()) -> Self:
        """The same for rows of any shard."""
        numbered = rows.drop_columns("row").append_column("row", pa.array(np.arange(len(rows))))

        def extract(shard: Shard) -> tuple[np.ndarray, Self]:
            own = shard.own(numbered)
            return own["row"].to_numpy(), cls.extract(shard, own, hidden)

        if not pc.all(pc.is_in(rows["subject_id"], store.subjects["subject_id"]), min_count=0).as_py():
            raise ValueError("Some rows belong to no patient of the store.")
        places, parts = zip(*store.map("Reading histories", extract), strict=True)
        return cls.concatenate(parts).take(np.argsort(np.concatenate(places)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        terms = tuple(sorted({term for part in parts for term in part.terms}))
        numbers = {term: number for number, term in enumerate(terms)}
        events = [
            part.events | {"term": np.array([numbers[term] for term in part.terms], np.int32)[part.events["term"]]}
            for part in parts
        ]
        offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
        return cls(terms, offsets, _joined([part.rows for part in parts]), _joined(events))

    @property
    def owners(self) -> np.ndarray:
        """The row of each event."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def keeping(self, kept: np.ndarray) -> Self:
        """The same rows with only the marked events."""
        events = {name: column[kept] for name, column in self.events.items()}
        return type(self)(self.terms, offsets_of(kept)[self.offsets], self.rows, events)

    def take(self, indices: np.ndarray) -> Self:
        lengths = np.diff(self.offsets)[indices]
        places = spans(self.offsets[:-1][indices], lengths)
        rows = {name: column[indices] for name, column in self.rows.items()}
        events = {name: column[places] for name, column in self.events.items()}
        return type(self)(self.terms, offsets_of(lengths), rows, events)


def _joined(tables: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
