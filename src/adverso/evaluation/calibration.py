"""Turning a model's scores into risks, and measuring whether risks can be believed."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from adverso.evaluation.estimates import Estimate, followed, normal_interval, undefined

_CLIP = 1e-12
_LEAST_SLOPE = 0.05
# A normal prior on the slope, with mean 1 and this precision. It keeps the slope finite when the scores separate the
# classes or barely vary, and weighs about as much as one case.
_SLOPE_PRIOR = 1.0


def logit(probabilities: np.ndarray) -> np.ndarray:
    """Log odds in float64, finite even at 0 and 1."""
    clipped = np.clip(np.asarray(probabilities, np.float64), _CLIP, 1 - _CLIP)
    return np.log(clipped / (1 - clipped))


@dataclass(frozen=True)
class Calibration:
    """logit(risk) = intercept + slope × logit(probability). The slope is positive, so the ranking is kept."""

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fit(cls, probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> "Calibration":
        cases, probabilities, weights = followed(labels, probabilities, weights)
        logits = logit(probabilities)
        slope = 1.0
        if cases.any() and not cases.all():
            slope = max(_fit_line(logits, cases, weights, _SLOPE_PRIOR)[1], _LEAST_SLOPE)
        half_a_row = 0.5 / len(cases)  # with one class, the risk is still not 0 or 1
        risk = np.clip(np.average(cases, weights=weights), half_a_row, 1 - half_a_row)
        return cls(slope, _shift(slope * logits, weights, risk))

    def with_mean(
        self, probabilities: np.ndarray, mean_risk: float, weights: np.ndarray | None = None
    ) -> "Calibration":
        """The same slope, with the intercept at which these probabilities average `mean_risk` once calibrated."""
        logits = self.slope * logit(probabilities)
        return replace(self, intercept=_shift(logits, np.ones(len(logits)) if weights is None else weights, mean_risk))

    def then(self, second: "Calibration") -> "Calibration":
        """Both calibrations as one."""
        return Calibration(self.slope * second.slope, self.intercept * second.slope + second.intercept)

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        return expit(self.intercept + self.slope * logit(probabilities)).astype(np.float32)


def calibration_slope(cases: np.ndarray, logits: np.ndarray, weights: np.ndarray, patients: np.ndarray) -> Estimate:
    """The unpenalised slope of the outcome on the logits. Both classes must be present."""
    if np.ptp(logits) < 1e-6:
        return undefined("everyone was given the same risk")
    if logits[cases].min() >= logits[~cases].max() or logits[cases].max() <= logits[~cases].min():
        return undefined("the risks of cases and non-cases don't overlap")
    constant, slope = _fit_line(logits, cases, weights, prior=0.0)
    fitted = expit(constant + slope * logits)
    centred = logits - np.average(logits, weights=weights * fitted * (1 - fitted))
    return normal_interval(slope, _sandwich(centred, cases, fitted, weights, patients))


def calibration_intercept(cases: np.ndarray, logits: np.ndarray, weights: np.ndarray, patients: np.ndarray) -> Estimate:
    """The intercept with the slope held at 1. Both classes must be present."""
    intercept = _shift(logits, weights, np.average(cases, weights=weights))
    return normal_interval(intercept, _sandwich(1.0, cases, expit(intercept + logits), weights, patients))


def _sandwich(
    term: np.ndarray | float, cases: np.ndarray, fitted: np.ndarray, weights: np.ndarray, patients: np.ndarray
) -> float:
    """The variance of one term's coefficient, allowing for weights and for several rows a patient."""
    information = (weights * fitted * (1 - fitted) * term**2).sum()
    return float(np.square(np.bincount(patients, weights * (cases - fitted) * term)).sum() / information**2)


def _shift(logits: np.ndarray, weights: np.ndarray, mean_risk: float) -> float:
    """What to add to the logits for their risks to average `mean_risk`."""
    from scipy.optimize import brentq

    target = float(logit(np.asarray(mean_risk)))
    total = weights.sum()

    def excess(shift: float) -> float:  # on the logit scale it is nearly a line, so few steps find its root
        return float(logit((weights * expit(logits + shift)).sum() / total)) - target

    return float(brentq(excess, target - logits.max() - 1, target - logits.min() + 1, xtol=1e-10))


def _fit_line(logits: np.ndarray, cases: np.ndarray, weights: np.ndarray, prior: float) -> tuple[float, float]:
    """The constant and slope of a weighted logistic regression, by Newton's method with step halving."""
    centre = logits.mean()
    design = np.stack([np.ones_like(logits), logits - centre])
    signs = np.where(cases, -1.0, 1.0)
    penalty, towards = np.diag([0.0, prior]), np.array([0.0, 1.0])

    def loss(line: np.ndarray) -> float:
        return (weights * np.logaddexp(0, signs * (line @ design))).sum() + prior * (line[1] - 1) ** 2 / 2

    line = np.array([float(logit(np.average(cases, weights=weights))), 0.0])
    current = loss(line)
    for _ in range(100):
        fitted = expit(line @ design)
        gradient = design @ (weights * (fitted - cases)) + penalty @ (line - towards)
        step = np.linalg.lstsq((design * (weights * fitted * (1 - fitted))) @ design.T + penalty, gradient)[0]
        if gradient @ step < 1e-10 * (1 + current):
            line = line - step
            break
        while (lowered := loss(line - step)) > current:
            step /= 2
        line, current = line - step, lowered
    return float(line[0] - line[1] * centre), float(line[1])
