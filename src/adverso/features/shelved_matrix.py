"""The features of any number of rows, of which memory holds only those that are asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from adverso.features.batched import Batched
from adverso.ragged import sparse_rows
from adverso.scratch import RaggedRows


class ShelvedMatrix:
    def __init__(self, transform: Callable[[Any], sparse.csr_array], read: Batched) -> None:
        self._shelved = RaggedRows(len(read))
        for places, batch in read.batches():
            matrix = transform(batch)
            self._width = matrix.shape[1]
            self._shelved.add(
                places, np.diff(matrix.indptr), [matrix.data, matrix.indices.astype(np.int32, copy=False)]
            )

    @property
    def lengths(self) -> np.ndarray:
        """How many cells each row stores."""
        return self._shelved.lengths

    def __getitem__(self, rows: np.ndarray) -> sparse.csr_array:
        offsets, (values, columns) = self._shelved.take(rows)
        return sparse_rows(values, columns, offsets, self._width)

    def scores(self, predict: Callable[[sparse.csr_array], np.ndarray], rows: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(rows), np.float32)
        for places in self._shelved.by_part(rows):
            scores[places] = predict(self[rows[places]])
        return scores
