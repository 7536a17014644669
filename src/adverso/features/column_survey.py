"""What decides whether a column is worth keeping, added up over batches of patients."""

import numpy as np
from scipy import sparse

from adverso.features.blocks import patients_by_column
from adverso.ragged import offsets_of, order_within, sparse_rows

# A column that has both takes no values from later batches. One patient's many rows must not make a saved centre.
_VALUES_FOR_A_SCALE, _PATIENTS_FOR_A_SCALE = 500, 30


class ColumnSurvey:
    """Of the stored cells of each column. With `scaled`, it keeps enough values to centre and scale them."""

    def __init__(self, width: int, scaled: bool) -> None:
        self.rows, self.patients = np.zeros((2, width), np.int64)
        self.digests = np.zeros(width, np.uint64)  # equal for columns that hold the same
        self.least, self.most = np.full(width, np.inf, np.float32), np.full(width, -np.inf, np.float32)
        self._scaled, self._kept = scaled, list[tuple[np.ndarray, np.ndarray]]()

    def add(self, matrix: sparse.csr_array, subject_ids: np.ndarray, row_keys: np.ndarray) -> None:
        """No patient may come in two batches. `row_keys` are random, and the same for every survey of these rows."""
        columns, values = matrix.indices, matrix.data.astype(np.float32, copy=False)
        if self._scaled:
            wanted = ((self.rows < _VALUES_FOR_A_SCALE) | (self.patients < _PATIENTS_FOR_A_SCALE))[columns]
            self._kept.append((columns[wanted], values[wanted]))
        self.rows += np.bincount(columns, minlength=len(self.rows))
        self.patients += patients_by_column(matrix, subject_ids)
        # Whole numbers wrap around, so the sum is exact in any order.
        odd_bits = 2 * values.view(np.uint32).astype(np.uint64) + 1
        self.digests += sparse_rows(odd_bits, columns, matrix.indptr, len(self.rows)).T @ row_keys
        np.minimum.at(self.least, columns, values)
        np.maximum.at(self.most, columns, values)

    def scales(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For columns that vary: the median, and the mean and standard deviation with the outer 5% pulled in."""
        owner_of = np.full(len(self.rows), -1, np.int32)
        owner_of[places] = np.arange(len(places))
        columns, values = map(np.concatenate, zip(*self._kept, strict=True))
        owners = owner_of[columns]
        owners, values = owners[owners >= 0], values[owners >= 0]
        order, counts = order_within(owners, values), np.bincount(owners, minlength=len(places))
        owners, values, starts = owners[order], values[order].astype(np.float64), offsets_of(counts)[:-1]

        def quantile(share: float) -> np.ndarray:
            whole, part = np.divmod(share * (counts - 1), 1)
            below, above = (values[starts + (whole + step).astype(np.int64)] for step in (0, part > 0))
            return below + part * (above - below)

        low, middle, high = map(quantile, (0.05, 0.5, 0.95))
        typical = np.where((low < high)[owners], np.clip(values, low[owners], high[owners]), values)
        means = np.bincount(owners, typical, len(places)) / counts
        spreads = np.sqrt(np.bincount(owners, (typical - means[owners]) ** 2, len(places)) / counts)
        varied_later = values[starts] == values[starts + counts - 1]
        return middle, means, np.where(varied_later, (self.most - self.least)[places] / np.sqrt(counts), spreads)
