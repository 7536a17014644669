"""Find each labelled row's patient and prediction time in a store."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import duckdb
import pyarrow as pa

from adverso.cohorts.cohort import Cohort
from adverso.cohorts.labelled.table import binary, read_labels, row_error
from adverso.errors import AdversoError
from adverso.sources import cells
from adverso.sources.tables import Reading
from adverso.store import schema, times
from adverso.store.database import connect
from adverso.store.store import Shard, Store

# A visit is predicted at its end, when its bill is known, and a note once it is written.
_PLACES = {
    "subject_id": "select position, subject_id, prediction_time from labels join subjects on source_id = key",
    "visit_id": """
        select position, subject_id,
               max(coalesce(end_known_at, known_from(start_of_day(time)))) as prediction_time
        from labels join events on visit_id = coalesce(try_cast(key as bigint), text_id(key))
        where domain = 'visit' group by all""",
    "note_id": """
        select position, subject_id, nullif(max(known_at), never()) as prediction_time
        from labels join notes on note_id = key group by all""",
}
_CONFLICTS = {
    "its id belongs to two patients. Give subject_id and prediction_time instead": ("position", "subject_id"),
    "an earlier row has the same patient and time, and another label": ("subject_id, prediction_time", "label"),
    "an earlier row puts the same patient in another split, which would flatter the models": ("subject_id", "split"),
}
_CANDIDATES = """
with distinct_rows as (
    from placed qualify row_number() over (partition by subject_id, prediction_time order by label, position) = 1
)
select s.subject_id, prediction_time, []::text[] as ordered_codes, coalesce(r.split, s.split) as split,
       case when r.subject_id is null or label is null then 'unlabelled' when prediction_time is null then 'untimed'
            when prediction_time < $since::date then 'since' end as step,
       label, label is not distinct from 1 as has_outcome, coalesce(weight, 1) as weight, score_is
from subjects s left join distinct_rows r using (subject_id) order by s.subject_id, prediction_time
"""
_TO_SCORE = f"""
with latest as (
    select subject_id, max(greatest(known_at, if(domain = 'visit', end_known_at, null))) as last_known from events
    where domain <> '{schema.PERSON_DOMAIN}' and known_at < never() and ($at::timestamp is null or known_at <= $at)
    group by subject_id
)
select subject_id, coalesce(prediction_time, if(last_known is null, null, coalesce($at, last_known))) as time,
       []::text[] as ordered_codes, if(time is null, 'no_records', null) as step, false as has_outcome
from subjects left join latest using (subject_id)
left join (select distinct subject_id, prediction_time from placed) using (subject_id) order by subject_id, time
"""


@dataclass(frozen=True)
class LabelledCohort:
    labels: Path
    reading: Reading
    positive: str | None = None

    def build(self, store: Store, since: date | None = None) -> Cohort:
        key, rows = read_labels(self.labels, self.reading)
        rows = rows.set_column(rows.schema.get_field_index("label"), "label", binary(rows, self.positive, self.labels))
        database = (
            connect().register("placed", placed := _placed(store, key, rows)).register("subjects", store.subjects)
        )
        if not placed.num_rows:
            raise AdversoError(f"{self.labels}: no row's {key} is in the store. Write ids as the source does.")
        self._refuse_conflicts(database)
        steps = {"unlabelled": "No label"}
        steps |= {"untimed": "The note has no time"} if key == "note_id" else {}
        steps |= {"since": f"Predicted before {since}"} if since else {}
        return Cohort(
            database.sql(_CANDIDATES, params={"since": since}).to_arrow_table(),
            steps,
            tuple(_unplaced(self.labels, key, rows, placed)),
            has_own_split=rows["split"].null_count < rows.num_rows,
        )

    def _refuse_conflicts(self, database: duckdb.DuckDBPyConnection) -> None:
        for cause, (same, differing) in _CONFLICTS.items():
            clashing = (
                f"select max(position) as position from placed group by {same} having count(distinct {differing}) > 1"
            )
            [(position,)] = database.sql(f"select min(position) from ({clashing})").fetchall()
            if position is not None:
                raise row_error(self.labels, position, cause)


def rows_to_score(store: Store, listed: Path | None, reading: Reading, at: datetime | None) -> Cohort:
    """Patients at the times in the table `listed`, and all others `at` a time or else at the end of their record."""
    placed = pa.schema([("subject_id", pa.int64()), ("prediction_time", schema.TIME)]).empty_table()
    warnings: list[str] = []
    if listed:
        key, rows = read_labels(listed, reading, needs_label=False)
        placed = _placed(store, key, rows)
        warnings = _unplaced(listed, key, rows, placed)

    def find(shard: Shard) -> pa.Table:
        connection = shard.connect().execute(times.MACROS).register("placed", placed)
        return connection.sql(_TO_SCORE, params={"at": at}).to_arrow_table().rename_columns({"time": "prediction_time"})

    candidates = pa.concat_tables(store.map("Finding whom to score", find))
    order = [("subject_id", "ascending"), ("prediction_time", "ascending")]
    steps = {"no_records": "Nothing is on record" + (" by then" if at else "")}
    return Cohort(candidates.sort_by(order), steps, tuple(warnings))


def _placed(store: Store, key: str, rows: pa.Table) -> pa.Table:
    """The rows that the store knows, each with its `subject_id` and `prediction_time`."""

    def find(shard: Shard) -> pa.Table:
        connection = shard.connect().execute(f"{times.MACROS} {cells.MACROS}").register("labels", rows)
        if key == "note_id":
            connection.register("notes", shard.read_notes(["subject_id", "note_id", "known_at"]))
        return connection.sql(_PLACES[key]).to_arrow_table()

    places = pa.concat_tables(store.map("Finding the labelled rows", find))
    return places.join(rows.drop_columns("prediction_time"), "position", join_type="inner")


def _unplaced(path: Path, key: str, rows: pa.Table, placed: pa.Table) -> list[str]:
    lost = rows.join(placed.select(["position"]), "position", join_type="left anti")["position"].to_numpy()
    if not len(lost):
        return []
    return [
        f"{len(lost):,} rows of {path.name} are not used, since the store has no such {key}. The first is at about "
        f"row {lost.min() + 1:,} under the header."
    ]
