"""Write a store from standard tables, whatever the source. Events wait on disk, so they need not fit in memory."""

import hashlib
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from operator import call
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adverso import __version__
from adverso.cluster import current_cluster
from adverso.errors import AdversoError
from adverso.outputs import Draft, write_json, write_manifest
from adverso.progress import Progress
from adverso.store import schema
from adverso.store.code_tables import count_codes, make_code_tables, respelled_kinds
from adverso.store.database import connect
from adverso.store.earlier_people import with_earlier_people
from adverso.store.note_files import NoteWriter
from adverso.store.patients import digests, splits
from adverso.store.shard_file import ShardSummary, write_shard
from adverso.store.staging import Staging
from adverso.store.times import MACROS, observation_periods

EVENTS_A_SHARD = 1_500_000
_MOST_SHARDS_AT_ONCE = 3  # each takes some 400 MB

# `position` numbers the source's rows. `known_at` and `end_known_at` are those of the row alone, before any billing.
_STAGED = pa.schema(
    [
        ("position", pa.int64()),
        ("kind", pa.int32()),
        *map(schema.EVENTS.field, ("subject_id", "time", "known_at", "end_time", "end_known_at")),
        *map(schema.EVENTS.field, ("visit_id", "value", "dose")),
    ]
)

_PERSON_EVENTS = f"""
select subject_id, shard, time, known_from(time) as known_at, code from (
    select subject_id, shard,
           unnest([null, null, null, birth::timestamp, death_time]) as time,
           unnest(['GENDER//' || sex, 'RACE//' || race, 'ETHNICITY//' || ethnicity,
                   if(birth is null, null, '{schema.BIRTH_CODE}'),
                   if(death is null, null, '{schema.DEATH_CODE}')]) as code
    from people
) where code is not null order by subject_id, code
"""

_KINDS = f"""
select * exclude (kind), domain = 'visit' as visit, domain <> '{schema.PERSON_DOMAIN}' as contact,
       code in {schema.INPATIENT_CODES} as inpatient,
       hash(code, source_code, domain, origin, billed, text_value, operator, unit, route) as digest
from (
    from given_kinds
    union all by name
    select kind, code, '{schema.PERSON_DOMAIN}' as domain, 'table' as origin, false as billed, false as prescribed
    from person_kinds
) order by kind
"""


@dataclass(frozen=True)
class Records:
    """What a source has to say once its events are staged.

    By then it has also made two tables in the writer's database: `concepts`, with the columns of `schema.CONCEPTS`,
    and `ancestors` (code, ancestor, parent), where `parent` marks the nearest.
    """

    format: str
    # kind, code, source_code, domain, origin, billed, prescribed, text_value, operator, unit, route, and a value for
    # events that have none of their own
    kinds: pa.Table
    periods: pa.Table  # the columns of `schema.PERIODS`; they may overlap, and an end may be null
    synthetic: bool
    ledger: list[dict[str, Any]]
    notes: list[str]
    mappings: pa.Table = field(default_factory=schema.MAPPINGS.empty_table)
    cohorts: pa.Table = field(default_factory=schema.COHORTS.empty_table)


@dataclass(frozen=True)
class _ShardJob:
    """Leaves the pile as it is, and writes under a new name each time, so that doing a shard twice does no harm."""

    staging: Staging
    dropped: pa.Array
    kinds: pa.Table
    folder: Path

    def write(self, database: duckdb.DuckDBPyConnection, shard: int) -> tuple[Path, ShardSummary]:
        path = self.folder / f"shard-{uuid4().hex}.parquet"
        return path, write_shard(database, _without(self.staging.view(shard), self.dropped), self.kinds, path)

    def write_apart(self, shard: int) -> tuple[Path, ShardSummary]:
        with connect() as database:
            return self.write(database.execute(MACROS), shard)


class StoreWriter:
    """Takes the people, then batches of their events, and last the rest of the records."""

    def __init__(self, database: duckdb.DuckDBPyConnection, draft: Draft, people: pa.Table, events: int) -> None:
        """`people` has source_id, birth, death_time, sex, race and ethnicity; `events` is an estimate.

        The database gains `known_subjects` (source_id, subject_id, shard).
        """
        self.database, self._draft, self.notes = database, draft, NoteWriter(draft)
        self._staging = Staging(draft.work, "events", _STAGED)
        people = with_earlier_people(database, people)
        self.patients = len(people)
        self._shards = max(1, min(len(people), math.ceil(events / EVENTS_A_SHARD)))
        self._dropped = [np.zeros(0, np.int64)]
        self._integer_ids, subject_ids = _subject_ids(database, people["source_id"])
        people = people.append_column("subject_id", subject_ids).sort_by("subject_id")
        people = people.append_column("shard", pa.array(np.arange(len(people), dtype=np.int32) % self._shards))
        people = people.append_column("split", pa.array(splits(people["source_id"].to_pylist()), pa.string()))
        database.register("given_people", people).execute(
            """create table people as select *, death_time::date as death from given_people;
            create view known_subjects as select source_id, subject_id, shard from people"""
        )

    def add(self, events: pa.Table) -> None:
        """Stage events that have a `shard` and the staged columns, and come after all earlier ones in `position`."""
        self._staging.add(events, events["shard"].to_numpy(), np.argsort(events["position"].to_numpy(), kind="stable"))

    def drop(self, positions: np.ndarray) -> None:
        """Take back staged events."""
        self._dropped.append(positions)

    def finish(self, records: Records, source: str) -> dict[str, Any]:
        """Write all files, and return the facts in the manifest."""
        for folder in ("data", "metadata"):
            (self._draft.result / folder).mkdir()
        kinds = self._add_person_events(respelled_kinds(records.kinds))
        self.database.register("kinds", kinds)
        self.database.register("given_mappings", records.mappings).register("given_cohorts", records.cohorts)
        summaries = self._write_shards(kinds, lambda: make_code_tables(self.database, records.kinds))
        self.notes.finish(self.database)
        count_codes(self.database, pa.concat_tables(summary.counts for summary in summaries))
        self.database.register("contacts", pa.concat_tables(summary.contacts for summary in summaries))
        self.database.execute("create table subjects as from people left join contacts using (subject_id)")
        periods, ends_at_last_contact = observation_periods(self.database, records.periods)
        self._write_metadata(source)
        write_json(self._draft.result / schema.LEDGER_FILE, records.ledger)
        facts = {
            "id": self._content_id(summaries),
            "shards": self._shards,
            "patients": sum(self.database.sql("select count(*) from subjects").fetchall()[0]),
            "events": sum(summary.events for summary in summaries),
            "clinical_notes": self.notes.count,
            "source": source,
            "format": records.format,
            "extract_date": pc.max(periods["end_date"]).cast(pa.string()).as_py(),  # none if nothing has a date
            "integer_ids": self._integer_ids,
            "synthetic": records.synthetic,
            "ends_at_last_contact": ends_at_last_contact,
            "notes": records.notes,
        }
        write_manifest(self._draft.result, "store", schema.FORMAT_VERSION, **facts)
        return facts

    def _add_person_events(self, kinds: pa.Table) -> pa.Table:
        """Stage birth, death, sex, race and ethnicity. Returns all kinds, theirs included."""
        events = self.database.sql(_PERSON_EVENTS).to_arrow_table()
        codes = pc.dictionary_encode(events["code"].combine_chunks())
        numbers = np.arange(len(kinds), len(kinds) + len(codes.dictionary), dtype=np.int32)
        own = {name: events[name] for name in events.column_names}
        own |= {"kind": numbers[codes.indices.to_numpy()], "position": np.arange(-len(events), 0)}
        self.add(pa.table({each.name: pa.nulls(len(events), each.type) for each in _STAGED} | own))
        self.database.register("person_kinds", pa.table({"kind": numbers, "code": codes.dictionary}))
        return self.database.register("given_kinds", kinds).sql(_KINDS).to_arrow_table()

    def _write_shards(self, kinds: pa.Table, also: Callable[[], None]) -> list[ShardSummary]:
        """`also` is other work, for the first thread that finds no shard left."""
        job = _ShardJob(self._staging, pa.array(np.concatenate(self._dropped)), kinds, self._draft.work)
        progress, shards = Progress("Writing shards", self._shards), range(self._shards)

        def keep(shard: int, path: Path, summary: ShardSummary) -> ShardSummary:
            path.replace(self._draft.result / schema.SHARD_FILE.format(index=shard))
            self._staging.discard(shard)
            progress.advance()
            return summary

        def write(shard: int) -> ShardSummary:
            with cursors[shard] as database:
                return keep(shard, *job.write(database, shard))

        if cluster := current_cluster():
            also()
            landmark = self._draft.work / "landmark"
            landmark.write_bytes(uuid4().bytes)
            return [keep(shard, *done) for shard, done in enumerate(cluster.map(job.write_apart, shards, landmark))]
        cursors = [self.database.cursor() for _ in shards]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_SHARDS_AT_ONCE)) as threads:
            return list(threads.map(call, [*(partial(write, shard) for shard in shards), also]))[:-1]

    def _write_metadata(self, source: str) -> None:
        meds_split = " ".join(f"when '{ours}' then '{theirs}'" for ours, theirs in schema.MEDS_SPLITS.items())
        meds_columns = pa.schema(map(schema.SUBJECTS.field, ("subject_id", "split")))
        self.database.execute("set threads = 1")  # so that the concepts, too many to sort, always come in one order
        for file, columns, query in (
            (schema.SUBJECTS_FILE, schema.SUBJECTS, "from subjects order by subject_id"),
            (schema.SPLITS_FILE, meds_columns, f"select subject_id, case split {meds_split} end as split from people"),
            (schema.PERIODS_FILE, schema.PERIODS, "from periods"),
            (schema.GIVEN_PERIODS_FILE, schema.PERIODS, "from given_periods order by all"),
            (schema.CODES_FILE, schema.CODES, "from codes"),
            (schema.CONCEPTS_FILE, schema.CONCEPTS, "from store_concepts"),
            (schema.MAPPINGS_FILE, schema.MAPPINGS, "from store_mappings order by all"),
            (schema.COHORTS_FILE, schema.COHORTS, "from given_cohorts order by all"),
        ):
            with pq.ParquetWriter(self._draft.result / file, columns) as parquet:
                for batch in self.database.sql(query).to_arrow_reader(250_000):
                    parquet.write_batch(batch.select(columns.names).cast(columns))
        self.database.execute("reset threads")
        about = {"dataset_name": source, "etl_name": "adverso", "etl_version": __version__, "meds_version": "0.4.1"}
        write_json(self._draft.result / schema.DATASET_FILE, about)

    def _content_id(self, summaries: list[ShardSummary]) -> str:
        """Sums of hashes, which depend neither on the order of rows nor on the number of shards."""
        sums = self.database.sql(
            """select (select sum(hash(source_id)) from subjects), (select sum(hash(*columns(*))) from periods),
                      (select sum(hash(code, ancestors)) from codes),
                      (select sum(hash(*columns(*))) from given_cohorts)"""
        ).fetchall()
        content = [sum(summary.digest for summary in summaries), self.notes.digest, sums]
        return hashlib.sha256(str(content).encode()).hexdigest()[:16]


def _subject_ids(database: duckdb.DuckDBPyConnection, source_ids: pa.ChunkedArray) -> tuple[bool, pa.Array]:
    """Whether the user's ids are all plain integers; and those integers, or else a hash of each id."""
    database.register("ids", pa.table({"id": source_ids}))
    all_integers = "select bool_and(try_cast(id as bigint)::varchar is not distinct from id) from ids"
    if database.sql(all_integers).fetchall()[0][0]:
        return True, source_ids.cast(pa.int64())
    hashes = pa.array(digests(source_ids.to_pylist()).view(np.int64))
    if len(hashes.unique()) < len(hashes):
        raise AdversoError("Two patients' ids have the same 64-bit hash. Number the patients, and import again.")
    return False, hashes


def _without(staged: pa.Table, dropped: pa.Array) -> pa.Table:
    if len(dropped):
        staged = staged.filter(pc.invert(pc.is_in(staged["position"], dropped)))
    return staged.drop_columns("position")
