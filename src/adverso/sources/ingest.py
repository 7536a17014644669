"""Import a source into a store."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from adverso.outputs import PathLike, has_manifest, whole_folder
from adverso.sources import cells, zones
from adverso.sources.files.archives import unpacked
from adverso.sources.formats import format_of
from adverso.sources.job import Job
from adverso.sources.tables import Reading
from adverso.store import times
from adverso.store.database import connect
from adverso.store.store import Store

_DATABASE_MEMORY = "1GB"  # past this DuckDB spills to disk, as with a whole Athena vocabulary


def ingest(
    source: PathLike,
    store: PathLike,
    *,
    vocabulary: PathLike | None = None,
    mapping: PathLike | None = None,
    encoding: str | None = None,
    dates: str | None = None,
    timezone: str | None = None,
    keep_going: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """Import records. Returns the store's path and size, the ledger, and notes on what was absent."""
    options = {"encoding": encoding, "dates": dates, "timezone": timezone, "keep_going": keep_going}
    reading = Reading.checked(options, "ingest")
    inputs = [Path(path).resolve() for path in (source, vocabulary, mapping) if path]
    with (
        whole_folder(store, job={"inputs": inputs}, force=force, inputs=inputs) as draft,
        closing(connect(draft.work / "spill")) as database,
        unpacked(Path(source), draft.work / "source") as files,
        unpacked(Path(vocabulary), draft.work / "vocabulary") if vocabulary else nullcontext() as concepts,
    ):
        database.execute(f"set memory_limit = '{_DATABASE_MEMORY}'; {times.MACROS} {cells.MACROS}")
        if reading.timezone:
            database.execute(zones.conversion(reading.timezone))
        found, job = format_of(Job(files, concepts, Path(mapping) if mapping else None, reading, database, draft))
        writer, records = found.read(job)
        records.notes.extend(zones.zone_notes(records.ledger))
        facts = writer.finish(records, inputs[0].name)
    return {
        "store": str(store),
        **{key: facts[key] for key in ("patients", "events", "notes")},
        "ledger": records.ledger,
    }


@contextmanager
def open_data(data: PathLike) -> Iterator[Store]:
    """Open a store, or import a source into a temporary one."""
    if has_manifest(data) or not Path(data).exists():
        yield Store(data)
        return
    with tempfile.TemporaryDirectory(prefix="adverso-") as folder:
        ingest(data, Path(folder) / "store")
        yield Store(Path(folder) / "store")
