"""Information gain, in bits."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from adverso.ragged import order_within, stretches

_CELLS_AT_ONCE = 200_000


def gain(groups: np.ndarray) -> np.ndarray:
    """Of a division into groups. The last two axes are the groups, and their numbers of cases and non-cases."""
    return (_total_entropy(groups.sum(axis=-2)) - _total_entropy(groups).sum(axis=-1)) / groups.sum(axis=(-2, -1))


def best_split_gains(columns: sparse.csr_array, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column, the gain of its best cut into lower and higher values."""
    sides = np.column_stack([weights * (labels == 1), weights * (labels != 1)])
    by_column = columns.tocsc()
    parts = (by_column[:, first:stop] for first, stop in stretches(by_column.indptr, _CELLS_AT_ONCE))
    return np.concatenate([_best_cuts(part.tocoo(), sides) for part in parts])


def _best_cuts(cells: sparse.coo_array, sides: np.ndarray) -> np.ndarray:
    width = cells.shape[1]
    stored = np.column_stack([np.bincount(cells.col, side[cells.row], width) for side in sides.T])
    # A column's zeros enter as one value, so that the work follows the stored cells.
    owners, values = np.append(cells.col, np.arange(width)), np.append(cells.data, np.zeros(width))
    order = order_within(owners, values)
    owners, values, whole = owners[order], values[order], sides.sum(axis=0)
    below = np.concatenate([sides[cells.row], whole - stored])[order].cumsum(axis=0) - owners[:, None] * whole
    cuts = np.flatnonzero((owners[1:] == owners[:-1]) & (values[1:] > values[:-1]))
    gains = np.zeros(width)
    np.maximum.at(gains, owners[cuts], gain(np.maximum(np.stack([below[cuts], whole - below[cuts]], axis=1), 0)))
    return gains


def _total_entropy(counts: np.ndarray) -> np.ndarray:
    total = counts.sum(axis=-1)
    return (xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)) / np.log(2)
