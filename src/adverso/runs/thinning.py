"""Fewer rows that stand for many. Cases are the last to go, since they hold most of what there is to learn."""

from typing import Any

import numpy as np

from adverso.features.shelved_matrix import ShelvedMatrix
from adverso.models.contract import Examples

# Of a matrix that a model is fitted on, at 8 bytes a cell. Fitting needs about three times as much.
MOST_CELLS = 80_000_000
CELLS_ALWAYS_KEPT = 20_000_000
_CONTROLS_A_CASE = 50  # any number more would narrow a coefficient's standard error by 1%


def thinned(
    rows: np.ndarray, sizes: np.ndarray, cases: np.ndarray, most: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Some of `rows`, in order, whose sizes add up to `most` at most, and how many each stands for.

    Half of the room is kept for cases. `sizes` and `cases` go by row number.
    """
    shuffled, factors = random.permutation(rows), np.zeros(len(sizes))
    of_cases, others = shuffled[cases[shuffled]], shuffled[~cases[shuffled]]
    room = max(most // 2, most - sizes[others].sum())
    for side in (of_cases, others):
        some = side[: max(1, np.searchsorted(sizes[side].cumsum(), room, side="right"))]
        factors[some], room = len(side) / max(len(some), 1), most - sizes[some].sum()
    kept = rows[factors[rows] > 0]
    return kept, factors[kept]


def rows_to_fit(
    inputs: Any, rows: np.ndarray, labels: np.ndarray, seed: int, validates: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Those of `rows` that a model is given, and how many each stands for. Only very large matrices are thinned."""
    if not isinstance(inputs, ShelvedMatrix):
        return rows, np.ones(len(rows))
    sizes, cases = inputs.lengths, labels == 1
    enough = (1 + _CONTROLS_A_CASE) * sizes[rows[cases[rows]]].sum()
    most = CELLS_ALWAYS_KEPT if validates else np.clip(enough, CELLS_ALWAYS_KEPT, MOST_CELLS)
    return thinned(rows, sizes, cases, most, np.random.default_rng(seed))


def examples(
    inputs: Any, split: tuple[np.ndarray, np.ndarray], labels: np.ndarray, weights: np.ndarray, seed: int
) -> tuple[Examples, Examples]:
    """To train and to validate on. Rows that weigh nothing are left out."""

    def part(rows: np.ndarray, validates: bool) -> Examples:
        rows, factors = rows_to_fit(inputs, rows[weights[rows] > 0], labels, seed, validates)
        return Examples(inputs[rows], labels[rows], weights[rows] * factors)

    return part(split[0], False), part(split[1], True)
