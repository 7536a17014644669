"""Gradient-boosted trees, with their size and number chosen on validation data."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
from scipy import sparse

from adverso.evaluation.information import best_split_gains
from adverso.models.contract import Examples
from adverso.models.selection import by_gain

_FILE = "boosting.txt"
_LEAVES = (3, 8, 24, 64)
_SHARE_OF_COLUMNS, _LEAST_COLUMNS = 0.2, 12  # that one tree may use
_COLUMNS_ALWAYS_KEPT = 500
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
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}


class BoostingModel:
    booster: lightgbm.Booster

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, train: Examples, validation: Examples, start: Self | None = None) -> Self:
        """Grow larger trees for as long as that lowers the validation loss."""
        train, width = (train, train.inputs.shape[1]) if start else _screened(train)
        share = np.clip(_LEAST_COLUMNS / max(width, 1), _SHARE_OF_COLUMNS, 1)
        parameters = {**_PARAMETERS, "feature_fraction": share, "seed": self.seed}
        learned = lightgbm.Dataset(
            _matrix(train.inputs), train.labels, weight=train.weights, params=parameters, free_raw_data=not start
        )
        judged = learned.create_valid(_matrix(validation.inputs), validation.labels, weight=validation.weights)
        lowest = np.inf
        for leaves in _LEAVES:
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
        return np.asarray(self.booster.predict(_matrix(inputs)), np.float32)

    def contributions(self, inputs: sparse.csr_array) -> np.ndarray:
        """Each column's exact Shapley value in each row's log odds, and last the mean log odds in training."""
        shares = np.asarray(self.booster.predict(_matrix(inputs).toarray(), pred_contrib=True))
        return shares[:, -1 - inputs.shape[1] :]

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.booster.model_to_string(), encoding="utf-8", newline="\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        model.booster = lightgbm.Booster(model_str=(folder / _FILE).read_text(encoding="utf-8"))
        return model


def _screened(train: Examples) -> tuple[Examples, int]:
    """Every tree's cost grows with the columns, and few rows can't support many. The least informative are emptied."""
    most = max(_COLUMNS_ALWAYS_KEPT, len(train.labels) // 4)
    if train.inputs.shape[1] <= most:
        return train, train.inputs.shape[1]
    inputs, ranked = train.inputs.copy(), by_gain(best_split_gains(train.inputs, train.labels, train.weights))
    inputs.data[np.isin(inputs.indices, ranked[most:])] = 0
    inputs.eliminate_zeros()
    return replace(train, inputs=inputs), most


def _matrix(inputs: sparse.csr_array) -> sparse.csr_matrix:
    """LightGBM takes SciPy's matrix class, and at least one column."""
    return sparse.csr_matrix(inputs if inputs.shape[1] else (inputs.shape[0], 1), dtype=np.float32)
