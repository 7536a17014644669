"""Sparse features from tallies: codes and their ancestors by window, lab summaries, age and sex."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from adverso.features.tallies import Block, Key, Measure, Tallies
from adverso.outputs import read_json, write_json

# A rarer feature can't be learned from, and its name in a saved model could point to a patient.
MIN_PATIENTS = 5
_MIN_SHARE_OF_PATIENTS = 0.001

_FILE = "counts.json"
_OF_CODES = ("ordered", "seen", "repeats")


class Feature(NamedTuple):
    measure: Measure
    key: Key
    centre: float = 0.0
    spread: float = 1.0


class CountFeatures:
    """Columns chosen and scaled on training rows. Zero always means absent, unmeasured or typical.

    For a code or any of its ancestors: whether it is being `ordered`, whether it was `seen` in each window, and the log
    of its `repeats`. Numeric results are centred and scaled, and outliers pulled in without changing their order.
    """

    features: list[Feature]
    ancestors: dict[str, list[str]]

    def fit(self, tallies: Tallies) -> Self:
        patients = np.unique(tallies.subject_ids, return_inverse=True)[1]
        fewest = max(MIN_PATIENTS, _MIN_SHARE_OF_PATIENTS * (patients.max() + 1))
        self.ancestors, self.features = {}, []
        distinct: set[bytes] = set()
        for measure, keys, matrix in self._candidates(tallies):
            columns = matrix.tocsc()
            for place in np.flatnonzero(np.diff(columns.indptr) >= fewest):
                span = slice(columns.indptr[place], columns.indptr[place + 1])
                rows, values = columns.indices[span], columns.data[span]
                content = hashlib.blake2b(rows.tobytes() + values.tobytes(), digest_size=16).digest()
                constant = values.min() == values.max() and (len(rows) == len(tallies) or measure.name not in _OF_CODES)
                if content not in distinct and not constant and len(np.unique(patients[rows])) >= fewest:
                    distinct.add(content)
                    scale = () if measure.name in _OF_CODES else _scale(values)
                    self.features.append(Feature(measure, keys[place], *scale))
        self._keep_ancestors(tallies)
        return self

    def transform(self, tallies: Tallies) -> sparse.csr_array:
        parts = [sparse.csr_array((len(tallies), 0), dtype=np.float32)]
        for measure, group in groupby(self.features, lambda feature: feature.measure):
            features = list(group)
            keys = [feature.key for feature in features]
            if measure.name in _OF_CODES:
                parts.append(self._of_codes(tallies, measure, keys))
            else:
                parts.append(_scaled(tallies.people if measure.name == "person" else tallies.labs, measure, features))
        matrix = sparse.hstack(parts, format="csr", dtype=np.float32)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return matrix

    def behind(self, tallies: Tallies) -> list[frozenset[str]]:
        """For each feature, the codes in these rows' records that it is computed from."""
        held = {tallies.codes.keys[place].code for place in np.unique(tallies.codes.cells.indices)}
        below: dict[str, set[str]] = {}
        for code in held:
            for above in self._lineage(code, tallies.ancestors):
                below.setdefault(above, set()).add(code)
        return [
            frozenset(below.get(key.code, ()) if measure.name in _OF_CODES else held & {key.code})
            for measure, key, *_ in self.features
        ]

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, {"features": self.features, "ancestors": self.ancestors})

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved, loaded = read_json(folder / _FILE), cls()
        loaded.features = [Feature(Measure(*measure), Key(*key), *scale) for measure, key, *scale in saved["features"]]
        loaded.ancestors = saved["ancestors"]
        return loaded

    def _candidates(self, tallies: Tallies) -> Iterator[tuple[Measure, list[Key], sparse.csr_array]]:
        """Every column that could be a feature. Of two that hold the same, the first is the easier to read."""
        for block in (tallies.people, tallies.labs):
            order = sorted(range(len(block.keys)), key=block.keys.__getitem__)
            for measure in block.measures:
                yield measure, [block.keys[place] for place in order], block.matrix(measure)[:, order]
        keys = _most_specific_first(tallies)
        windows = [measure.days for measure in tallies.codes.measures if measure.name == "count"]
        for measure in (Measure("ordered"), *(Measure("seen", days) for days in windows), Measure("repeats")):
            yield measure, keys, self._of_codes(tallies, measure, keys)

    def _of_codes(self, tallies: Tallies, measure: Measure, keys: list[Key]) -> sparse.csr_array:
        counted = measure if measure.name == "ordered" else Measure("count", measure.days)
        counts = tallies.codes.matrix(counted) @ self._roll_up(tallies, keys)
        counts.data = np.log(counts.data) if measure.name == "repeats" else np.ones_like(counts.data)
        counts.eliminate_zeros()
        return counts

    def _roll_up(self, tallies: Tallies, keys: list[Key]) -> sparse.csr_array:
        """Tallied codes by wanted codes: 1 where the first is the second, or descends from it."""
        wanted = {key.code: place for place, key in enumerate(keys)}
        covering = [
            {wanted[above] for above in self._lineage(key.code, tallies.ancestors) if above in wanted}
            for key in tallies.codes.keys
        ]
        columns = np.fromiter((place for places in covering for place in places), np.int32)
        starts = np.cumsum([0, *map(len, covering)], dtype=np.int32)
        return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(covering), len(keys)))

    def _lineage(self, code: str, ancestors: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
        return (code, *(ancestors.get(code) or ()), *self.ancestors.get(code, ()))

    def _keep_ancestors(self, tallies: Tallies) -> None:
        """Carry the hierarchy of common codes, for records that come without a vocabulary."""
        used = {feature.key.code for feature in self.features}
        is_common = tallies.patients_with(tallies.codes) >= MIN_PATIENTS
        common = sorted(tallies.codes.keys[place].code for place in np.flatnonzero(is_common))
        kept = {code: sorted(used.intersection(tallies.ancestors.get(code) or ())) for code in common}
        self.ancestors = {code: above for code, above in kept.items() if above}


def _most_specific_first(tallies: Tallies) -> list[Key]:
    """The rows' codes and all their ancestors. A concept comes before any that covers more codes."""
    own = {tallies.codes.keys[place].code for place in np.unique(tallies.codes.cells.indices)}
    covered = dict.fromkeys(own, 0)
    for code in own:
        for above in tallies.ancestors.get(code) or ():
            covered[above] = covered.get(above, 0) + 1
    return [Key(code) for code in sorted(covered, key=lambda code: (covered[code], code.startswith("OMOP/"), code))]


def _scale(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.05, 0.95])
    typical = np.clip(values, low, high) if low < high else values
    # Two standard deviations, so that a penalty treats a result much as it treats a code that is there or not.
    return float(typical.mean(dtype=np.float64)), 2 * float(typical.std(dtype=np.float64))


def _scaled(block: Block, measure: Measure, features: list[Feature]) -> sparse.csr_array:
    wanted = {feature.key: place for place, feature in enumerate(features)}
    cells = block.matrix(measure).tocoo()
    columns = np.array([wanted.get(key, -1) for key in block.keys], np.int32)[cells.col]
    kept = columns >= 0
    centres, spreads = np.array([(feature.centre, feature.spread) for feature in features]).T
    scores = (cells.data[kept] - centres[columns[kept]]) / spreads[columns[kept]]
    values = (2 * np.arcsinh(scores / 2)).astype(np.float32)
    return sparse.csr_array((values, (cells.row[kept], columns[kept])), shape=(cells.shape[0], len(features)))
