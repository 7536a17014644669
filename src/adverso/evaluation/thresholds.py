"""Where to raise an alert. A row is flagged when its score is at or above the threshold."""

import numpy as np

from adverso.errors import AdversoError
from adverso.evaluation.estimates import followed
from adverso.evaluation.ranking import Ranking


def youden(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The observed score that maximises sensitivity + specificity − 1; of equals, the one with the fewest alerts."""
    cases, scores, weights = followed(labels, scores, weights)
    if cases.all() or not cases.any():
        raise AdversoError(
            "The validation patients must include some with the outcome and some without, to choose a threshold. "
            "Set `threshold` in the study, or use `evaluation: cross_validation`."
        )
    ranking = Ranking(scores)
    true, false = ranking.down_to(weights * cases), ranking.down_to(weights * ~cases)
    index = true / true[-1] - false / false[-1]
    return float(ranking.thresholds[np.argmax(index >= index.max() - 1e-12)])


def for_alert_rate(scores: np.ndarray, per_1000: float, weights: np.ndarray | None = None) -> float:
    """The lowest observed score that flags at most `per_1000` of every 1,000 rows; above them all if none does."""
    ranking = Ranking(scores)
    flagged = ranking.down_to(weights)
    allowed = ranking.thresholds[flagged * 1000 <= per_1000 * flagged[-1]]
    if len(allowed):
        return float(allowed[-1])
    # One step in float32, which survives comparison with risks of either width.
    return float(np.nextafter(np.float32(ranking.thresholds[0]), np.float32(np.inf)))
