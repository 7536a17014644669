"""A hospital's token sequences, which stay on a shelf until a batch of them is wanted."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from adverso.features.shelved_rows import ShelvedRows
from adverso.ragged import offsets_of, spans
from adverso.sequences import COLUMNS, Sequences


def shelved(count: int, parts: Iterable[tuple[np.ndarray, Sequences]]) -> Sequences:
    """`count` sequences, from parts that come with the numbers of theirs."""
    columns = ((numbers, part.offsets, {name: getattr(part, name) for name in COLUMNS}) for numbers, part in parts)
    return _sequences(ShelvedRows.of(count, columns))


def _sequences(rows: ShelvedRows) -> Sequences:
    return _ShelvedSequences(rows).in_memory if rows.is_small else _ShelvedSequences(rows)


class _ShelvedSequences(Sequences):
    """Indexing and cutting take little memory. Naming a column, such as `tokens`, reads all the sequences."""

    _rows: ShelvedRows

    def __init__(self, rows: ShelvedRows) -> None:
        vars(self).update(_rows=rows, offsets=offsets_of(rows.lengths))

    def __getattr__(self, name: str) -> Any:
        if name not in COLUMNS:
            raise AttributeError(name)
        return getattr(self.in_memory, name)

    def __getitem__(self, indices: np.ndarray | slice) -> Sequences:
        return _sequences(self._rows.take(indices))

    @cached_property
    def in_memory(self) -> Sequences:
        return Sequences(self.offsets, **self._rows.read())

    def parts(self) -> Iterator[tuple[np.ndarray, Sequences]]:
        return ((numbers, self[numbers].in_memory) for numbers in self._rows.parts())

    def without_day_separators(self) -> Sequences:
        return self._each(Sequences.without_day_separators)

    def newest(self, limit: int) -> Sequences:
        return self._each(lambda part: part.newest(limit))

    def pieces(self, limit: int) -> Sequences:
        counts = self.piece_counts(limit)
        firsts = offsets_of(counts)
        return shelved(
            firsts[-1], ((spans(firsts[own], counts[own]), part.pieces(limit)) for own, part in self.parts())
        )

    def _each(self, change: Callable[[Sequences], Sequences]) -> Sequences:
        return shelved(len(self), ((numbers, change(part)) for numbers, part in self.parts()))
