"""The logistic lasso for a large matrix. liblinear would hold it four more times, and start each penalty afresh."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse
from scipy.special import expit

from adverso.evaluation.calibration import logit
from adverso.models.contract import Examples

_COLUMNS_ADDED = 2000  # in a round, or as many as are in use
_NEAR_PENALTY, _SLACK = 0.8, 0.02
_MOST_ROUNDS, _MOST_STEPS = 20, 300


def lasso_path(train: Examples, strengths: Iterable[float]) -> Iterator[tuple[np.ndarray, float]]:
    """The coefficients and intercept for each C, as scikit-learn defines it.

    A column stays at 0 unless the loss pulls on it harder than the penalty. So each round fits only the columns in use
    and some that pull hard, until none of the others does.
    """
    inputs, labels, weights = train.inputs, train.labels, train.weights
    coefficients = np.zeros(inputs.shape[1], np.float32)
    intercept = float(logit(np.average(labels, weights=weights)))
    for strength in strengths:
        for number in range(_MOST_ROUNDS):
            residuals = weights * (labels - expit(inputs @ coefficients + intercept))
            pulls, used = strength * (inputs.T @ residuals.astype(inputs.dtype)), coefficients != 0
            unused = np.where(used, 0, np.abs(pulls))
            if number and unused.max() <= 1 + _SLACK:
                break
            added = np.argsort(-unused)[: min(np.sum(unused > _NEAR_PENALTY), max(_COLUMNS_ADDED, used.sum()))]
            columns = np.union1d(np.flatnonzero(used), added)
            signs, coefficients = np.sign(np.where(used, coefficients, pulls))[columns], coefficients.copy()
            narrow = Examples(inputs[:, columns], labels, strength * weights)
            coefficients[columns], intercept = _with_signs(narrow, signs, coefficients[columns], intercept)
            del narrow
        yield coefficients, intercept


def _with_signs(train: Examples, signs: np.ndarray, start: np.ndarray, intercept: float) -> tuple[np.ndarray, float]:
    """While no coefficient changes its sign the penalty is linear, so a smooth method with bounds finds the best."""
    from scipy.optimize import Bounds, minimize

    inputs, labels, weights = train.inputs, train.labels, train.weights
    risks = expit(inputs @ start + intercept)
    curvatures = (weights * risks * (1 - risks)).astype(inputs.dtype)
    squares = sparse.csr_array((inputs.data**2, inputs.indices, inputs.indptr), inputs.shape).T @ curvatures
    # Centred columns of equal curvature need several times fewer steps.
    total = curvatures.sum(dtype=float)
    centres = inputs.T @ curvatures / total
    scales = np.append(signs / np.sqrt(np.maximum(squares - total * centres**2, 1e-4 * squares) + 1e-12), total**-0.5)

    def unscaled(point: np.ndarray) -> tuple[np.ndarray, float]:
        own = scales * point
        return own[:-1], float(own[-1] - own[:-1] @ centres)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients, offset = unscaled(point)
        odds = (inputs @ coefficients.astype(inputs.dtype)).astype(float) + offset
        residuals = weights * (expit(odds) - labels)
        slopes = inputs.T @ residuals.astype(inputs.dtype) - residuals.sum() * centres + signs
        value = weights @ (np.logaddexp(0, odds) - labels * odds) + signs @ coefficients
        return value, scales * np.append(slopes, residuals.sum())

    first, least = np.append(start, intercept + start @ centres) / scales, np.append(np.zeros(len(signs)), -np.inf)
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-7}
    return unscaled(minimize(loss, first, method="L-BFGS-B", jac=True, bounds=Bounds(least), options=options).x)
