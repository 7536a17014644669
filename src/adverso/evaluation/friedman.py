"""Several methods on several tasks: Friedman's test, and which pairs differ by Bergmann and Hommel's procedure."""

from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import chdtrc, erfc, fdtrc

from adverso.evaluation.estimates import holm

_MOST_FOR_BERGMANN_HOMMEL = 9  # ten methods have 115,975 partitions, and Holm's procedure is nearly as strong


def friedman(scores: np.ndarray) -> dict[str, Any]:
    """`scores` has a row a task and a column a method, two or more of each. Higher is better, and ranks 1."""
    from scipy.stats import rankdata

    tasks, methods = scores.shape
    ranks = rankdata(-scores, axis=1).mean(axis=0)
    chi_square = max(12 * tasks / (methods * (methods + 1)) * (ranks @ ranks - methods * (methods + 1) ** 2 / 4), 0)
    disagreement = tasks * (methods - 1) - chi_square
    f = (tasks - 1) * chi_square / disagreement if disagreement > 1e-9 else None  # every task ranks them alike
    pairs = list(combinations(range(methods), 2))
    z = np.array([ranks[a] - ranks[b] for a, b in pairs]) / np.sqrt(methods * (methods + 1) / (6 * tasks))
    raw = erfc(np.abs(z) / np.sqrt(2))
    exact = methods <= _MOST_FOR_BERGMANN_HOMMEL
    adjusted = _bergmann_hommel(raw, methods).tolist() if exact else holm(raw.tolist())
    return {
        "mean_ranks": ranks.tolist(),
        "chi_square": float(chi_square),
        "p": float(chdtrc(methods - 1, chi_square)),
        "iman_davenport": f and {"f": float(f), "p": float(fdtrc(methods - 1, (methods - 1) * (tasks - 1), f))},
        "adjustment": "Bergmann-Hommel" if exact else "Holm",
        "pairs": [
            {"first": a, "second": b, "z": float(z[place]), "p": float(raw[place]), "p_adjusted": adjusted[place]}
            for place, (a, b) in enumerate(pairs)
        ],
    }


def _bergmann_hommel(raw: np.ndarray, methods: int) -> np.ndarray:
    sets = _exhaustive_sets(methods)
    bounds = sets.sum(axis=1) * np.where(sets, raw, 1).min(axis=1)
    adjusted, order = np.where(sets, bounds[:, None], 0).max(axis=0), np.argsort(raw, kind="stable")
    adjusted[order] = np.maximum.accumulate(adjusted[order])
    tied = raw[:, None] == raw  # which of two equal pairs came first must not matter
    return np.minimum(np.where(tied, adjusted, 0).max(axis=1), 1)


@cache
def _exhaustive_sets(methods: int) -> np.ndarray:
    """For each way to sort the methods into blocks of equals, the pairs that share a block."""
    partitions = [[0]]
    for _ in range(methods - 1):
        partitions = [[*blocks, block] for blocks in partitions for block in range(max(blocks) + 2)]
    blocks, (first, second) = np.array(partitions), np.triu_indices(methods, 1)
    sets = blocks[:, first] == blocks[:, second]
    return sets[sets.any(axis=1)]
