"""The events and notes of two stores made one, for a pile of patients at a time."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.progress import Progress
from adverso.store import schema
from adverso.store.note_files import EVENTS_A_NOTE
from adverso.store.refresh import pairing
from adverso.store.staging import Staging
from adverso.store.store import Store
from adverso.store.writer import StoreWriter

ROWS_A_PILE = 1_000_000

_WORDS = "code, source_code, domain, origin, billed, text_value, operator, unit, route"
_NUMBERS = ("subject_id", "time", "known_at", "end_time", "end_known_at", "visit_id", "value", "dose")
_PLACE = [("new", pa.bool_()), ("position", pa.int64())]
_EVENTS = pa.schema([*_PLACE, ("kind", pa.uint64()), *map(schema.EVENTS.field, _NUMBERS)])
_NOTES = pa.schema([*_PLACE, *schema.NOTES])

# A bill goes back to what its own row said, since either export may hold the end of its stay. The writer makes the
# events about the person anew.
_AS_STAGED = f"""
select hash({_WORDS}) as kind, subject_id, time, coalesce(own_known_at, known_at) as known_at, end_time,
       if(billed, own_end_known_at, end_known_at) as end_known_at, visit_id, value, dose
from events where domain <> '{schema.PERSON_DOMAIN}'
"""
_KINDS = f"""
select hash({_WORDS}) as kind, * from (select distinct {_WORDS} from events where domain <> '{schema.PERSON_DOMAIN}')
"""

# A paired row keeps its place, and any end or visit that the new export lacks. `fate` is null for the store's own rows.
_MERGED_EVENTS = f"""
with paired as materialized (
    select o.position, n.kind, n.subject_id, n.time, n.known_at, coalesce(n.end_time, o.end_time) as end_time,
           if(n.end_time is null, o.end_known_at, n.end_known_at) as end_known_at,
           coalesce(n.visit_id, o.visit_id) as visit_id, n.value, n.dose, o.visit_id as old_visit_id,
           hash(o.kind, {", ".join(f"o.{name}" for name in _NUMBERS)}) as was
    from pairs join pile o on o.position = old_position join pile n on n.position = new_position
), visits as (
    select subject_id, old_visit_id as visit_id, min(paired.visit_id) as renumbered
    from paired semi join (from known_kinds where domain = 'visit') using (kind) group by all
)
select * exclude (old_visit_id, was), if(was = hash(kind, {", ".join(_NUMBERS)}), 'known', 'updated') as fate
from paired
union all by name
select pile.* exclude (new) replace (coalesce(if(new, null, renumbered), pile.visit_id) as visit_id),
       if(new, 'added', null) as fate
from pile left join visits using (subject_id, visit_id)
where position not in (select old_position from pairs) and position not in (select new_position from pairs)
"""

_MERGED_NOTES = """
select n.* exclude (new), case when o.position is null then 'added'
            when hash(o.note_id, o.visit_id, o.known_at, o.title, o.text)
               = hash(n.note_id, n.visit_id, n.known_at, n.title, n.text) then 'known' else 'updated' end as fate
from pile n left join pairs on n.position = new_position left join pile o on o.position = old_position where n.new
union all by name
select * exclude (new) from pile where not new and position not in (select old_position from pairs)
"""


class MergedRows:
    """Merges on creation. `new` holds all the patients of `old`, so its subject ids are those of the result.

    `old_events` is a condition on the events of `old` that stay.
    """

    def __init__(
        self, database: duckdb.DuckDBPyConnection, old: Store, new: Store, work: Path, old_events: str = "true"
    ) -> None:
        self._database, self._old, self._new, self._old_events = database, old, new, old_events
        self._events, self._notes = Staging(work, "old-and-new", _EVENTS), Staging(work, "old-and-new-notes", _NOTES)
        self._merged_events = Staging(work, "merged", _EVENTS.remove(0))
        self._merged_notes = Staging(work, "merged-notes", _NOTES.remove(0))
        self._position = 0
        self.event_fates: Counter[str | None] = Counter()
        self.note_fates: Counter[str | None] = Counter()
        self.added_to_the_past = 0  # events on a day before the last that the store had of their patient
        self._spread([old, new])
        progress = Progress("Merging", len(self._events.piles))
        for pile in self._events.piles:
            self._merge_events(pile)
            progress.advance()
        for pile in self._notes.piles:
            self._merge_notes(pile)

    @property
    def size(self) -> int:
        return self.event_fates.total() + EVENTS_A_NOTE * self.note_fates.total()

    def write(self, writer: StoreWriter) -> pa.Table:
        """Hand all rows to the writer, and return their kinds."""
        kinds = self._database.sql("from known_kinds semi join used_kinds using (kind) order by kind").to_arrow_table()
        shards = self._database.sql("select subject_id, shard from known_subjects").to_arrow_table()

        def with_shard(rows: pa.Table) -> pa.Table:
            return rows.append_column(
                "shard", shards["shard"].take(pc.index_in(rows["subject_id"], shards["subject_id"]))
            )

        for pile in self._merged_events.piles:  # positions need to rise only within a patient
            events = self._merged_events.take(pile)
            writer.add(
                with_shard(
                    events.drop_columns("kind").append_column("kind", pc.index_in(events["kind"], kinds["kind"]))
                )
            )
        for pile in self._merged_notes.piles:
            writer.notes.add(with_shard(self._merged_notes.take(pile).sort_by("position")))
        numbers = {"kind": pa.array(np.arange(len(kinds), dtype=np.int32)), "value": pa.nulls(len(kinds), pa.float64())}
        words = {name: kinds[name] for name in kinds.column_names}
        return pa.table(words | numbers | {"prescribed": pa.repeat(False, len(kinds))})

    def _spread(self, stores: Sequence[Store]) -> None:
        """Put each patient's rows from both stores on one pile."""
        events, notes = (sum(store.manifest[key] for store in stores) for key in ("events", "clinical_notes"))
        event_piles, note_piles = (math.ceil(size / ROWS_A_PILE) for size in (events, notes * EVENTS_A_NOTE))
        progress = Progress("Sorting old and new records", sum(store.manifest["shards"] for store in stores))
        self._database.execute("create table used_kinds (kind ubigint)")
        for store in stores:
            for index, shard in enumerate(store.shards()):
                with shard.connect() as connection:
                    self._add_kinds(connection.sql(_KINDS).to_arrow_table())
                    staying = f"{_AS_STAGED} and ({self._old_events if store is self._old else 'true'})"
                    self._stage(self._events, event_piles, store, connection.sql(staying).to_arrow_table())
                if (notes_file := store.path / schema.NOTES_FILE.format(index=index)).exists():
                    self._stage(
                        self._notes, note_piles, store, store.read(notes_file.relative_to(store.path).as_posix())
                    )
                progress.advance()
        old = self._old.subjects
        last_days = {"subject_id": renumbered(old["subject_id"], self._old, self._new), "day": old["last_contact"]}
        self._database.register("last_days", pa.table(last_days))

    def _add_kinds(self, kinds: pa.Table) -> None:
        self._database.register("shard_kinds", kinds).execute(
            """create table if not exists known_kinds as from shard_kinds limit 0;
            insert into known_kinds from shard_kinds anti join known_kinds using (kind)"""
        )

    def _stage(self, staging: Staging, piles: int, store: Store, rows: pa.Table) -> None:
        subject_ids = renumbered(rows["subject_id"], store, self._new)
        columns = {name: rows[name] for name in rows.column_names} | {"subject_id": subject_ids}
        columns |= {"new": pa.repeat(store is self._new, len(rows)), "position": self._position + np.arange(len(rows))}
        self._position += len(rows)
        staging.add(pa.table(columns), pc.index_in(subject_ids, self._new.subjects["subject_id"]).to_numpy() % piles)

    def _merge_events(self, pile: int) -> None:
        database = self._database.register("pile", self._events.take(pile))
        pairing.pair(database, "pile join known_kinds using (kind)", pairing.EVENTS, end="end_time")
        merged = database.sql(_MERGED_EVENTS).to_arrow_table()
        database.register("merged", merged).execute("insert into used_kinds select distinct kind from merged")
        past = "select count(*) from merged join last_days using (subject_id) where fate = 'added' and time < day"
        self.added_to_the_past += database.sql(past).fetchall()[0][0]
        _keep(merged, self._merged_events, pile, self.event_fates)
        database.unregister("pile").unregister("merged")

    def _merge_notes(self, pile: int) -> None:
        database = self._database.register("pile", self._notes.take(pile))
        pairing.pair(database, "pile", pairing.NOTES)
        _keep(database.sql(_MERGED_NOTES).to_arrow_table(), self._merged_notes, pile, self.note_fates)
        database.unregister("pile")


def renumbered(subject_ids: pa.ChunkedArray, store: Store, into: Store) -> pa.ChunkedArray:
    """One store's subject ids as another has them. They differ once any of the user's ids is no integer."""
    same_people = into.subjects["subject_id"].take(pc.index_in(store.subjects["source_id"], into.subjects["source_id"]))
    return same_people.take(pc.index_in(subject_ids, store.subjects["subject_id"]))


def _keep(merged: pa.Table, staging: Staging, pile: int, fates: Counter[str | None]) -> None:
    fates.update({each["values"]: each["counts"] for each in pc.value_counts(merged["fate"]).to_pylist()})
    staging.add(merged, np.full(len(merged), pile))
