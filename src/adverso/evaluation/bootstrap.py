"""The bootstrap of patients, for statistics that are functions of sums over rows."""

import numpy as np

from adverso.evaluation.estimates import Estimate, estimate

REPLICATES = 1000
# Past this many patients they are dealt at random into blocks, which are resampled in their place. Blocks are as
# independent as patients, so a sum keeps its variance, and the cost stops growing with the cohort.
MOST_BLOCKS = 2000


class Bootstrap:
    def __init__(self, patients: np.ndarray, seed: int) -> None:
        random = np.random.default_rng(seed)
        present = np.flatnonzero(np.bincount(patients))
        self._blocks = min(len(present), MOST_BLOCKS)
        block_of_patient = np.zeros(present[-1] + 1, np.int64)
        block_of_patient[present] = random.permutation(len(present)) % self._blocks
        self._block_of_row = block_of_patient[patients]
        draws = random.integers(self._blocks, size=(REPLICATES, self._blocks), dtype=np.int32)
        self._times_drawn = np.array([np.bincount(drawn, minlength=self._blocks) for drawn in draws], np.float32)

    def sums(self, amounts: np.ndarray, columns: np.ndarray | int = 0, width: int = 1) -> np.ndarray:
        """(replicates, width): in each replicate, the rows' amounts summed by their column."""
        table = np.bincount(self._block_of_row * width + columns, amounts, minlength=self._blocks * width)
        return self._times_drawn @ table.reshape(self._blocks, width).astype(np.float32)

    def ratio(self, numerators: np.ndarray, denominators: np.ndarray) -> Estimate:
        above, below = self.sums(numerators), self.sums(denominators)
        return percentile_interval(numerators.sum() / denominators.sum(), above[below > 0] / below[below > 0])


def percentile_interval(value: float, replicates: np.ndarray) -> Estimate:
    low, high = np.quantile(replicates, [0.025, 0.975])
    return estimate(value, min(low, value), max(high, value))
