"""Arrays that are put aside and read back piece by piece, so that memory need not hold a whole hospital."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import IO

import numpy as np

from adverso.outputs import WriteError
from adverso.ragged import offsets_of, spans

BYTES_IN_MEMORY = 64 * 2**20  # for each shelf, so that small jobs never touch the disk


class Shelf:
    """Threads may share it. Its file has no name, and goes with the last of its arrays or with the process."""

    def __init__(self) -> None:
        self._room, self._lock = BYTES_IN_MEMORY, threading.Lock()
        self._file: IO[bytes] | None = None

    def put(self, array: np.ndarray) -> "Stored":
        """Of numbers or booleans. The caller must not change it afterwards."""
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return Stored(self, array, array.shape, array.dtype)
            with _scratch_errors():
                if self._file is None:
                    self._file = tempfile.TemporaryFile(prefix="adverso-")  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                place = self._file.seek(0, 2)
                self._file.write(np.ascontiguousarray(array).data)
                self._file.flush()
            return Stored(self, place, array.shape, array.dtype)

    def _fill(self, array: np.ndarray, place: int) -> None:
        assert self._file
        with self._lock, _scratch_errors():
            self._file.seek(place)
            self._file.readinto(array.data)  # type: ignore[attr-defined]


@dataclass(frozen=True, eq=False)
class Stored:
    shelf: Shelf
    where: np.ndarray | int  # the array itself, or its place in the shelf's file
    shape: tuple[int, ...]
    dtype: np.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """`array[start:stop]`, which the caller must not change."""
        if isinstance(self.where, np.ndarray):
            return self.where[start:stop]
        lines = range(len(self))[start:stop]
        array = np.empty((len(lines), *self.shape[1:]), self.dtype)
        if array.size:
            self.shelf._fill(array, self.where + lines.start * prod(self.shape[1:]) * self.dtype.itemsize)
        return array


class RaggedRows:
    """Rows of any length, shelved part by part. A row is a run of lines in each of the same few arrays."""

    def __init__(self, count: int) -> None:
        self.lengths, self._starts, self._part_of = np.zeros((3, count), np.int64)
        self._shelf, self._parts = Shelf(), list[list[Stored]]()

    def add(self, rows: np.ndarray, lengths: np.ndarray, arrays: Sequence[np.ndarray]) -> None:
        """The arrays hold these rows end to end."""
        self.lengths[rows], self._starts[rows] = lengths, offsets_of(lengths)[:-1]
        self._part_of[rows] = len(self._parts)
        self._parts.append([self._shelf.put(array) for array in arrays])

    def by_part(self, rows: np.ndarray) -> list[np.ndarray]:
        """Places among `rows`, in groups that are read together."""
        parts = self._part_of[rows]
        order = np.argsort(parts, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(parts[order])) + 1) if len(rows) else []

    def take(self, rows: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Where each of these rows starts and the last one ends, and new arrays that hold them end to end."""
        offsets = offsets_of(self.lengths[rows])
        taken = [np.empty((offsets[-1], *first.shape[1:]), first.dtype) for first in self._parts[0]]
        for places in self.by_part(rows):
            starts, lengths = self._starts[rows[places]], self.lengths[rows[places]]
            low, high = starts.min(), (starts + lengths).max()
            here, there = _lines(starts - low, lengths), _lines(offsets[places], lengths)
            for array, stored in zip(taken, self._parts[self._part_of[rows[places[0]]]], strict=True):
                array[there] = stored.read(low, high)[here]
        return offsets, taken


def _lines(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray | slice:
    ends = starts + lengths
    return slice(starts[0], ends[-1]) if np.array_equal(starts[1:], ends[:-1]) else spans(starts, lengths)


@contextmanager
def _scratch_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"{tempfile.gettempdir()}: a scratch file can't be used there ({error.strerror}). Make room, or set TMPDIR "
            "to another folder."
        ) from error
