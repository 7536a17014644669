"""A table that is written as its rows come."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_ROW_GROUP, _MOST_WAITING = 60_000, 1000


class GrowingTable:
    """A Parquet file that takes small tables, and writes large row groups."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._file = pq.ParquetWriter(path, schema)
        self._waiting: list[pa.Table] = []
        self.count = self._written = 0

    def add(self, rows: pa.Table) -> None:
        if len(rows):
            self._waiting.append(rows)
            self.count += len(rows)
        if self.count - self._written >= _ROW_GROUP or len(self._waiting) >= _MOST_WAITING:
            self._flush()

    def close(self) -> None:
        with self._file:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            self._file.write_table(pa.concat_tables(self._waiting))
        self._waiting, self._written = [], self.count
