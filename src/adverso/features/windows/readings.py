"""What was known about some rows, as one series of events for each code. Nothing here is learned from data."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.features.batched import Batched, between_patients
from adverso.features.windows.series import Events, Moments, Series
from adverso.scratch import RaggedRows
from adverso.settings import Settings
from adverso.store.code_sets import CodeSet
from adverso.store.history import open_chains
from adverso.store.store import Shard, Store

SCORE = "score"
LISTED = "listed/"  # before its name, the code of a listed variable

# The sorts of series.
RESULT, DRUG, RECORD, ORDER = "result", "drug", "record", "order"


class Source(NamedTuple):
    """What a series is of. The same lab in two units is two."""

    sort: str
    code: str
    unit: str = ""


class Score(Settings):
    """The measure that a study forecasts: one series, whatever its codes."""

    codes: CodeSet
    units: tuple[str, ...] | None = None  # results in another unit are no scores
    range: tuple[float, float] | None = None  # nor are those outside these limits
    limit: float | None = None
    direction: int = 1  # 1 where high values are out of range, and -1 where low ones are


_PAST = "case operator when '>' then 1 when '<' then -1 else 0 end"
# A strict bound such as >6 is just past its number, and so on its own side of a limit of 6.
_SEEN = f"""
create temp table seen as
select chain, first, epoch_us(time) as time, code, coalesce(source_code, '') as source_code,
       case when domain = 'drug' then '{DRUG}' when abs(value) < 1e30 then '{RESULT}' else '{RECORD}' end as sort,
       if(sort = '{RESULT}', coalesce(unit, ''), '') as unit,
       if(sort = '{RESULT}', value + 1e-9 * greatest(1, abs(value)) * {_PAST}, 0) as value,
       coalesce(known.value between $least and $most, false) as in_range
from known where domain <> 'visit'
union all
select chain, place, epoch_us(prediction_time), code, '', '{ORDER}', '', 0, false
from orders join places using (row, prediction_time)
"""
_KINDS = """
create temp table kinds as
select row_number() over (order by sort, code, source_code, unit, in_range) as kind, *
from (select distinct sort, code, source_code, unit, in_range from seen)
"""
# Ties in time are broken by value, so that no feature depends on the order of the source's rows.
_EVENTS = """
select source, chain, first, (time - origin)::double as time, value
from seen join kinds using (sort, code, source_code, unit, in_range) join sources using (kind)
join (select place as chain, epoch_us(prediction_time) as origin from places) using (chain)
order by chain, seen.time, value * tie_sign
"""
_ROWS = """
select row, chain, place, (epoch_us(prediction_time) - epoch_us(min(prediction_time) over own))::double as time,
       age, (sex = 'female')::double as female, race
from places join people using (row, prediction_time) window own as (partition by chain)
"""


_COLUMNS = ("source", "chain", "first", "time", "value")
EVENTS_A_BATCH = 2_000_000
_EVENTS_LIKE_A_ROW = 100  # in memory, once it has its features


class _Part(NamedTuple):
    """One shard's events and rows. It numbers its sources and places from 0."""

    sources: list[Source]
    events: dict[str, np.ndarray]
    rows: pa.Table


@dataclass(frozen=True)
class Windows(Batched):
    """Each event is held once, however many rows see it, and is cut into windows only for the variables in use."""

    store: Store
    hidden: Collection[str]
    listed: Mapping[str, CodeSet]  # by their names
    score: Score | None
    sources: Mapping[Source, int]  # of the whole cohort's events, in order, with their numbers
    moments: Moments
    people: pa.Table  # each row's subject_id, age, female and race
    _shelved: RaggedRows  # by chain
    _held: Events | None = None  # a small cohort's, which all that is taken of it shares

    @classmethod
    def of(
        cls,
        store: Store,
        rows: pa.Table,
        hidden: Collection[str] = (),
        listed: Mapping[str, CodeSet] | None = None,
        score: Score | None = None,
    ) -> Self:
        """In the order of `rows`, which have the columns that the gate needs."""
        rows = rows.set_column(rows.schema.get_field_index("row"), "row", pa.array(np.arange(rows.num_rows)))
        least, most = (score and score.range) or (-np.inf, np.inf)

        def read(shard: Shard) -> _Part:
            numbers: dict[Source, int] = {}
            with shard.connect() as connection:
                open_chains(connection, shard.own(rows), hidden)
                connection.execute(_SEEN, {"least": least, "most": most}).execute(_KINDS)
                connection.register("sources", _sources(connection, listed or {}, score, numbers))
                events, own = (connection.sql(query).to_arrow_table() for query in (_EVENTS, _ROWS))
            return _Part(list(numbers), {name: np.array(events[name]) for name in _COLUMNS}, own)

        shelved, numbers, people = _joined(store.stream("Reading windows", read), len(rows))
        moments = Moments(*(people[name].to_numpy() for name in ("chain", "place", "time")))
        people = people.select(["age", "female", "race"]).append_column("subject_id", rows["subject_id"])
        sources = dict(sorted(numbers.items()))
        windows = cls(store, hidden, listed or {}, score, sources, moments, people.combine_chunks(), shelved)
        return replace(windows, _held=windows.events) if shelved.lengths.sum() <= EVENTS_A_BATCH else windows

    @cached_property
    def events(self) -> Events:
        """At least those of these rows' chains."""
        if self._held:
            return self._held
        chains = np.unique(self.moments.chain)
        offsets, (sources, *columns) = self._shelved.take(chains)
        return Events(sources, Series(np.repeat(chains, np.diff(offsets)), *columns))

    @property
    def places(self) -> int:
        """How many the whole cohort has."""
        return len(self._shelved.lengths)

    def batch_places(self) -> list[np.ndarray]:
        chains, firsts = np.unique(self.moments.chain, return_index=True)
        sizes = np.full(len(self), _EVENTS_LIKE_A_ROW)
        sizes[firsts] += self._shelved.lengths[chains]
        order = np.argsort(self.moments.place, kind="stable")
        return between_patients(order, self.people["subject_id"].to_numpy(), sizes, EVENTS_A_BATCH)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, moments=self.moments[rows], people=self.people.take(np.arange(len(self))[rows]))

    def __len__(self) -> int:
        return self.people.num_rows

    def pooled(self, sources: Iterable[Source]) -> Series:
        return self.events.pooled(self.sources[source] for source in sources)

    def ancestors(self) -> dict[str, list[str]]:
        """Of each code that has a series. Nothing rolls up to a hidden code."""
        held = pa.array({source.code for source in self.sources}, pa.string())
        codes = self.store.codes.select(["code", "ancestors"]).filter(pc.field("code").isin(held)).to_pylist()
        return {each["code"]: [code for code in each["ancestors"] or () if code not in self.hidden] for each in codes}

    def codes_of(self, variable: str) -> frozenset[str]:
        """The codes that a column's `variable` is computed from."""
        if variable == SCORE and self.score:
            return self.score.codes.codes
        own = {source.code for source in self.sources if variable in (source.code, f"{source.code} {source.unit}")}
        if variable.startswith(LISTED):
            return frozenset(code for each in own for code in self.listed[each.removeprefix(LISTED)].codes)
        return frozenset(own | {code for code, above in self.ancestors().items() if variable in above})


def is_named(code: str) -> bool:
    return code == SCORE or code.startswith(LISTED)


def _sources(
    connection: duckdb.DuckDBPyConnection,
    listed: Mapping[str, CodeSet],
    score: Score | None,
    numbers: dict[Source, int],
) -> pa.Table:
    """The series that each kind of event goes to: those of the named sets that it is in, or else its own."""
    sets = {LISTED + name: codes for name, codes in listed.items()} | ({SCORE: score.codes} if score else {})
    pairs: list[tuple[int, Source]] = []
    named = set()
    table = connection.sql("from kinds order by kind").to_arrow_table()
    kinds = list(zip(*(table[name].to_pylist() for name in ("kind", "sort", "code", "unit", "in_range")), strict=True))
    for variable, codes in sets.items():
        for place in np.flatnonzero(codes.holds(table).to_numpy()):
            kind, sort, _, unit, in_range = kinds[place]
            if sort == ORDER:
                continue
            named.add(kind)
            if variable != SCORE:
                pairs.append((kind, Source(sort, variable, unit)))
            elif score and sort == RESULT and in_range and (score.units is None or unit in score.units):
                pairs.append((kind, Source(sort, SCORE)))
    for kind, sort, code, unit, _ in kinds:
        if kind not in named:  # a site's own code "score" must not join the study's score
            pairs.append((kind, Source(sort, f"local/{code}" if is_named(code) else code, unit)))
    columns = {
        "kind": [kind for kind, _ in pairs],
        "source": [numbers.setdefault(source, len(numbers)) for _, source in pairs],
        "tie_sign": [score.direction if score and source.code == SCORE else 1 for _, source in pairs],
    }
    return pa.table({name: pa.array(column, pa.int32()) for name, column in columns.items()})


def _joined(parts: Iterable[_Part], count: int) -> tuple[RaggedRows, dict[Source, int], pa.Table]:
    """The events by chain, the sources' numbers and the rows, numbered across shards."""
    shelved, numbers = RaggedRows(count), dict[Source, int]()
    people, places = [], 0
    for sources, events, rows in parts:
        renumbered = np.array([numbers.setdefault(source, len(numbers)) for source in sources], np.int32)
        columns = [renumbered[events["source"]], events["first"] + places, events["time"], events["value"]]
        shelved.add(places + np.arange(len(rows)), np.bincount(events["chain"], minlength=len(rows)), columns)
        for name in ("chain", "place"):
            rows = rows.set_column(rows.schema.get_field_index(name), name, pa.array(rows[name].to_numpy() + places))
        people.append(rows)
        places += rows.num_rows
    return shelved, numbers, pa.concat_tables(people).sort_by("row")
