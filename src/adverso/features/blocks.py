"""Rows by keys, with several measures in each cell: in memory, or on a shelf until some rows are wanted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from adverso.ragged import sparse_rows
from adverso.scratch import RaggedRows


class Measure(NamedTuple):
    """What is taken of a code or a lab: `days` back from the prediction, or over the whole history."""

    name: str
    days: int | None = None


class Key(NamedTuple):
    """What a measure is taken of. The same lab in two units is two keys."""

    code: str
    unit: str = ""


@dataclass(frozen=True)
class Block:
    """Measures that share their rows and keys. Each cell of `cells` holds one plus its line in `values`."""

    keys: list[Key]
    measures: list[Measure]
    cells: sparse.csr_array
    values: np.ndarray  # one column a measure; NaN where there is nothing to measure

    @property
    def loaded(self) -> "Block":
        return self

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.cells.indptr)

    def matrix(self, measure: Measure) -> sparse.csr_array:
        """Rows by keys. A zero that was measured is stored; what was not measured is not."""
        values = self.values[:, self.measures.index(measure)][self.cells.data - 1]
        present = np.flatnonzero(~np.isnan(values))
        row_starts = np.searchsorted(present, self.cells.indptr)
        return sparse_rows(values[present], self.cells.indices[present], row_starts, len(self.keys))

    def with_measure(self, measure: Measure, matrix: sparse.csr_array) -> "Block":
        """The same with one measure taken from `matrix`, whose values are positive."""
        both = self.cells + 1j * matrix  # one addition lines up the cells of the two
        lines = both.data.real.astype(np.int64)
        values = np.where(lines[:, None] > 0, self.values[lines - 1], np.nan)
        values[:, self.measures.index(measure)] = np.where(both.data.imag > 0, both.data.imag, np.nan)
        return Block(self.keys, self.measures, _numbered(both.indices, both.indptr, len(self.keys)), values)

    def take(self, rows: np.ndarray) -> "Block":
        return replace(self, cells=self.cells[rows])


@dataclass(frozen=True)
class ShelvedBlock:
    """Taking rows reads nothing. Asking for their cells reads them all, so ask it of few rows."""

    keys: list[Key]
    measures: list[Measure]
    shelved: RaggedRows
    rows: np.ndarray

    @classmethod
    def empty(cls, measures: list[Measure], rows: int) -> "ShelvedBlock":
        return cls([], measures, RaggedRows(rows), np.arange(rows))

    def add(self, rows: np.ndarray, table: pa.Table) -> None:
        """`table` has a line a cell: its `row` among `rows`, its `code` and `unit`, and then each measure."""
        codes, units = (table[name].combine_chunks().dictionary_encode() for name in ("code", "unit"))
        code_names, unit_names = codes.dictionary.to_pylist(), units.dictionary.to_pylist()
        pairs = pa.array(codes.indices.to_numpy().astype(np.int64) * len(unit_names) + units.indices.to_numpy())
        pairs = pairs.dictionary_encode()
        numbers: dict[tuple[str, str], int] = {key: number for number, key in enumerate(self.keys)}
        own = [divmod(pair, len(unit_names)) for pair in pairs.dictionary.to_pylist()]
        places = [numbers.setdefault((code_names[code], unit_names[unit]), len(numbers)) for code, unit in own]
        self.keys.extend(map(Key._make, list(numbers)[len(self.keys) :]))
        cells = table["row"].to_numpy(), np.array(places, np.int32)[pairs.indices.to_numpy()]
        lines = sparse.csr_array((np.arange(len(table)), cells), shape=(len(rows), len(self.keys)))
        values = np.column_stack([column.to_numpy() for column in table.columns[3:]]).astype(np.float32, copy=False)
        self.shelved.add(rows, np.diff(lines.indptr), [lines.indices.astype(np.int32), values[lines.data]])

    @cached_property
    def loaded(self) -> Block:
        offsets, (keys, values) = self.shelved.take(self.rows)
        return Block(self.keys, self.measures, _numbered(keys, offsets, len(self.keys)), values)

    @property
    def lengths(self) -> np.ndarray:
        return self.shelved.lengths[self.rows]

    @property
    def cells(self) -> sparse.csr_array:
        return self.loaded.cells

    def matrix(self, measure: Measure) -> sparse.csr_array:
        return self.loaded.matrix(measure)

    def take(self, rows: np.ndarray) -> "ShelvedBlock":
        return replace(self, rows=self.rows[rows])


def patients_by_column(matrix: sparse.csr_array, subject_ids: np.ndarray) -> np.ndarray:
    """How many patients have a stored cell in each column."""
    ids, patients = np.unique(subject_ids, return_inverse=True)
    if len(ids) < len(patients):
        stored = sparse_rows(np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr, matrix.shape[1])
        owners = sparse.csr_array((np.ones(len(patients), bool), (patients, np.arange(len(patients)))))
        matrix = owners @ stored
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def _numbered(keys: np.ndarray, offsets: np.ndarray, width: int) -> sparse.csr_array:
    return sparse_rows(np.arange(1, len(keys) + 1, dtype=np.int32), keys, offsets, width)
