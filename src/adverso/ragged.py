"""Runs of any length, laid end to end in one array."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import sparse


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of some runs starts when they are laid end to end, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges `start, start + 1, ...` of the given lengths, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def stretches(offsets: np.ndarray, size: int) -> Iterable[tuple[int, int]]:
    """Neighbouring runs in groups, one at least. Beside its last run, each group has `size` lines at most."""
    return pairwise([0, *(np.flatnonzero(np.diff(offsets[:-1] // size)) + 1).tolist(), len(offsets) - 1])


def sparse_rows(values: np.ndarray, columns: np.ndarray, offsets: np.ndarray, width: int) -> sparse.csr_array:
    """A matrix that shares these arrays. With wider offsets, SciPy would copy the columns to match."""
    offsets = offsets.astype(columns.dtype, copy=False) if offsets[-1] < 2**31 else offsets
    return sparse.csr_array((values, columns, offsets), shape=(len(offsets) - 1, width))


def order_within(owners: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The order by owner and then by value, as float32. One sort of packed keys is far quicker than `lexsort`."""
    bits = values.astype(np.float32, copy=False).view(np.int32)
    return np.argsort((owners.astype(np.int64) << 32) + (bits ^ ((bits >> 31) & 0x7FFFFFFF)))
