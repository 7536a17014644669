"""DuckDB, set up the one way that Adverso uses it."""

from pathlib import Path

import duckdb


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
