"""One import under way: what the user asked for, and where a format's reader works."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from adverso.outputs import Draft
from adverso.sources.tables import Reading


@dataclass(frozen=True)
class Job:
    source: Path  # a folder or a file; an archive is already unpacked
    vocabulary: Path | None
    mapping: Path | None
    reading: Reading
    database: duckdb.DuckDBPyConnection
    draft: Draft
