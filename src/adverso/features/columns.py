"""A few dense columns that need no fitting: what the comparators read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from adverso.features.tallies import Tallies

_AGE_KNOTS = (18, 50, 75)  # risk rarely follows age in a straight line, and a weak baseline flatters every model


@dataclass(frozen=True)
class Columns:
    values: np.ndarray

    def take(self, rows: np.ndarray) -> "Columns":
        return Columns(self.values[rows])


class AsRead:
    """Features that are the columns themselves."""

    def fit(self, columns: Columns) -> Self:
        return self

    def transform(self, columns: Columns) -> sparse.csr_array:
        return sparse.csr_array(columns.values, dtype=np.float32)

    def save(self, folder: Path) -> None:
        """There is nothing to keep."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls()


def age_and_sex(tallies: Tallies) -> Columns:
    age = tallies.person("age")
    bends = [np.maximum(age - knot, 0) / 40 for knot in _AGE_KNOTS]
    return Columns(np.nan_to_num(np.column_stack([(age - 60) / 40, *bends, tallies.person("female") - 0.5])))
