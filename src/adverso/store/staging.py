"""Rows that wait on disk in numbered piles, so that they need not fit in memory."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from adverso.store.picking import picked_rows


class Staging:
    def __init__(self, folder: Path, name: str, columns: pa.Schema) -> None:
        self._folder, self._name, self._columns = folder, name, columns
        self._started: set[int] = set()

    @property
    def piles(self) -> list[int]:
        """Those that hold rows."""
        return sorted(self._started)

    def add(self, rows: pa.Table, piles: np.ndarray, order: np.ndarray | None = None) -> None:
        """Put each row on its pile, as they stand or in the given order. Empty columns take no room."""
        if not len(rows):
            return
        rows = rows.select(self._columns.names).cast(self._columns)
        filled = [name for name in rows.column_names if rows[name].null_count < len(rows)]
        order = np.arange(len(rows)) if order is None else order
        rows = picked_rows(rows.select(filled), order[np.argsort(piles.astype(np.uint16)[order], kind="stable")])
        sizes = np.bincount(piles)
        for pile in np.flatnonzero(sizes).tolist():
            # One at a time: systems limit the files kept open.
            with (
                pa.OSFile(str(self._path(pile)), "ab" if pile in self._started else "wb") as file,
                pa.ipc.new_stream(file, rows.schema) as stream,
            ):
                stream.write_table(rows.slice(sizes[:pile].sum(), sizes[pile]))
            self._started.add(pile)

    def take(self, pile: int) -> pa.Table:
        """A pile's rows, which then leave the disk."""
        rows = self._rows(pile, mapped=False)
        self.discard(pile)
        return rows

    def view(self, pile: int) -> pa.Table:
        """A pile's rows with no copy made. Let go of them before `discard`, since Windows keeps a mapped file."""
        return self._rows(pile, mapped=True)

    def discard(self, pile: int) -> None:
        self._path(pile).unlink(missing_ok=True)
        self._started.discard(pile)

    def _rows(self, pile: int, *, mapped: bool) -> pa.Table:
        parts = [self._columns.empty_table()]
        if pile in self._started:
            with (pa.memory_map if mapped else pa.OSFile)(str(self._path(pile))) as file:
                while file.tell() < file.size():
                    parts.append(pa.ipc.open_stream(file).read_all())
        return pa.concat_tables(parts, promote_options="default")

    def _path(self, pile: int) -> Path:
        return self._folder / f"{self._name}-{pile}.arrows"
