"""The points of a report's curves. They describe groups of rows, so that no single row can be read from them."""

from typing import Any

import numpy as np

from adverso.evaluation.accuracy import net_benefit
from adverso.evaluation.estimates import proportion
from adverso.evaluation.ranking import Ranking

LEAST_ROWS_A_STEP = 10
LEAST_ROWS_A_BIN = 20
_MOST_STEPS = 100
_MOST_BINS = 10
_DECISION_POINTS = 40
_HIGHEST_DECISION_ODDS = 8  # times the odds of the cohort's risk, so that all models share one axis


def roc(cases: np.ndarray, ranking: Ranking) -> dict[str, list[float]]:
    """Unweighted, like the AUROC."""
    steps = _steps(cases, ranking)
    return {
        "false_positive_rate": _rounded(np.append(0, ranking.down_to(~cases)[steps] / (~cases).sum())),
        "sensitivity": _rounded(np.append(0, ranking.down_to(cases)[steps] / cases.sum())),
    }


def precision_recall(cases: np.ndarray, ranking: Ranking, weights: np.ndarray) -> dict[str, list[float]]:
    steps = _steps(cases, ranking)
    found, flagged = ranking.down_to(weights * cases)[steps], ranking.down_to(weights)[steps]
    return {"recall": _rounded(found / found[-1]), "precision": _rounded(found / flagged)}


def calibration_bins(
    cases: np.ndarray, probabilities: np.ndarray, ranking: Ranking, weights: np.ndarray, patients: np.ndarray
) -> list[dict[str, Any]]:
    """Tenths of predicted risk, lowest first; fewer where rows are few or tied."""
    ends = ranking.steps(_MOST_BINS, LEAST_ROWS_A_BIN)
    bins = np.searchsorted(ends, ranking.levels)
    return [
        {
            "rows": len(rows),
            "predicted": float(np.average(probabilities[rows], weights=weights[rows])),
            "observed": proportion(cases[rows], weights[rows], patients[rows]),
        }
        for rows in (np.flatnonzero(bins == number) for number in reversed(range(len(ends))))
    ]


def decision_curve(cases: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> dict[str, list[float]]:
    """Net benefit on a fixed grid of risks, which stops where only a handful of rows would be flagged."""
    risk = np.average(cases, weights=weights)
    odds = _HIGHEST_DECISION_ODDS * risk / (1 - risk)
    risks = np.linspace(0, odds / (1 + odds), _DECISION_POINTS + 1)
    tenth_highest = np.partition(probabilities, -LEAST_ROWS_A_STEP)[-LEAST_ROWS_A_STEP]
    return {
        "threshold": _rounded(risks),
        "model": _rounded(net_benefit(cases, probabilities, weights, risks[risks <= tenth_highest])),
        "flag_all": _rounded(risk - (1 - risk) * risks / (1 - risks)),
    }


def _steps(cases: np.ndarray, ranking: Ranking) -> np.ndarray:
    """Steps of equal numbers of cases, where a curve bends most, and of at least a group's worth of rows."""
    reached = ranking.down_to()
    kept, taken = [], 0
    for end in np.union1d(ranking.steps(_MOST_STEPS // 2, 1, cases), ranking.steps(_MOST_STEPS // 2, 1)):
        if reached[end] - taken >= LEAST_ROWS_A_STEP and reached[-1] - reached[end] >= LEAST_ROWS_A_STEP:
            kept.append(end)
            taken = reached[end]
    return np.array([*kept, len(reached) - 1])


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
