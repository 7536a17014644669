"""Rows sorted once by score, which every measure of discrimination starts from."""

import numpy as np


class Ranking:
    """The distinct scores, highest first. Level k stands for the rule "score ≥ thresholds[k]"."""

    def __init__(self, scores: np.ndarray) -> None:
        ascending, position = np.unique(scores, return_inverse=True)
        self.thresholds = ascending[::-1]
        self.levels = len(ascending) - 1 - position

    def at(self, amounts: np.ndarray | None = None) -> np.ndarray:
        """The rows' amounts summed within each level."""
        return np.bincount(self.levels, amounts, minlength=len(self.thresholds))

    def down_to(self, amounts: np.ndarray | None = None) -> np.ndarray:
        """The rows' amounts summed over all that each level's rule flags."""
        return np.cumsum(self.at(amounts))

    def steps(self, most: int, least_rows: int, rows: np.ndarray | None = None) -> np.ndarray:
        """The last level of up to `most` runs of levels, of about equal size and at least `least_rows` rows each.

        `rows` marks the rows that count. Tied rows are never parted.
        """
        reached = self.down_to(rows)
        total = reached[-1]
        count = int(max(1, min(most, total // least_rows)))
        ends, taken = [], 0
        for end in np.searchsorted(reached, np.arange(1, count) * total // count):
            if reached[end] - taken >= least_rows and total - reached[end] >= least_rows:
                ends.append(end)
                taken = reached[end]
        return np.array([*ends, len(reached) - 1])
