"""Weighted measures of how near the predictions come to what happened."""

import numpy as np

from adverso.evaluation.bootstrap import Bootstrap, percentile_interval
from adverso.evaluation.calibration import logit
from adverso.evaluation.estimates import Estimate, followed
from adverso.evaluation.ranking import Ranking

_BOOTSTRAP_LEVELS = 200


def log_loss(labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The weighted mean of −log(probability given to what happened). Rows without a label are left out."""
    cases, probabilities, weights = followed(labels, probabilities, weights)
    logits = logit(probabilities)
    return float(np.average(np.logaddexp(0, np.where(cases, -logits, logits)), weights=weights))


def auprc(cases: np.ndarray, ranking: Ranking, weights: np.ndarray, bootstrap: Bootstrap) -> Estimate:
    """Average precision. Replicates use merged levels, and are moved by the little that merging changes the value."""
    case_weights = weights * cases
    value = _average_precision(ranking.at(case_weights), ranking.at(weights))
    ends = ranking.steps(_BOOTSTRAP_LEVELS, 1, cases)
    ends[-1] = ranking.levels[cases].max()
    merged, width = np.searchsorted(ends, ranking.levels), len(ends) + 1
    coarse = _average_precision(np.bincount(merged, case_weights), np.bincount(merged, weights))
    found, flagged = bootstrap.sums(case_weights, merged, width), bootstrap.sums(weights, merged, width)
    has_cases = found.any(axis=1)
    replicates = _average_precision(found[has_cases], flagged[has_cases]) + value - coarse
    return percentile_interval(float(value), np.clip(replicates, 0, 1))


def net_benefit(cases: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """At each of the ascending `risks`: true alerts, less false alerts weighed by its odds, per patient."""
    passed = np.searchsorted(risks, probabilities, side="right")
    true, false = (
        np.cumsum(np.bincount(passed, weights * side, minlength=len(risks) + 1)[::-1])[::-1][1:]
        for side in (cases, ~cases)
    )
    return (true - false * risks / (1 - risks)) / weights.sum()


def _average_precision(found: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """From the weight of cases and of all rows at each level, along the last axis."""
    precision = np.cumsum(found, axis=-1) / np.maximum(np.cumsum(flagged, axis=-1), 1e-30)
    return (found * precision).sum(axis=-1) / found.sum(axis=-1)
