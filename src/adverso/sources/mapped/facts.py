"""From the rows of a table to staged events. A row may hold many facts, and the ledger counts it once."""

import math
from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.progress import Progress
from adverso.sources import ledger
from adverso.sources.mapped.files import Mapped
from adverso.sources.mapped.items import Slot, slots_of
from adverso.sources.mapped.kinds import ABOUT_PERSON, NO_CODE, NO_VALUE, NOT_YES_OR_NO, Kinds
from adverso.sources.mapped.layout import TRAITS, Layout
from adverso.sources.mapped.rows import Row
from adverso.sources.mapped.survey import repeats
from adverso.sources.mapped.unpivot import OF_STAY, cells_of, results_query, unpivoted
from adverso.store.picking import picked_rows
from adverso.store.writer import StoreWriter

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 250_000, 1_000_000
_UNREADABLE = {
    ledger.NO_TIME: "Fill in the time, or the visit.",
    ledger.BAD_TIME: "Write dates like 2024-03-31, or list the cell's word under `missing`.",
    NOT_YES_OR_NO: "List the cell's word under `values` or `missing`.",
}
_VISIT_ID = "coalesce(try_cast(visit as bigint), text_id(visit)) as visit_id"

# A fact with no time of its own takes that of its visit's end. What is known at the end is never known before it.
_EVENTS = f"""
with timed as (
    select * exclude (time, known), coalesce(time, if(at_start, stay_start, greatest(stay_start, stay_finish))) as time,
           greatest(known, case when at_start then stay_start_known when at_end then stay_discharge end) as known_at
    from facts
)
select row, slot, kind, subject_id, shard, time, known_at, {_VISIT_ID}, value, dose,
       case when not is_placeholder(given_end) and given_end >= start_of_day(time) then given_end end as end_time,
       case when end_time is not null then end_known end as end_known_at,
       coalesce(kind_problem, case when time is null then '{ledger.NO_TIME}'
           when is_unreadable(time) or time > timestamp '2999-01-01' then '{ledger.BAD_TIME}' end) as problem
from timed
"""
_VISITS = f"""
select subject_id, shard, start as time, start_known as known_at, finish as end_time, finish_known as end_known_at,
       {_VISIT_ID}, null::double as value, null::double as dose, list_position($codes, code) - 1 + $first as kind
from stays join known_subjects on subject = source_id order by subject_id, start, visit
"""


class FactReader:
    """Hands the events of one table after another to a writer."""

    def __init__(self, database: duckdb.DuckDBPyConnection, writer: StoreWriter, expected_rows: int) -> None:
        self._database, self._writer, self.kinds = database, writer, Kinds(database)
        self._progress = Progress("Reading rows, of an estimated total", expected_rows)
        self._staged = 0

    def read_visits(self) -> None:
        codes = [code for (code,) in self._database.sql("select distinct code from stays order by 1").fetchall()]
        if codes:
            given = {"codes": codes, "first": self.kinds.add_visits(codes)}
            self._stage(self._database.sql(_VISITS, params=given).to_arrow_table())

    def read(self, source: Mapped) -> list[str]:
        """Returns what the user should be told about the table."""
        layout, slots, row = source.layout, slots_of(source), Row(self._database, source)
        parts = {n: slot for n, slot in enumerate(slots) if (slot.item.holds not in TRAITS if slot.wide else not n)}
        cells = {alias: row.of_stay(name) for name, alias in OF_STAY.items()}
        for place, slot in parts.items():
            cells |= {f"{name}_{place}": sql for name, sql in cells_of(row, slot).items()}
        for slot in slots:  # so that a row which lacks only its id is not taken for an empty one
            row.cells.raw(slot.column or "")
        query, results = row.query(cells, known_only=True), results_query(row, slots, parts)
        id_name = layout.row_id or (None if parts else layout.visit_id or layout.subject_id)
        repeated = pa.array(repeats(self._database, source, id_name) if id_name else [], pa.int64())
        used_anyway = bool(layout.visit_start) or not parts or any(s.wide and s.item.holds in TRAITS for s in slots)
        tally = _Tally()
        source.table.account.remedies |= _remedies(source.layout)
        if parts:
            self.kinds.start(slots)
        step = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(len(parts), 1))
        for batch in source.table.batches(row.cells.used):
            for piece in _evenly_cut(batch, step):
                rows = _in_order(row.cells.over(piece, query).to_arrow_table())
                problems = pc.if_else(pc.is_in(rows["position"], repeated), ledger.REPEAT, None)
                problems = pc.coalesce(rows["problem"], problems)
                if parts:
                    events = self._events(self._with_results(unpivoted(rows, parts, pc.is_null(problems)), results))
                    tally.add(events, rows["position"])
                    problems = problems if used_anyway else pc.coalesce(problems, _row_problems(events, len(rows)))
                source.table.account.sift(pa.table({"position": rows["position"], "problem": problems}))
            self._progress.advance(len(batch))
        source.table.account.require_readable()
        return [*tally.remarks(source, slots), *self._absent_codes(source, slots)]

    def _with_results(self, facts: pa.Table, query: str) -> pa.Table:
        """The other columns are spared the way through DuckDB and back."""
        self._database.register("facts", facts.append_column("position", pa.array(np.arange(len(facts)))))
        results = _in_order(self._database.sql(query).to_arrow_table()).drop_columns("position")
        return pa.table([*facts.columns, *results.columns], [*facts.column_names, *results.column_names])

    def _events(self, facts: pa.Table) -> pa.Table:
        """Stage the usable facts. Returns the `row`, `slot` and `problem` of all."""
        if not len(facts):
            return pa.schema({"row": pa.int64(), "slot": pa.int32(), "problem": pa.string()}).empty_table()
        places = self.kinds.places(facts)
        described = self.kinds.own.select(["at_start", "at_end", "problem"]).take(places)
        for name, column in zip(("at_start", "at_end", "kind_problem"), described.columns, strict=True):
            facts = facts.append_column(name, column)
        facts = facts.append_column("kind", pc.add(places, self.kinds.first))
        events = self._database.register("facts", facts).sql(_EVENTS).to_arrow_table()
        all_usable = events["problem"].null_count == len(events)
        self._stage(events if all_usable else events.filter(pc.is_null(events["problem"])))
        return events.select(["row", "slot", "problem"])

    def _stage(self, events: pa.Table) -> None:
        self._writer.add(events.append_column("position", pa.array(np.arange(len(events)) + self._staged)))
        self._staged += len(events)

    def _absent_codes(self, source: Mapped, slots: list[Slot]) -> list[str]:
        met = self.kinds.met() if source.layout.code else set()
        absent = [x.key for n, x in enumerate(slots) if x.key and not x.wide and n not in met]
        absent = [key for key in absent if key not in source.columns]
        return [f"No row of {source.table.account.table} has these codes: {', '.join(absent)}."] if absent else []


def _remedies(layout: Layout) -> dict[str, str]:
    remedies = {NO_CODE: "Fill in the code."}
    if layout.visit_id and not layout.visit_start:
        remedies[ledger.NO_TIME] = "Fill in the time, or give a visit_id that the table of visits has."
    if any(time.offset for time in layout.times()):
        offsets = "Write offsets as numbers or, where their unit is hours, as hours:minutes."
        remedies |= dict.fromkeys((ledger.BAD_TIME, ledger.BAD_END), offsets)
    if any(time.order for time in layout.times()):
        remedies[ledger.NO_TIME] = "Give each row a number in the column that holds the order."
    return remedies


def _evenly_cut(batch: pa.Table, about: int) -> list[pa.Table]:
    """A few rows left over would cost as much to plan and join as a whole piece."""
    size = math.ceil(len(batch) / max(round(len(batch) / about), 1))
    return [batch.slice(start, size) for start in range(0, len(batch), size)]


def _in_order(rows: pa.Table) -> pa.Table:
    """A join may have shuffled them."""
    positions = rows["position"].to_numpy()
    return picked_rows(rows, np.argsort(positions, kind="stable")) if (np.diff(positions) < 0).any() else rows


def _row_problems(events: pa.Table, rows: int) -> pa.Array:
    """A row is stored if any of its facts was used, and else set aside for the reason of one of them."""
    row, problems = events["row"].to_numpy(), events["problem"].combine_chunks()
    used = np.zeros(rows, bool)
    used[row[pc.fill_null(pc.equal(problems, ABOUT_PERSON), True).to_numpy(zero_copy_only=False)]] = True
    reason = np.full(rows, len(problems))
    telling = np.flatnonzero(pc.fill_null(pc.not_equal(problems, NO_VALUE), False).to_numpy(zero_copy_only=False))
    reason[row[telling]] = telling
    return pa.concat_arrays([problems, pa.array([NO_VALUE])]).take(pa.array(reason, mask=used))


class _Tally:
    """The cells of wide columns, of which some may be lost from a row that is stored."""

    def __init__(self) -> None:
        self._filled: Counter[int] = Counter()
        self._lost: Counter[tuple[int, str]] = Counter()
        self._first: dict[tuple[int, str], int] = {}

    def add(self, events: pa.Table, positions: pa.ChunkedArray) -> None:
        groups = events.filter(pc.is_valid(events["slot"])).group_by(["slot", "problem"])
        for group in groups.aggregate([("row", "count"), ("row", "min")]).to_pylist():
            self._filled[group["slot"]] += group["row_count"]
            if group["problem"] in _UNREADABLE:
                self._lost[group["slot"], group["problem"]] += group["row_count"]
                self._first.setdefault((group["slot"], group["problem"]), positions[group["row_min"]].as_py())

    def remarks(self, source: Mapped, slots: list[Slot]) -> list[str]:
        """Stops where a column loses too many."""
        account, remarks = source.table.account, []
        for (place, reason), count in sorted(self._lost.items()):
            filled = self._filled[place]
            lost = f"{count:,} of the {filled:,} cells in column {slots[place].key} can't be used ({reason})."
            if count > ledger.MOST_UNREADABLE * filled and not account.keep_going:
                raise AdversoError(
                    f"{account.place(self._first[place, reason])}: {lost} {_UNREADABLE[reason]} To import the other "
                    "cells without them, add --keep-going."
                )
            remarks.append(f"In {account.table}, {lost}")
        return remarks
