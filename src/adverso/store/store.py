"""A store opened for reading, and its shards."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adverso.cluster import current_cluster
from adverso.errors import AdversoError
from adverso.outputs import PathLike, manifest_file, read_json, read_manifest, reading
from adverso.progress import Progress
from adverso.store import schema
from adverso.store.database import connect, read_parquet
from adverso.store.one_patient import SubjectIndex, rows_of

Result = TypeVar("Result")

_NOTES_A_BATCH = 2000

_RESPELLED = """
select e.* replace (coalesce(c.b, e.code) as code, coalesce(s.b, e.source_code) as source_code)
from stored e left join spellings c on c.a = e.code left join spellings s on s.a = e.source_code
"""


@dataclass(frozen=True)
class Shard:
    """The whole records of some patients, in a file or in memory."""

    events: Path | pa.Table
    subjects: pa.Table
    periods: pa.Table
    spellings: Mapping[str, str] = field(default_factory=dict)
    notes: Path | None = None
    cohorts: pa.Table = field(default_factory=schema.COHORTS.empty_table)

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A database with the tables `events`, `subjects`, `periods` and `cohorts`."""
        connection = connect()
        if isinstance(self.events, Path):
            with reading(self.events.parent.parent, "ingest"), self.events.open("rb") as file:
                pq.read_metadata(file)
            read_parquet(connection, self.events).create_view("stored")
        else:
            connection.register("stored", self.events)
        if self.spellings:
            connection.register(
                "spellings", pa.table([list(self.spellings), list(self.spellings.values())], ["a", "b"])
            )
        connection.execute(f"create view events as {_RESPELLED if self.spellings else 'from stored'}")
        connection.register("subjects", self.subjects)
        connection.register("periods", self.periods)
        connection.register("cohorts", self.cohorts)
        return connection

    def read_notes(self, columns: list[str] = schema.NOTES.names) -> pa.Table:
        """By patient and time. `columns` must have `subject_id`."""
        return pa.concat_tables([schema.NOTES.empty_table().select(columns), *self.note_batches(columns)])

    def note_batches(self, columns: list[str] = schema.NOTES.names) -> Iterator[pa.Table]:
        """As `read_notes`, with only some of the notes in memory."""
        if not (self.notes and self.notes.exists()):
            return
        with reading(self.notes.parent.parent, "ingest"):
            if len(self.subjects) == 1:
                yield rows_of(self.notes, self.subjects["subject_id"][0].as_py(), columns)
                return
            with pq.ParquetFile(self.notes) as file:
                groups = range(file.num_row_groups)
                step = max(1, round(_NOTES_A_BATCH * len(groups) / max(1, file.metadata.num_rows)))
                for first in groups[::step]:
                    yield self.own(file.read_row_groups(groups[first : first + step], columns))

    def own(self, table: pa.Table) -> pa.Table:
        """The rows of a table that belong to this shard's patients."""
        return _own(table, self.subjects)


def _own(table: pa.Table, subjects: pa.Table) -> pa.Table:
    ids = subjects["subject_id"]
    return table.filter(pc.equal(table["subject_id"], ids[0]) if len(ids) == 1 else pc.is_in(table["subject_id"], ids))


def _absolute(shard: Shard) -> Shard:
    """Workers have working folders of their own."""
    events = shard.events.resolve() if isinstance(shard.events, Path) else shard.events
    return replace(shard, events=events, notes=shard.notes and shard.notes.resolve())


def _run_on(folder: Path, work: Callable[[Shard], Result], shard: Shard) -> Result:
    try:
        return work(shard)
    except (duckdb.InvalidInputException, duckdb.IOException):
        with reading(folder, "ingest"):  # says so, if the cause is a damaged shard
            pq.read_table(shard.events)
        raise


def _overlapping(work: Callable[[Shard], Result], shards: Iterator[Shard]) -> Iterator[Result]:
    """Two at a time, so that one shard's query runs while another's is planned or its result is used."""
    with ThreadPoolExecutor(2) as pool:
        started = deque(pool.submit(work, shard) for shard in islice(shards, 2))
        while started:
            result = started.popleft().result()
            started.extend(pool.submit(work, shard) for shard in islice(shards, 1))
            yield result


class Store:
    """Events in patient shards, with what is known about the patients, the codes and the import.

    `spellings` renames codes as they are read, for a model that knows the same concepts under other codes.
    """

    def __init__(self, path: PathLike, spellings: Mapping[str, str] | None = None) -> None:
        self.path = Path(path)
        self.spellings = spellings or {}
        self.manifest = read_manifest(self.path, "store", schema.FORMAT_VERSION, "ingest")
        self._held: Shard | None = None
        self._index: SubjectIndex | None = None

    @property
    def id(self) -> str:
        """The same for two imports of the same records, and different otherwise."""
        return self.manifest["id"]

    @property
    def is_whole(self) -> bool:
        """False for one patient who is held in memory."""
        return self._held is None

    @property
    def extract_date(self) -> date:
        """The last day on which anyone was under observation."""
        return date.fromisoformat(self.manifest["extract_date"] or "1900-01-01")  # notes alone may have no dates

    @cached_property
    def subjects(self) -> pa.Table:
        return self.read(schema.SUBJECTS_FILE)

    @cached_property
    def periods(self) -> pa.Table:
        return self.read(schema.PERIODS_FILE)

    @cached_property
    def cohorts(self) -> pa.Table:
        return self.read(schema.COHORTS_FILE)

    @cached_property
    def mappings(self) -> pa.Table:
        return pa.table(list(map(self._respelled, self.read(schema.MAPPINGS_FILE).columns)), schema.MAPPINGS.names)

    @cached_property
    def codes(self) -> pa.Table:
        codes = self.read(schema.CODES_FILE)
        ancestors = codes["ancestors"].combine_chunks()
        ancestors = pa.ListArray.from_arrays(ancestors.offsets, self._respelled(ancestors.values))
        codes = codes.set_column(schema.CODES.get_field_index("ancestors"), "ancestors", ancestors)
        return codes.set_column(schema.CODES.get_field_index("code"), "code", self._respelled(codes["code"]))

    @cached_property
    def names(self) -> dict[str, str]:
        """The name of each code in use, or the code itself where it has none."""
        names = pc.coalesce(self.codes["description"], self.codes["code"])
        numbers = self.cohorts["cohort_id"].unique().to_pylist()
        cohorts = {schema.COHORT_CODE.format(id=number): f"cohort {number}" for number in numbers}
        return dict(zip(self.codes["code"].to_pylist(), names.to_pylist(), strict=True)) | cohorts

    @cached_property
    def blank_notes(self) -> pa.Table:
        has_any = (self.path / schema.BLANK_NOTES_FILE).exists()
        return self.read(schema.BLANK_NOTES_FILE) if has_any else schema.BLANK_NOTES.empty_table()

    @cached_property
    def ledger(self) -> list[dict[str, Any]]:
        with reading(self.path, "ingest"):
            return read_json(self.path / schema.LEDGER_FILE)

    def summary(self) -> dict[str, Any]:
        """What every report says about its data."""
        return {
            key: self.manifest[key] for key in ("source", "patients", "events", "extract_date", "synthetic", "notes")
        }

    def concepts(self, where: pc.Expression) -> pa.Table:
        """The part of the vocabulary that meets a condition. The whole may hold millions of concepts."""
        concepts = self.read(schema.CONCEPTS_FILE, where)
        return concepts.set_column(schema.CONCEPTS.get_field_index("code"), "code", self._respelled(concepts["code"]))

    def read(self, file: str, where: pc.Expression | None = None) -> pa.Table:
        with reading(self.path, "ingest"), pq.ParquetFile(self.path / file) as parquet:
            if where is None:
                return parquet.read()
            groups = [parquet.read_row_group(group).filter(where) for group in range(parquet.num_row_groups)]
            return pa.concat_tables([parquet.schema_arrow.empty_table(), *groups])

    def about(self, subject_ids: pa.ChunkedArray) -> pa.Table:
        """The line of the subjects table for each id."""
        return self.subjects.take(pc.index_in(subject_ids, self.subjects["subject_id"]))

    def with_own_ids(self, table: pa.Table) -> pa.Table:
        """A table for users, whose `subject_id` is the one in their source."""
        if self.manifest["integer_ids"]:
            return table
        own_ids = self.about(table["subject_id"])["source_id"]
        return table.set_column(table.schema.get_field_index("subject_id"), "subject_id", own_ids)

    def has_patient(self, source_id: str) -> bool:
        return self._find(source_id) is not None

    def of_patient(self, source_id: str) -> "Store":
        """The same store with just one patient, whose events are held in memory. Threads may call it at once."""
        if (subject := self._find(source_id)) is None:
            raise AdversoError(f"{self.manifest['source']}: no patient has that id. Give it as the source writes it.")
        on_disk = read_manifest(self.path, "store", schema.FORMAT_VERSION, "ingest")
        if (on_disk["id"], on_disk["shards"]) != (self.id, self.manifest["shards"]):  # patients move between shards
            raise AdversoError(f"{self.path}: it was imported again after it was opened. Start the command again.")
        index = subject["shard"][0].as_py()
        with reading(self.path, "ingest"):
            events = rows_of(self.path / schema.SHARD_FILE.format(index=index), subject["subject_id"][0].as_py())
        part = copy(self)
        part.subjects, part._held = subject, replace(self._shard(index, subject), events=events)
        return part

    def periods_of(self, source_id: str) -> pa.Table:
        """A patient's observation periods. One whom the store lacks has none."""
        subject = self._find(source_id)
        return self.periods.slice(0, 0) if subject is None else _own(self.periods, subject)

    def _find(self, source_id: str) -> pa.Table | None:
        if self._index is None or self._index.subjects is not self.subjects:
            self._index = SubjectIndex(self.subjects)
        return self._index.find(source_id)

    def shards(self) -> Iterator[Shard]:
        if self._held:
            yield self._held
            return
        for index in range(self.manifest["shards"]):
            yield self._shard(index, self.subjects.filter(pc.equal(self.subjects["shard"], index)))

    def _shard(self, index: int, subjects: pa.Table) -> Shard:
        periods, cohorts = (_own(table, subjects) for table in (self.periods, self.cohorts))
        events, notes = (self.path / file.format(index=index) for file in (schema.SHARD_FILE, schema.NOTES_FILE))
        return Shard(events, subjects, periods, self.spellings, notes, cohorts)

    def map(self, step: str, work: Callable[[Shard], Result]) -> list[Result]:
        """Run a function of one shard on each, in order. `step` names it in progress lines.

        On a cluster, `work` is pickled with all that it refers to. So it must only return, and not refer to the store.
        """
        return list(self.stream(step, work))

    def stream(self, step: str, work: Callable[[Shard], Result]) -> Iterator[Result]:
        """As `map`, holding only the results that are under way."""
        progress, run = Progress(step, self.manifest["shards"]), partial(_run_on, self.path, work)
        cluster = current_cluster() if self.is_whole else None
        shards = self.shards()
        if cluster:
            done = cluster.map(run, map(_absolute, shards), manifest_file(self.path))
        else:
            done = _overlapping(run, shards) if self.is_whole and self.manifest["shards"] > 1 else map(run, shards)
        for result in done:
            progress.advance()
            yield result

    def _respelled(self, codes: pa.Array) -> pa.Array:
        if not self.spellings:
            return codes
        respelled = pa.array(self.spellings.values()).take(pc.index_in(codes, pa.array(list(self.spellings))))
        return pc.coalesce(respelled, codes)
