"""From a table of any layout to staged events: the checks, the ledger and the rules on time that all sources share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.progress import Progress
from adverso.sources import ledger
from adverso.sources.behind import one_behind
from adverso.sources.cells import Cells
from adverso.sources.repeats import id_hash, repeated_rows
from adverso.store.writer import StoreWriter

_PROBLEMS = (
    ledger.EMPTY,
    ledger.NO_PERSON,
    ledger.ROUNDED_ID,
    ledger.UNKNOWN_PERSON,
    ledger.NO_TIME,
    ledger.BAD_TIME,
    ledger.BAD_END,
)

# Where a date and a date-time disagree, the date says when it happened and the later one when it was known.
_ROWS = """
with cells as (select position, {cells} from batch),
timed as (
    select *, agreed_time(day, moment) as time, agreed_time(end_day, end_moment) as given_end,
           not is_placeholder(given_end) and given_end >= start_of_day(time) as ended
    from cells
)
select position, subject_id, shard, time, greatest(known_from(time), known_from(moment), known_from(known)) as known_at,
       case when ended then given_end end as end_time,
       case when ended then greatest(known_from(given_end), known_from(end_moment), end_known) end as end_known_at,
       visit_id, finite(value) as value, finite(dose) as dose, kind, row_id,
       (case when subject is null then case when time is null then 0 else 1 end
             when subject_id is null then case when is_rounded(subject) then 2 else 3 end
             when time is null then 4
             when is_unreadable(day) or is_unreadable(moment) or is_unreadable(known)
                  or time > timestamp '2999-01-01' then 5
             when is_unreadable(end_day) or is_unreadable(end_moment) then 6 end)::tinyint as problem
from timed left join known_subjects on subject = source_id
"""


@dataclass(frozen=True)
class EventTable:
    """Where a table keeps each part of an event, as expressions from its `cells`.

    What an event is (its codes, unit, route and so on) takes few different values, so it is worked out once for each
    `kind`: each combination of the `kind` expressions. `labels` are the expressions that describe a kind. One of them
    is its `problem`, the reason to set its rows aside.
    """

    cells: Cells
    subject: str
    day: str
    moment: str
    end_day: str
    end_moment: str
    visit: str
    value: str
    dose: str
    row_id: str
    kind: tuple[str, ...]
    labels: Mapping[str, str]
    known: str = "null::timestamp"  # when the row was recorded, where that may be later than its time
    end_known: str = "null::timestamp"

    def query(self) -> str:
        names = ("subject", "day", "moment", "known", "end_day", "end_moment", "end_known")
        varying = [part for part in self.kind if "batch." in part]  # an absent column is as slow to hash as another
        cells = {name: getattr(self, name) for name in names} | {
            "visit_id": self.cells.key(self.visit),
            "value": f"({self.value})::double",
            "dose": f"({self.dose})::double",
            "row_id": id_hash(self.row_id),
            "kind": f"hash({', '.join(varying) or 0})",
        }
        return _ROWS.format(cells=_select_list(cells))


class EventReader:
    """Hands the events of one table after another to a writer, and gathers the labels of their kinds."""

    def __init__(self, writer: StoreWriter, expected_rows: int) -> None:
        self._writer = writer
        self._progress = Progress("Reading rows, of an estimated total", expected_rows)
        self._labels: list[pa.Table] = []
        self._first_position = 0

    def labels(self) -> pa.Table:
        """One row for each kind, in the order of their numbers, which are in the column `kind`."""
        labels = pa.concat_tables(self._labels)
        return labels.append_column("kind", pa.array(np.arange(len(labels), dtype=np.int32)))

    def read(self, events: EventTable) -> None:
        account = events.cells.table.account
        events.cells.table.make_room_for_join(self._writer.patients)
        row_ids = [np.zeros(0, np.uint64)]
        with one_behind(self._writer.add) as stage:
            for size, rows in self._checked(events):
                start = sum(map(len, row_ids))
                positions = rows["position"].to_numpy()
                row_ids.append(np.zeros(size, np.uint64))  # 0 for rows with no id, and for those already set aside
                row_ids[-1][positions - start] = rows["row_id"].to_numpy()
                stage(_replaced(rows, "position", pa.array(positions + self._first_position)))
                self._progress.advance(size)
        account.require_readable()
        repeats = repeated_rows(events.cells, row_ids[1:])
        account.withdraw(ledger.REPEAT, len(repeats), np.sort(repeats)[: ledger.EXAMPLES].tolist())
        self._writer.drop(repeats + self._first_position)
        self._first_position += sum(map(len, row_ids))

    def _checked(self, events: EventTable) -> Iterator[tuple[int, pa.Table]]:
        """The size of each batch and its usable rows, with kinds numbered on from those of earlier tables."""
        cells, query = events.cells, events.query()
        first_kind = sum(map(len, self._labels))
        seen, kind_problems = pa.array([], pa.uint64()), pa.array([], pa.string())
        examples: list[pa.Table] = []

        def describe(rows: pa.Table, labels: Mapping[str, str]) -> pa.Table:
            return cells.over(rows, f"select {_select_list(labels)} from batch order by position").to_arrow_table()

        for batch in cells.table.batches(cells.used):
            rows = cells.over(batch, query).to_arrow_table()
            kinds = pc.index_in(rows["kind"], seen)
            if kinds.null_count:
                new = rows.select(["kind", "position"]).filter(pc.is_null(kinds))
                new = new.group_by("kind", use_threads=False).aggregate([("position", "min")]).sort_by("position_min")
                examples.append(batch.take(pc.subtract(new["position_min"], batch["position"][0])))
                judged = describe(examples[-1], {"problem": events.labels["problem"]})
                seen = pa.concat_arrays([seen, *new["kind"].chunks])
                kind_problems = pa.concat_arrays([kind_problems, *judged["problem"].chunks])
                kinds = pc.index_in(rows["kind"], seen)
            problems = pa.array(_PROBLEMS).take(rows["problem"])
            if kind_problems.null_count < len(kind_problems):
                # A row that is set aside for what it is needs no time.
                others = pc.if_else(pc.equal(problems, ledger.NO_TIME), None, problems)
                problems = pc.coalesce(others, kind_problems.take(kinds), problems)
            rows = _replaced(rows, "kind", pc.add(kinds, pa.scalar(first_kind, pa.int32())))
            yield len(batch), cells.table.account.sift(_replaced(rows, "problem", problems))
        if examples:  # once for the table, since planning this query costs more than running it
            self._labels.append(describe(pa.concat_tables(examples), events.labels))


def _select_list(expressions: Mapping[str, str]) -> str:
    return ", ".join(f'{expression} as "{name}"' for name, expression in expressions.items())


def _replaced(rows: pa.Table, name: str, column: pa.Array) -> pa.Table:
    return rows.set_column(rows.schema.get_field_index(name), name, column)
