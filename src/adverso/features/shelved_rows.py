"""A choice among rows that lie on a shelf. Choosing again copies only their numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adverso.ragged import offsets_of, stretches
from adverso.scratch import RaggedRows

PART = 500_000  # lines that are worked on at once

_BLOCK = 16_000  # lines that are shelved together, and so the most that are read in vain for a row of a batch

Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class ShelvedRows:
    every: RaggedRows
    names: list[str]
    chosen: np.ndarray

    @classmethod
    def of(cls, count: int, parts: Iterable[tuple[np.ndarray, np.ndarray, Columns]]) -> Self:
        """Each part has the numbers of some of the rows, their offsets, and columns that hold them end to end."""
        every, names = RaggedRows(count), []
        for numbers, offsets, columns in parts:
            names, lengths = list(columns), np.diff(offsets)
            for first, stop in stretches(offsets, _BLOCK):
                lines = slice(offsets[first], offsets[stop])
                every.add(numbers[first:stop], lengths[first:stop], [column[lines] for column in columns.values()])
        return cls(every, names, np.arange(count))

    @property
    def lengths(self) -> np.ndarray:
        return self.every.lengths[self.chosen]

    @property
    def is_small(self) -> bool:
        return bool(self.lengths.sum() <= PART)

    def take(self, indices: np.ndarray | slice) -> Self:
        return replace(self, chosen=self.chosen[indices])

    def parts(self) -> list[np.ndarray]:
        """Each index once, in parts that are quick to read."""
        order = np.concatenate(self.every.by_part(self.chosen))
        return [order[first:stop] for first, stop in stretches(offsets_of(self.lengths[order]), PART)]

    def read(self) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.every.take(self.chosen)[1], strict=True))
