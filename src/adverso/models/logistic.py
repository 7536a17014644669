"""Penalised logistic regression, with the kind and strength of penalty chosen on validation data."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from scipy.special import expit

from adverso.evaluation.accuracy import log_loss
from adverso.evaluation.calibration import logit
from adverso.models.contract import Examples
from adverso.models.large_lasso import lasso_path
from adverso.models.search import Choice, Chosen, Range, Space

_FILE = "logistic.safetensors"
_OLD_ODDS_SCALE = 4
_STEPS = 14
_STEPS_WITHOUT_GAIN = 2
_CELLS_COPIED = 2_000_000  # a larger matrix stays float32, and never goes to liblinear
# It has one random generator for the whole process, which threads would take from in turn.
_LIBLINEAR = threading.Lock()


class LogisticModel:
    SPACE: ClassVar[Space] = {"penalty": Choice("lasso", "ridge"), "C": Range(1e-4, 10.0, log=True)}

    coefficients: np.ndarray
    intercept: float

    def __init__(self, seed: int = 0, settings: Chosen | None = None) -> None:
        self.seed, self.settings = seed, settings or {}

    def fit(self, train: Examples, validation: Examples, start: Self | None = None) -> Self:
        """Loosen a lasso and a ridge penalty step by step, each until the validation loss stops falling."""
        if start:
            return self._fit_on_top(start, train, validation)
        self.coefficients = np.zeros(train.inputs.shape[1], np.float32)
        self.intercept = float(logit(np.average(train.labels, weights=train.weights)))
        fits = []
        for lasso in [self.settings["penalty"] == "lasso"] if self.settings else [True, False]:
            losses: list[float] = []
            for coefficients, intercept in _path(train, lasso, self.seed, self.settings.get("C")):
                risks = expit(validation.inputs @ coefficients + intercept)
                losses.append(log_loss(validation.labels, risks, validation.weights))
                fits.append((losses[-1], coefficients, intercept))
                if len(losses) - np.argmin(losses) > _STEPS_WITHOUT_GAIN:
                    break
        if fits:
            _, self.coefficients, self.intercept = min(fits, key=lambda fit: fit[0])
        return self

    def _fit_on_top(self, start: Self, *parts: Examples) -> Self:
        """The old log odds become a column that is scaled to be barely penalised, so changes must earn their place."""
        old = _OLD_ODDS_SCALE * start.coefficients
        train, validation = (
            replace(part, inputs=sparse.hstack([part.inputs, (part.inputs @ old)[:, None]], format="csr"))
            for part in parts
        )
        self.fit(train, validation)
        self.coefficients = self.coefficients[:-1] + self.coefficients[-1] * old
        return self

    def predict(self, inputs: sparse.csr_array) -> np.ndarray:
        return expit(inputs @ self.coefficients + self.intercept).astype(np.float32)

    def contributions(self, inputs: sparse.csr_array) -> np.ndarray:
        """What each column adds to each row's log odds, and last the intercept."""
        return np.column_stack([inputs.toarray() * self.coefficients, np.full(inputs.shape[0], self.intercept)])

    def save(self, folder: Path) -> None:
        save_file({"coefficients": self.coefficients, "intercept": np.array([self.intercept])}, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved, model = load_file(folder / _FILE), cls()
        model.coefficients, model.intercept = saved["coefficients"], float(saved["intercept"][0])
        return model


def _path(train: Examples, lasso: bool, seed: int, only: float | None = None) -> Iterator[tuple[np.ndarray, float]]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    inputs, weights = train.inputs, train.weights / train.weights.mean()
    is_large = inputs.nnz > _CELLS_COPIED
    inputs = inputs if is_large else inputs.astype(np.float64)
    inputs.indices, inputs.indptr = sparse.safely_cast_index_arrays(inputs)  # liblinear takes 32 bits
    residuals = weights * (train.labels - np.average(train.labels, weights=weights))
    steepest = float(np.abs(inputs.T @ residuals.astype(inputs.dtype)).max(initial=0))
    if steepest == 0:
        return
    if lasso:
        # The lasso keeps no feature until C passes 1 / steepest. Scaling spares the intercept from its penalty.
        model = LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=10, tol=1e-3, random_state=seed)
        strengths = 1.7 ** np.arange(1, _STEPS + 1) / steepest
    else:
        model = LogisticRegression(warm_start=True, max_iter=200)
        strengths = 3.0 ** np.arange(_STEPS) / len(weights)
    strengths = np.array([only]) if only else strengths
    if lasso and is_large:
        yield from lasso_path(Examples(inputs, train.labels, weights), strengths)
        return
    for strength in strengths:
        with _LIBLINEAR if lasso else nullcontext(), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # an unfinished fit is judged like any other
            model.set_params(C=strength).fit(inputs, train.labels, sample_weight=weights)
        yield model.coef_[0].astype(np.float32), float(model.intercept_[0])
