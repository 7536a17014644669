"""A store opened for reading, and its shards."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adverso.outputs import PathLike, read_json, read_manifest, reading
from adverso.progress import Progress
from adverso.store import schema
from adverso.store.database import connect

Result = TypeVar("Result")


@dataclass(frozen=True)
class Shard:
    """The whole records of some patients, in a file or in memory."""

    events: Path | pa.Table
    subjects: pa.Table
    periods: pa.Table

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A database with the tables `events`, `subjects` and `periods`."""
        connection = connect()
        if isinstance(self.events, Path):
            with reading(self.events.parent.parent, "ingest"), self.events.open("rb") as file:
                pq.read_metadata(file)
            # DuckDB reads a path as a pattern, and folder names may hold its special characters.
            pattern = "".join(f"[{char}]" if char in "*?[" else char for char in str(self.events))
            connection.read_parquet(pattern, hive_partitioning=False).create_view("events")
        else:
            connection.register("events", self.events)
        connection.register("subjects", self.subjects)
        connection.register("periods", self.periods)
        return connection

    def own(self, table: pa.Table) -> pa.Table:
        """The rows of a table that belong to this shard's patients."""
        return table.filter(pc.is_in(table["subject_id"], self.subjects["subject_id"]))


class Store:
    """Events in patient shards, with what is known about the patients, the codes and the import."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.manifest = read_manifest(self.path, "store", schema.FORMAT_VERSION, "ingest")

    @property
    def id(self) -> str:
        """The same for two imports of the same records, and different otherwise."""
        return self.manifest["id"]

    @property
    def extract_date(self) -> date:
        """The last day on which anyone was under observation."""
        return date.fromisoformat(self.manifest["extract_date"])

    @cached_property
    def subjects(self) -> pa.Table:
        return self.read(schema.SUBJECTS_FILE)

    @cached_property
    def periods(self) -> pa.Table:
        return self.read(schema.PERIODS_FILE)

    @cached_property
    def codes(self) -> pa.Table:
        return self.read(schema.CODES_FILE)

    @cached_property
    def ledger(self) -> list[dict[str, Any]]:
        with reading(self.path, "ingest"):
            return read_json(self.path / schema.LEDGER_FILE)

    def read(self, file: str, where: pc.Expression | None = None) -> pa.Table:
        with reading(self.path, "ingest"), pq.ParquetFile(self.path / file) as parquet:
            if where is None:
                return parquet.read()
            groups = [parquet.read_row_group(group).filter(where) for group in range(parquet.num_row_groups)]
            return pa.concat_tables([parquet.schema_arrow.empty_table(), *groups])

    def shards(self) -> Iterator[Shard]:
        for index in range(self.manifest["shards"]):
            subjects = self.subjects.filter(pc.equal(self.subjects["shard"], index))
            periods = self.periods.filter(pc.is_in(self.periods["subject_id"], subjects["subject_id"]))
            yield Shard(self.path / schema.SHARD_FILE.format(index=index), subjects, periods)

    def map(self, step: str, work: Callable[[Shard], Result]) -> list[Result]:
        """Run a function of one shard on each, in order. `step` names it in progress lines."""
        progress = Progress(step, self.manifest["shards"])
        results = []
        for shard in self.shards():
            results.append(work(shard))
            progress.advance()
        return results
