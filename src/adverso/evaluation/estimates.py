"""An estimate with its 95% interval as plain data, the closed-form intervals, and the rows that they count."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Z = 1.959963984540054

Estimate = dict[str, Any]


def estimate(value: float, low: float, high: float) -> Estimate:
    return {"value": float(value), "low": float(low), "high": float(high)}


def undefined(reason: str) -> Estimate:
    return {"value": None, "reason": reason}


def normal_interval(value: float, variance: float, limits: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
    margin = Z * np.sqrt(max(variance, 0.0))
    return estimate(value, max(value - margin, limits[0]), min(value + margin, limits[1]))


def wilson(successes: float, trials: float) -> Estimate:
    share = successes / trials
    centre = successes + Z**2 / 2
    margin = Z * np.sqrt(max(successes * (1 - share), 0.0) + Z**2 / 4)
    low, high = (centre - margin) / (trials + Z**2), (centre + margin) / (trials + Z**2)
    return estimate(share, np.clip(low, 0, share), np.clip(high, share, 1))


def proportion(hits: np.ndarray, weights: np.ndarray, patients: np.ndarray) -> Estimate:
    """A weighted share with Wilson's interval, on the sample size that unequal weights and repeated patients leave."""
    total = weights.sum()
    share = min((weights * hits).sum() / total, 1.0)
    if hits.all() or not hits.any():
        # Nothing shows how alike a patient's rows are, so each patient counts once.
        size = total**2 / np.square(np.bincount(patients, weights)).sum()
    else:
        # Kish's size alone is too hopeful when weights go with the hits, or a patient's rows are alike.
        spread = np.square(np.bincount(patients, weights * (hits - share))).sum()
        size = total**2 / max(np.square(weights).sum(), spread / (share * (1 - share)))
    return wilson(share * size, size)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjustment for making all of these tests. None stands for a test that could not be made."""
    made = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, position) in enumerate(made):
        adjusted[position] = highest = max(highest, min(1.0, p * (len(made) - rank)))
    return adjusted


def patient_numbers(groups: np.ndarray | None, rows: int) -> np.ndarray:
    """Patient ids as 0, 1, 2, ...; without ids each row is a patient."""
    return np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def one_row_each(patients: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """A mask of one eligible row of each patient, drawn at random."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(eligible))
    chosen = np.zeros(len(patients), bool)
    chosen[shuffled[np.unique(patients[shuffled], return_index=True)[1]]] = True
    return chosen


def is_followed(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The rows whose outcome is known."""
    known = ~np.isnan(np.asarray(labels, np.float64))
    return known if weights is None else known & (np.asarray(weights) > 0)


def alert_weights(labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Every row can raise an alert. Where some are lost, weights make up for them; otherwise they undo a sampling."""
    return (
        np.ones(len(labels))
        if weights is None or not is_followed(labels, weights).all()
        else np.asarray(weights, float)
    )


def followed(
    labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether it is a case, the score and the weight, of each row whose outcome is known."""
    if not np.isfinite(scores).all():
        raise ValueError("Scores must be finite.")
    kept = is_followed(labels, weights)
    weights = np.ones(len(kept)) if weights is None else np.asarray(weights, np.float64)
    return np.asarray(labels)[kept] == 1, np.asarray(scores, np.float64)[kept], weights[kept]
