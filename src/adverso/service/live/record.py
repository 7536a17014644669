"""One patient's record in a run's spelling, with the orders that are being signed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, time
from typing import Any, TypeVar, cast

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from adverso.service.live.assessment import Order
from adverso.store import schema
from adverso.store.prepared import Script
from adverso.store.store import Shard, Store

Result = TypeVar("Result")


class LiveShard(Shard):
    """One patient's events in memory, queried by statements that are planned once."""

    def connect(self) -> duckdb.DuckDBPyConnection:
        script = Script()
        for name in ("events", "subjects", "periods", "cohorts"):
            script.register(name, getattr(self, name))
        return cast(duckdb.DuckDBPyConnection, script)


class LiveRecord(Store):
    """A store that has no folder, with just the codes that are asked about, and at most one patient."""

    def __init__(
        self, manifest: dict[str, Any], tables: Mapping[str, pa.Table], names: dict[str, str], shard: Shard | None
    ) -> None:
        self.manifest, self.spellings, self.names, self._tables, self._held = manifest, {}, names, tables, shard
        self.codes = tables[schema.CODES_FILE]
        if shard:
            self.subjects, self.periods, self.cohorts = shard.subjects, shard.periods, shard.cohorts

    def read(self, file: str, where: pc.Expression | None = None) -> pa.Table:
        return self._tables[file] if where is None else self._tables[file].filter(where)

    def shards(self) -> Iterator[Shard]:
        return iter([self._held] if self._held else [])

    def stream(self, step: str, work: Callable[[Shard], Result]) -> Iterator[Result]:
        return map(work, self.shards())


def with_orders(events: pa.Table, subject_id: int, orders: Sequence[Order], at: datetime) -> pa.Table:
    """The events as they will be once the orders are signed, whether or not they hold them already.

    A recorded order of the same drug on the same day, with no time of day, is taken to be the draft.
    """
    midnight = datetime.combine(at.date(), time.min)
    timeless = _among(events["time"], [midnight]) if at != midnight else pa.repeat(False, len(events))
    drafted = _among(events["code"], [order.code for order in orders])
    events = events.filter(pc.invert(pc.and_(timeless, drafted)))
    held = events.select(["code", "route"]).filter(pc.equal(events["time"], pa.scalar(at, schema.TIME))).to_pylist()
    new = [order for order in orders if {"code": order.code, "route": order.route} not in held]
    known_at = datetime.combine(at.date(), time.max) if at == midnight else at
    common = {"subject_id": subject_id, "time": at, "known_at": known_at, "domain": "drug", "billed": False}
    drafts = pa.Table.from_pylist([order._asdict() | common | {"origin": "table"} for order in new], events.schema)
    return pa.concat_tables([events, drafts])


def observed_until(periods: pa.Table, subject_id: int, at: datetime) -> pa.Table:
    """A patient for whom a drug is being ordered is under observation, so their latest period runs on."""
    day = at.date()
    begun = sorted((each for each in periods.to_pylist() if each["start_date"] <= day), key=lambda p: p["start_date"])
    start, end = (begun[-1]["start_date"], max(day, begun[-1]["end_date"])) if begun else (day, day)
    return pa.table([[subject_id], [start], [end]], schema=schema.PERIODS)


def _among(column: pa.ChunkedArray, values: Sequence[Any]) -> pa.ChunkedArray:
    return pc.is_in(column, pa.array(values, column.type))
