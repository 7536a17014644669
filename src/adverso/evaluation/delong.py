"""AUROC by DeLong's method, with Obuchowski's (1997) variance for patients who have several rows."""

import math
from typing import Any

import numpy as np

from adverso.evaluation.estimates import Estimate, normal_interval, undefined
from adverso.evaluation.ranking import Ranking


def placements(cases: np.ndarray, ranking: Ranking) -> np.ndarray:
    """For each row, the share of the other class that it is correctly ordered against. A tie counts a half."""
    positives, negatives = ranking.at(cases), ranking.at(~cases)
    negatives_below = 1 - (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    positives_above = (np.cumsum(positives) - positives / 2) / positives.sum()
    return np.where(cases, negatives_below[ranking.levels], positives_above[ranking.levels])


def variance(placed: np.ndarray, cases: np.ndarray, patients: np.ndarray) -> float:
    """The variance of an AUROC from its placements, or of a difference from the difference of placements."""
    centred = placed - placed[cases].mean()
    sums = [np.bincount(patients, centred * side) / side.sum() for side in (cases, ~cases)]
    within = sum(
        _unbiased(patients[side]) * np.square(total).sum() for side, total in zip((cases, ~cases), sums, strict=True)
    )
    return float(within + 2 * _unbiased(patients) * (sums[0] * sums[1]).sum())


def why_undefined(cases: np.ndarray, patients: np.ndarray) -> str | None:
    for side, who in ((cases, "had the outcome"), (~cases, "was followed to the end without the outcome")):
        count = _distinct(patients[side])
        if count < 2:
            return f"{'only one patient' if count else 'nobody'} {who}"
    return None


def auroc(cases: np.ndarray, ranking: Ranking, patients: np.ndarray) -> Estimate:
    if reason := why_undefined(cases, patients):
        return undefined(reason)
    placed = placements(cases, ranking)
    return normal_interval(placed[cases].mean(), variance(placed, cases, patients), (0, 1))


def paired_test(first: np.ndarray, second: np.ndarray, cases: np.ndarray, patients: np.ndarray) -> dict[str, Any]:
    """The first AUROC minus the second, from their placements on the same rows."""
    gaps = first - second
    return z_test(gaps[cases].mean(), variance(gaps, cases, patients))


def influence(placed: np.ndarray, cases: np.ndarray, patients: np.ndarray, everyone: int) -> np.ndarray:
    """Each patient's pull on an AUROC. The squares of two such, subtracted, sum to the variance of the difference."""
    scales = [math.sqrt(_unbiased(patients[side])) / side.sum() for side in (cases, ~cases)]
    return np.bincount(patients, (placed - placed[cases].mean()) * np.where(cases, *scales), everyone)


def z_test(difference: float, spread: float) -> dict[str, Any]:
    z = None  # a difference without any spread can't be tested
    if spread > 1e-24:
        z = float(difference / math.sqrt(spread))
    elif abs(difference) < 1e-12:
        z = 0.0
    p = None if z is None else math.erfc(abs(z) / math.sqrt(2))
    return {"difference": normal_interval(difference, spread, (-1, 1)), "z": z, "p": p}


def _distinct(patients: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(patients)))


def _unbiased(patients: np.ndarray) -> float:
    count = _distinct(patients)
    return count / (count - 1)
