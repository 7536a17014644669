"""Each row's known events in order, as ragged arrays. Nothing here is learned, so folds can share one extraction."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.features.shelved_rows import Columns, ShelvedRows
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
    """Row `i` has the events `offsets[i]:offsets[i + 1]`, oldest first, and the ordered drug last.

    A whole hospital's may lie on disk. So use the `events` only of a few rows, or of each of the `parts`.
    """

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

    @staticmethod
    def of(store: Store, rows: pa.Table, hidden: Collection[str] = ()) -> "Timelines":
        """The same for rows of any shard."""
        if not pc.all(pc.is_in(rows["subject_id"], store.subjects["subject_id"]), min_count=0).as_py():
            raise ValueError("Some rows belong to no patient of the store.")
        if not store.is_whole:
            return Timelines.extract(next(store.shards()), rows, hidden)
        numbered = rows.drop_columns("row").append_column("row", pa.array(np.arange(len(rows))))

        def extract(shard: Shard) -> tuple[np.ndarray, Timelines]:
            own = shard.own(numbered)
            return own["row"].to_numpy(), Timelines.extract(shard, own, hidden)

        return Timelines.of_parts(len(rows), store.stream("Reading histories", extract))

    @staticmethod
    def of_parts(count: int, parts: Iterable[tuple[np.ndarray, "Timelines"]]) -> "Timelines":
        """`count` rows, from parts that come with the numbers of theirs."""
        met: dict[Term, int] = {}
        rows: dict[str, np.ndarray] = {}

        def renumbered() -> Iterator[tuple[np.ndarray, np.ndarray, Columns]]:
            for numbers, part in parts:
                for name, column in part.rows.items():
                    if name not in rows:
                        rows[name] = np.empty(count, column.dtype)
                    rows[name][numbers] = column
                as_met = np.array([met.setdefault(term, len(met)) for term in part.terms], np.int32)
                yield numbers, part.offsets, part.events | {"term": as_met[part.events["term"]]}

        events = ShelvedRows.of(count, renumbered())
        terms = tuple(sorted(met))
        term_numbers = np.argsort([met[term] for term in terms]).astype(np.int32)
        return _ShelvedTimelines(terms, rows, events, term_numbers).take(np.arange(count))

    def parts(self) -> Iterator[tuple[np.ndarray, "Timelines"]]:
        """Every row once, in any order: the numbers of some rows, and their timelines."""
        yield np.arange(len(self)), self

    @property
    def is_shelved(self) -> bool:
        return isinstance(self, _ShelvedTimelines)

    @property
    def owners(self) -> np.ndarray:
        """The row of each event."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def keeping(self, kept: np.ndarray) -> "Timelines":
        """The same rows with only the marked events."""
        events = {name: column[kept] for name, column in self.events.items()}
        return Timelines(self.terms, offsets_of(kept)[self.offsets], self.rows, events)

    def take(self, indices: np.ndarray) -> "Timelines":
        lengths = np.diff(self.offsets)[indices]
        places = spans(self.offsets[:-1][indices], lengths)
        rows = {name: column[indices] for name, column in self.rows.items()}
        events = {name: column[places] for name, column in self.events.items()}
        return Timelines(self.terms, offsets_of(lengths), rows, events)


class _ShelvedTimelines(Timelines):
    _shelved: ShelvedRows
    _term_numbers: np.ndarray  # the shelf has terms numbered as they were met, since their order is known only later

    def __init__(
        self, terms: tuple[Term, ...], rows: dict[str, np.ndarray], shelved: ShelvedRows, term_numbers: np.ndarray
    ) -> None:
        offsets = offsets_of(shelved.lengths)
        vars(self).update(terms=terms, offsets=offsets, rows=rows, _shelved=shelved, _term_numbers=term_numbers)

    @cached_property
    def events(self) -> dict[str, np.ndarray]:
        events = self._shelved.read()
        return events | {"term": self._term_numbers[events["term"]]}

    def parts(self) -> Iterator[tuple[np.ndarray, Timelines]]:
        return ((numbers, self.take(numbers)) for numbers in self._shelved.parts())

    def take(self, indices: np.ndarray) -> Timelines:
        rows = {name: column[indices] for name, column in self.rows.items()}
        taken = _ShelvedTimelines(self.terms, rows, self._shelved.take(indices), self._term_numbers)
        return Timelines(self.terms, taken.offsets, rows, taken.events) if taken._shelved.is_small else taken
