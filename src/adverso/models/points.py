"""A points score as a model. It learns only a scale, so that more points always mean a higher risk."""

from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from adverso.models.contract import Examples
from adverso.outputs import read_json, write_json

_FILE = "points.json"


class PointsModel:
    centre: float
    spread: float

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, train: Examples, validation: Examples, start: Self | None = None) -> Self:
        points = train.inputs.toarray()
        self.centre, self.spread = float(points.mean()), float(points.std()) or 1.0
        return self

    def predict(self, inputs: sparse.csr_array) -> np.ndarray:
        return expit((inputs.toarray()[:, 0] - self.centre) / (2 * self.spread)).astype(np.float32)

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, [self.centre, self.spread])

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        model.centre, model.spread = read_json(folder / _FILE)
        return model
