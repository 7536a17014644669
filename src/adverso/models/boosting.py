"""Gradient-boosted trees, with their size and number chosen on validation data."""

from pathlib import Path
from typing import Any, ClassVar, Self

import lightgbm
import numpy as np
from scipy import sparse

from adverso.models.contract import Examples
from adverso.models.search import Choice, Chosen, Range, Space
from adverso.models.selection import ranked_columns
from adverso.outputs import read_json, write_json

_FILE, _COLUMNS_FILE = "boosting.txt", "boosting.json"
_LEAVES = (3, 8, 24, 64)
_SHARE_OF_COLUMNS, _LEAST_COLUMNS = 0.2, 12  # that one tree may use
_COLUMNS_ALWAYS_KEPT, _MOST_COLUMNS = 500, 5000
_MOST_TREES = 2000
_TREES_WITHOUT_GAIN = 50
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.05,
    "min_data_in_leaf": 20,
    "lambda_l2": 10.0,
    "extra_trees": True,  # cuts at random values, whose sum is a smoother curve than a few best cuts give
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,  # rows that it copies, in float64, to place the bins
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class BoostingModel:
    SPACE: ClassVar[Space] = {  # by LightGBM's names
        "num_leaves": Range(2, 64, log=True),
        "learning_rate": Range(0.02, 0.2, log=True),
        "min_data_in_leaf": Range(5, 200, log=True),
        "lambda_l2": Range(0.1, 100.0, log=True),
        "feature_fraction": Range(0.1, 1.0),
        "extra_trees": Choice(True, False),
    }

    booster: lightgbm.Booster
    columns: np.ndarray  # those that it reads

    def __init__(self, seed: int = 0, settings: Chosen | None = None) -> None:
        self.seed, self.settings = seed, settings or {}

    def fit(self, train: Examples, validation: Examples, start: Self | None = None) -> Self:
        """Grow larger trees for as long as that lowers the validation loss."""
        self.columns = start.columns if start else _screened(train)
        share = np.clip(_LEAST_COLUMNS / max(len(self.columns), 1), _SHARE_OF_COLUMNS, 1)
        parameters = {**_PARAMETERS, "feature_fraction": share, "seed": self.seed, **self.settings}
        learned = lightgbm.Dataset(
            self._matrix(train.inputs), train.labels, weight=train.weights, params=parameters, free_raw_data=not start
        )
        judged = learned.create_valid(self._matrix(validation.inputs), validation.labels, weight=validation.weights)
        lowest = np.inf
        for leaves in [self.settings["num_leaves"]] if self.settings else _LEAVES:
            booster = lightgbm.train(
                {**parameters, "num_leaves": leaves},
                learned,
                _MOST_TREES,
                valid_sets=[judged],
                init_model=start.booster if start else None,
                callbacks=[lightgbm.early_stopping(_TREES_WITHOUT_GAIN, verbose=False)],
            )
            loss = booster.best_score["valid_0"]["binary_logloss"]
            if loss >= lowest:
                break
            lowest, self.booster = loss, booster
        return self

    def predict(self, inputs: sparse.csr_array) -> np.ndarray:
        matrix = self._dense(inputs) if inputs.shape[0] == 1 else self._matrix(inputs)  # one row is quicker dense
        return np.asarray(self.booster.predict(matrix, **_threads(inputs)), np.float32)

    def contributions(self, inputs: sparse.csr_array) -> np.ndarray:
        """Each column's exact Shapley value in each row's log odds, and last the mean log odds in training."""
        own = np.asarray(self.booster.predict(self._dense(inputs), pred_contrib=True, **_threads(inputs)))
        shares = np.zeros((inputs.shape[0], inputs.shape[1] + 1))
        shares[:, np.append(self.columns, -1)] = own[:, -1 - len(self.columns) :]
        return shares

    def _dense(self, inputs: sparse.csr_array) -> np.ndarray:
        is_quicker = inputs.shape[0] == 1 and len(self.columns)
        return inputs.toarray()[:, self.columns].astype("f4") if is_quicker else self._matrix(inputs).toarray()

    def _matrix(self, inputs: sparse.csr_array) -> sparse.csr_matrix:
        """LightGBM takes SciPy's matrix class, and at least one column."""
        return sparse.csr_matrix(inputs[:, self.columns] if len(self.columns) else (inputs.shape[0], 1), dtype="f4")

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.booster.model_to_string(), encoding="utf-8", newline="\n")
        write_json(folder / _COLUMNS_FILE, self.columns.tolist())

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        model.booster = lightgbm.Booster(model_str=(folder / _FILE).read_text(encoding="utf-8"))
        model.columns = np.array(read_json(folder / _COLUMNS_FILE), np.int64)
        return model


def _threads(inputs: sparse.csr_array) -> dict[str, Any]:
    """Threads share out rows, so with one row the others would only spin."""
    return {"num_threads": 1} if inputs.shape[0] == 1 else {}


def _screened(train: Examples) -> np.ndarray:
    """Every tree's cost grows with the columns, and few rows can't support many, so only the most informative stay."""
    most = np.clip(len(train.labels) // 4, _COLUMNS_ALWAYS_KEPT, _MOST_COLUMNS)
    if train.inputs.shape[1] <= most:
        return np.arange(train.inputs.shape[1])
    return np.sort(ranked_columns(train)[:most])
