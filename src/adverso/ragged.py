"""Runs of any length, laid end to end in one array."""

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of some runs starts when they are laid end to end, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges `start, start + 1, ...` of the given lengths, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
