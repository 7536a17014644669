"""What was read about some rows, and may be too much to hold at once."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from adverso.ragged import offsets_of, stretches


class Batched:
    """A large cohort's records stay on a shelf. Whatever reads all its rows goes through `batches` or `by_row`."""

    def __len__(self) -> int:
        raise NotImplementedError

    def take(self, rows: np.ndarray) -> Self:
        raise NotImplementedError

    def batch_places(self) -> list[np.ndarray]:
        """Every row once, in batches of whole patients that were shelved together."""
        raise NotImplementedError

    def batches(self) -> Iterator[tuple[np.ndarray, Self]]:
        return ((places, self.take(places)) for places in self.batch_places())

    def by_row(self, function: Callable[[Self], np.ndarray]) -> np.ndarray:
        """What a function of a batch gives for each row, along its first axis."""
        places, results = zip(*((places, function(batch)) for places, batch in self.batches()), strict=True)
        return np.concatenate(results)[np.argsort(np.concatenate(places))]


def between_patients(order: np.ndarray, subject_ids: np.ndarray, sizes: np.ndarray, size: int) -> list[np.ndarray]:
    """Cut an order of rows, in which each patient's lie together, into batches of about `size`."""
    ids = subject_ids[order]
    bounds = np.concatenate([[0], np.flatnonzero(ids[1:] != ids[:-1]) + 1, [len(order)]])
    return [order[bounds[first] : bounds[stop]] for first, stop in stretches(offsets_of(sizes[order])[bounds], size)]
