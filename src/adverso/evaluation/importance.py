"""Which columns some models' scores follow, and how much worse the scores get when a concept is shuffled."""

import numpy as np
from scipy import sparse

from adverso.evaluation.bootstrap import Bootstrap
from adverso.evaluation.estimates import Estimate

_LEAST_CORRELATION = 0.3


def imitate(columns: sparse.csr_array, scores: np.ndarray, most: int) -> tuple[list[int], np.ndarray]:
    """Forward selection of the columns whose sums come nearest to `scores`, which are rows by models.

    Returns the columns in the order chosen, and their coefficients for each model. No label is read, so the choice
    can't flatter a later test on the same rows.
    """
    matrix, count = columns.astype(np.float64).tocsc(), columns.shape[0]
    basis = np.full((count, 1), count**-0.5)
    residuals = scores - scores.mean(axis=0)
    whole = matrix.multiply(matrix).sum(axis=0)
    unexplained = whole - (matrix.T @ basis[:, 0]) ** 2
    chosen: list[int] = []
    for _ in range(min(most, count // 2)):
        gains = np.square(matrix.T @ residuals).max(axis=1) / np.where(unexplained > 1e-6 * whole, unexplained, np.inf)
        if gains.max(initial=0) <= 1e-9 * count:
            break
        chosen.append(int(gains.argmax()))
        column = matrix[:, chosen[-1:]].toarray()
        column -= basis @ (basis.T @ column)
        column /= np.linalg.norm(column)
        basis = np.hstack([basis, column])
        residuals = residuals - column @ (column.T @ residuals)
        unexplained = unexplained - (matrix.T @ column[:, 0]) ** 2
    design = np.column_stack([matrix[:, chosen].toarray(), np.ones(count)])
    return chosen, np.linalg.lstsq(design, scores, rcond=None)[0][:-1]


def loss_increase(
    cases: np.ndarray, intact: np.ndarray, shuffled: np.ndarray, weights: np.ndarray, bootstrap: Bootstrap
) -> Estimate:
    """The share by which the log loss rises. The scores are log odds, and `shuffled` has a line for each shuffle."""
    signs = np.where(cases, -1, 1)
    before, after = np.logaddexp(0, signs * intact), np.logaddexp(0, signs * shuffled).mean(axis=0)
    return bootstrap.ratio(weights * (after - before), weights * before)


def direction(changes: np.ndarray, responses: np.ndarray) -> int:
    """1 if the scores rose with a column, -1 if they fell, and 0 if neither is clear."""
    scale = np.sqrt(np.square(changes).sum() * np.square(responses[changes != 0]).sum())
    agreement = (changes * responses).sum()
    return int(np.sign(agreement)) if abs(agreement) > _LEAST_CORRELATION * scale else 0
