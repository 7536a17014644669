"""Any model of counts, on only the columns with the most information gain. They are chosen on its training rows."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from adverso.evaluation.information import best_split_gains
from adverso.models.contract import Examples
from adverso.outputs import read_json, write_json

_FILE = "columns.json"


def by_gain(gains: np.ndarray) -> np.ndarray:
    """The columns, most informative first."""
    return np.argsort(-gains.round(10), kind="stable")


def ranked_columns(train: Examples) -> np.ndarray:
    return by_gain(best_split_gains(train.inputs, train.labels, train.weights))


def top_share(ranked: np.ndarray, share: float) -> np.ndarray:
    return np.sort(ranked[: math.ceil(round(share * len(ranked), 6))])


class Selecting:
    columns: np.ndarray
    width: int

    def __init__(self, model: Any, share: float = 1.0) -> None:
        self.model, self.share = model, share

    def fit(self, train: Examples, validation: Examples, start: Self | None = None) -> Self:
        self.columns = start.columns if start else top_share(ranked_columns(train), self.share)
        self.width = train.inputs.shape[1]
        narrow = (replace(part, inputs=part.inputs[:, self.columns]) for part in (train, validation))
        self.model.fit(*narrow, start and start.model)
        return self

    def predict(self, inputs: sparse.csr_array) -> np.ndarray:
        return self.model.predict(inputs[:, self.columns])

    def contributions(self, inputs: sparse.csr_array) -> np.ndarray:
        shares = np.zeros((inputs.shape[0], self.width + 1))
        shares[:, np.append(self.columns, -1)] = self.model.contributions(inputs[:, self.columns])
        return shares

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        write_json(folder / _FILE, {"columns": self.columns.tolist(), "width": self.width})


def load_model(model_class: Any, folder: Path) -> Any:
    """With its selection, if it was saved with one."""
    model = model_class.load(folder)
    if not (folder / _FILE).exists():
        return model
    selecting, saved = Selecting(model), read_json(folder / _FILE)
    selecting.columns, selecting.width = np.array(saved["columns"], np.int64), saved["width"]
    return selecting
