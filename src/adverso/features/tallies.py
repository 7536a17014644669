"""Each row's history added up by code and look-back window. Nothing here is learned from data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.features.batched import Batched, between_patients
from adverso.features.blocks import Block, Measure, ShelvedBlock, patients_by_column
from adverso.features.settings import FeatureSettings
from adverso.store.history import ROWS, open_history
from adverso.store.store import Shard, Store

_DAYS_AGO = "prediction_time::date - time::date"
ROWS_A_QUERY = 10_000  # patients with many rows each are read in several passes
CELLS_A_BATCH = 500_000

ORDERED = Measure("ordered")


@dataclass(frozen=True)
class Tallies(Batched):
    """Counts of codes, summaries of numeric results, and age and sex, for some rows."""

    codes: Block | ShelvedBlock
    labs: Block | ShelvedBlock
    people: Block
    subject_ids: np.ndarray
    ancestors: Mapping[str, Sequence[str]]
    domains: Mapping[str, str]

    @classmethod
    def of(
        cls,
        store: Store,
        rows: pa.Table,
        settings: FeatureSettings,
        hidden: Collection[str] = (),
        more_ancestors: Mapping[str, Sequence[str]] | None = None,
    ) -> Self:
        """Tallies in the order of `rows`, which have the columns that the gate needs. Nothing rolls up to `hidden`."""
        codes, labs, people = _tallied(store, rows, _queries(*needs(settings)), hidden)
        in_use = store.codes.filter(
            pc.is_in(store.codes["code"], pa.array([key.code for key in codes.keys], pa.string()))
        )
        names, more = in_use["code"].to_pylist(), more_ancestors or {}
        ancestors = {
            code: [above for above in _with_more(code, own, more) if above not in hidden] if hidden or more else own
            for code, own in zip(names, in_use["ancestors"].to_pylist(), strict=True)
        }
        domains = dict(zip(names, in_use["domain"].to_pylist(), strict=True))
        tallies = cls(codes, labs, people.loaded, rows["subject_id"].to_numpy(), ancestors, domains)
        return tallies.loaded() if codes.lengths.sum() <= CELLS_A_BATCH else tallies

    def take(self, rows: np.ndarray) -> Self:
        codes, labs, people = self.codes.take(rows), self.labs.take(rows), self.people.take(rows)
        return replace(self, codes=codes, labs=labs, people=people, subject_ids=self.subject_ids[rows])

    def loaded(self) -> Self:
        return replace(self, codes=self.codes.loaded, labs=self.labs.loaded)

    def batch_places(self) -> list[np.ndarray]:
        codes, ids = self.codes, self.subject_ids
        if isinstance(codes, Block) or not len(self):
            return [np.arange(len(self))]
        parts = (places[np.argsort(ids[places], kind="stable")] for places in codes.shelved.by_part(codes.rows))
        return between_patients(np.concatenate(list(parts)), ids, codes.lengths, CELLS_A_BATCH)

    def events_in(self, sets: np.ndarray) -> np.ndarray:
        """Rows by sets of codes: how many events each has. `sets` says which keys (its rows) are in which set."""
        return self.by_row(lambda batch: batch.codes.matrix(Measure("count")) @ sets)

    def person(self, fact: str) -> np.ndarray:
        """Each row's `age` or `female`, or NaN where that is not known."""
        cells, values = self.people.matrix(Measure("person")).tocoo(), np.full(len(self), np.nan)
        wanted = np.array([key.code == fact for key in self.people.keys], bool)[cells.col]
        values[cells.row[wanted]] = cells.data[wanted]
        return values

    def patients_with(self, block: Literal["codes", "labs"]) -> np.ndarray:
        """How many patients have each of a block's keys."""
        counts = (patients_by_column(getattr(batch, block).cells, batch.subject_ids) for _, batch in self.batches())
        return sum(counts, np.zeros(len(getattr(self, block).keys), np.int64))

    def __len__(self) -> int:
        return len(self.subject_ids)


def needs(settings: FeatureSettings) -> tuple[tuple[int, ...], bool, bool]:
    """What decides the tallies: the windows, and whether there are views and levels."""
    return settings.look_back_days, bool(settings.views), bool(settings.levels)


def _with_more(code: str, ancestors: Sequence[str], more: Mapping[str, Sequence[str]]) -> list[str]:
    return list(dict.fromkeys([*ancestors, *(above for each in (code, *ancestors) for above in more.get(each, ()))]))


class _Query(NamedTuple):
    source: str
    measures: dict[Measure, str]

    def sql(self) -> str:
        measures = ", ".join(f"({sql})::float as m{place}" for place, sql in enumerate(self.measures.values()))
        return f"select row::integer as row, code, unit, {measures} from ({self.source}) group by all"


def _queries(look_back_days: Sequence[int], views: bool, levels: bool) -> list[_Query]:
    """For codes, labs and people. Longer windows come first, and so stay where a shorter one holds the same."""
    windows = {None: "true"} | {days: f"{_DAYS_AGO} <= {days}" for days in sorted(look_back_days, reverse=True)}
    codes = {ORDERED: "nullif(count(*) filter (ordered), 0)"} | {
        Measure("count", days): f"nullif(count(*) filter (not ordered and {inside}), 0)"
        for days, inside in windows.items()
    }
    # Ties in time are broken by value, so that no feature depends on the order of the source's rows.
    last, first = "arg_max(value, (time, value))", "arg_min(value, (time, value))"
    labs = {
        Measure("last"): last,
        Measure("change"): f"case when min(time) < max(time) then {last} - {first} end",
        Measure("limit"): "arg_max(limit_sign, (time, value, limit_sign))",
    } | {
        Measure(name, days): f"{name}(value) filter ({inside})"
        for days, inside in windows.items()
        for name in ("mean", "min", "max")
    }
    if views:
        days = "(epoch(max(time)) - epoch(min(time))) / 86400"
        slope = f"case when min(time) < max(time) then ({last} - {first}) / ({days}) else 0 end"
        labs = {Measure("last"): last, Measure("mean"): "avg(value)"}
        labs |= {Measure("sd"): "coalesce(stddev_samp(value), 0)", Measure("slope"): slope}
    # A vocabulary's standard diagnosis has no ICD levels, but the code that it was mapped from has.
    code = "if(source_code like 'ICD%' and domain = 'condition' and source_code like '%/%', source_code, code)"
    results = """
        select * replace (coalesce(unit, '') as unit),
               case when operator like '>%' then 1 when operator like '<%' then -1 else 0 end as limit_sign
        from history where abs(value) < 1e30
    """
    people = """
        select row, code, '' as unit, value
        from (select row, age, (sex = 'female')::double as female from people) unpivot (value for code in (age, female))
    """
    return [
        _Query(f"select * replace ('' as unit, {code if levels else 'code'} as code) from history", codes),
        _Query(results, labs),
        _Query(people, {Measure("person"): "any_value(value)"}),
    ]


def _tallied(store: Store, rows: pa.Table, queries: list[_Query], hidden: Collection[str]) -> list[ShelvedBlock]:
    blocks = [ShelvedBlock.empty(list(query.measures), len(rows)) for query in queries]
    rows = rows.select(ROWS.names).set_column(0, "row", [np.arange(len(rows))])
    shards = store.manifest["shards"]
    passes = 1 + len(rows) // (ROWS_A_QUERY * shards)
    # Patients were dealt to the shards in turn. Dealt to the passes likewise, a shard's could all fall in one.
    rounds = np.unique(rows["subject_id"].to_numpy(), return_inverse=True)[1] // shards
    for number in range(passes):
        work = partial(_tally, rows.filter(rounds % passes == number), queries, hidden)
        for places, tables in store.stream("Counting history", work):
            for block, table in zip(blocks, tables, strict=True):
                block.add(places, table)
    return blocks


def _tally(
    rows: pa.Table, queries: list[_Query], hidden: Collection[str], shard: Shard
) -> tuple[np.ndarray, list[pa.Table]]:
    own = shard.own(rows)
    with shard.connect() as connection:
        open_history(connection, own.set_column(0, "row", [np.arange(len(own))]), hidden)
        return own["row"].to_numpy(), [connection.sql(query.sql()).to_arrow_table() for query in queries]
