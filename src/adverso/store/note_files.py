"""A store's notes, in a file for each shard that has any."""

from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adverso.outputs import Draft
from adverso.store import schema
from adverso.store.database import digest_of

_ROW_GROUP = 2000


class NoteWriter:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._staged: dict[int, Path] = {}
        self.count = 0
        self.digest = 0  # the sum of the written notes' hashes

    def add(self, notes: pa.Table) -> None:
        """Stage notes that have a `shard` and the columns of `schema.NOTES`."""
        self.count += len(notes)
        for shard in notes["shard"].unique().to_pylist():
            if shard not in self._staged:
                self._staged[shard] = self._draft.work / f"notes-{shard}.arrows"
                self._staged[shard].write_bytes(schema.NOTES.serialize())
            own = notes.filter(pc.field("shard") == shard).select(schema.NOTES.names).cast(schema.NOTES)
            with self._staged[shard].open("ab") as file:
                file.writelines(batch.serialize() for batch in own.to_batches())

    def finish(self, database: duckdb.DuckDBPyConnection) -> None:
        for shard, staged in self._staged.items():
            with pa.OSFile(str(staged)) as file:
                notes = pa.ipc.open_stream(file).read_all()
            self.digest += digest_of(database, notes)
            path = self._draft.result / schema.NOTES_FILE.format(index=shard)
            path.parent.mkdir(exist_ok=True)
            order = [(name, "ascending") for name in ("subject_id", "time", "note_id")]
            pq.write_table(notes.sort_by(order), path, row_group_size=_ROW_GROUP, compression="zstd")
