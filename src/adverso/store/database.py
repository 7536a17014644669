"""DuckDB, set up the one way that Adverso uses it."""

from pathlib import Path

import duckdb
import pyarrow as pa

MEMORY_LIMIT = "1GB"  # for an import; past this DuckDB spills to disk, as with a whole Athena vocabulary


def connect(spill: Path | None = None) -> duckdb.DuckDBPyConnection:
    """An in-memory database that never downloads an extension, and writes to disk only under `spill`."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(spill or ""),
        }
    )
    connection.execute("set enable_progress_bar = false")
    return connection


def digest_of(database: duckdb.DuckDBPyConnection, rows: pa.Table) -> int:
    """The sum of the rows' hashes, which depends neither on their order nor on how they are cut into files."""
    query = "select coalesce(sum(hash(*columns(*))), 0) from content"
    [(digest,)] = database.register("content", rows).sql(query).fetchall()
    database.unregister("content")
    return digest


def read_parquet(database: duckdb.DuckDBPyConnection, path: Path) -> duckdb.DuckDBPyRelation:
    # DuckDB reads a path as a pattern, and folder names may hold its special characters.
    pattern = "".join(f"[{char}]" if char in "*?[" else char for char in str(path))
    return database.read_parquet(pattern, hive_partitioning=False)
