"""Sparse features from tallies: codes and their ancestors by window, lab summaries, age and sex."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from adverso.features.blocks import Block, Key, Measure
from adverso.features.column_survey import ColumnSurvey
from adverso.features.levels import level_of
from adverso.features.settings import FeatureSettings
from adverso.features.tallies import Tallies
from adverso.outputs import read_json, write_json
from adverso.ragged import sparse_rows
from adverso.store.codes import prefix_ancestors

# A rarer feature can't be learned from, and its name in a saved model could point to a patient.
MIN_PATIENTS = 5
_MIN_SHARE_OF_PATIENTS = 0.001

_FILE = "counts.json"
OF_CODES = ("ordered", "seen", "repeats", "count")
_FROM_ZERO = ("sd", "slope")  # of one result they are 0, and so of none


class Feature(NamedTuple):
    measure: Measure
    key: Key
    centre: float = 0.0
    spread: float = 1.0


class _Candidates(NamedTuple):
    measure: Measure
    keys: list[Key]
    columns: Callable[[Tallies], sparse.csr_array]  # one for each key


class CountFeatures:
    """Columns chosen and scaled on training rows. Zero always means absent, unmeasured or typical.

    For a code or any of its ancestors: whether it is being `ordered`, whether it was `seen` in each window, and the log
    of its `repeats`. Numeric results are centred and scaled, and outliers pulled in without changing their order.
    """

    features: list[Feature]
    ancestors: dict[str, list[str]]

    def __init__(self, settings: FeatureSettings | None = None) -> None:
        self.settings = settings or FeatureSettings()
        self._roll_up: _RollUp | None = None
        self._layout: _Layout | None = None

    def fit(self, tallies: Tallies) -> Self:
        fewest = max(MIN_PATIENTS, _MIN_SHARE_OF_PATIENTS * len(np.unique(tallies.subject_ids)))
        self.ancestors, self.features, self._roll_up, self._layout = {}, [], None, None
        patients = dict(zip(tallies.codes.keys, tallies.patients_with("codes").tolist(), strict=True))
        candidates = list(self._candidates(tallies, {key.code for key, count in patients.items() if count}))
        surveys = [ColumnSurvey(len(each.keys), each.measure.name not in OF_CODES) for each in candidates]
        random = np.random.default_rng(0)
        for _, batch in tallies.batches():
            row_keys = random.integers(2**64, size=len(batch), dtype=np.uint64)
            for each, survey in zip(candidates, surveys, strict=True):
                survey.add(each.columns(batch), batch.subject_ids, row_keys)
        seen = np.zeros(0, np.uint64)
        for (measure, keys, _), survey in zip(candidates, surveys, strict=True):
            constant = (survey.least == survey.most) & ((survey.rows == len(tallies)) | (measure.name not in OF_CODES))
            places = np.flatnonzero((survey.patients >= fewest) & ~constant & ~np.isin(survey.digests, seen))
            places = np.sort(places[np.unique(survey.digests[places], return_index=True)[1]])
            seen = np.append(seen, survey.digests[places])
            scales = () if measure.name in OF_CODES else self._scales(measure, *survey.scales(places))
            self.features += [Feature(measure, keys[at], *scale) for at, *scale in zip(places, *scales, strict=True)]
        self._keep_ancestors(tallies, sorted(key.code for key, count in patients.items() if count >= MIN_PATIENTS))
        return self

    def only(self, places: Iterable[int]) -> "CountFeatures":
        """The same with some of its features."""
        some = CountFeatures(self.settings)
        some.features, some.ancestors = [self.features[place] for place in places], self.ancestors
        return some

    def transform(self, tallies: Tallies) -> sparse.csr_array:
        """All these rows in memory. `ShelvedMatrix` takes any number."""
        layout = self._layout = self._layout or _Layout(self.features)
        rolled_up = self._roll_up  # kept for the next rows of the same tallies, as folds and shuffles bring many
        if not rolled_up or rolled_up.tallied is not tallies.codes.keys:
            rolled_up = self._roll_up = _RollUp(tallies, layout.codes, self)
        parts = [
            part.of(tallies) if isinstance(part, _Scaled) else rolled_up.of(tallies, *part) for part in layout.parts
        ]
        matrix = sparse.hstack(parts or [sparse.csr_array((len(tallies), 0))], format="csr", dtype=np.float32)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return matrix

    def behind(self, tallies: Tallies, places: Iterable[int] | None = None) -> list[frozenset[str]]:
        """For each feature, or those at `places`, the codes in these rows' records that it is computed from."""
        held = {tallies.codes.keys[place].code for place in np.unique(tallies.codes.cells.indices)}
        below: dict[str, set[str]] = {}
        for code in held:
            for above in self.lineage(code, tallies.ancestors):
                below.setdefault(above, set()).add(code)
        return [
            frozenset(below.get(key.code, ()) if measure.name in OF_CODES else held & {key.code})
            for measure, key, _, _ in (self.features if places is None else (self.features[n] for n in places))
        ]

    def groups(self, tallies: Tallies) -> list[str]:
        """For each feature, its view of a measurement or its level of a code."""
        tested = _of_measurements(tallies)

        def group(measure: Measure, key: Key) -> str:
            if measure.name == "person":
                return "age and sex"
            if measure.name not in OF_CODES or key.code in tested:
                return f"measurements, {'taken' if measure.name == 'seen' else measure.name}"
            return f"codes, level {level}" if (level := level_of(key.code)) else "codes, other"

        return [group(measure, key) for measure, key, *_ in self.features]

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, {"features": self.features, "ancestors": self.ancestors})

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved, loaded = read_json(folder / _FILE), cls()
        loaded.features = [Feature(Measure(*measure), Key(*key), *scale) for measure, key, *scale in saved["features"]]
        loaded.ancestors = saved["ancestors"]
        return loaded

    def _candidates(self, tallies: Tallies, held: set[str]) -> Iterator[_Candidates]:
        """Every column that could be a feature. Of two that hold the same, the first is the easier to read."""
        settings, views = self.settings, self.settings.views
        for name, data in (("people", "person"), ("labs", "measurements")):
            block = getattr(tallies, name)
            order = np.array(sorted(range(len(block.keys)), key=block.keys.__getitem__), np.int32)
            keys, places = [block.keys[place] for place in order], np.argsort(order).astype(np.int32)
            for measure in block.measures if data in settings.data else ():
                if data == "person" or not views or measure.name in views:
                    yield _Candidates(measure, keys, partial(_moved_columns, name, measure, places))
        keys, tested = _most_specific_first(held, tallies.ancestors), _of_measurements(tallies)
        groups: dict[Measure, list[Key]] = {}
        for data, own in (
            ("codes", [key for key in keys if key.code not in tested]),
            ("measurements", [key for key in keys if key.code in tested]),
        ):
            if data == "codes" and settings.levels and "all" not in settings.levels:
                own = [key for key in own if level_of(key.code) in settings.levels]
            for measure in self._code_measures(tallies, data) if data in settings.data else ():
                groups.setdefault(measure, []).extend(own)
        numbers = {key.code: number for number, key in enumerate(keys)}
        rolled_up = _RollUp(tallies, numbers, self)
        for measure, own in groups.items():
            wanted = np.array([numbers[key.code] for key in own], np.int32)
            yield _Candidates(measure, own, partial(rolled_up.of, measure=measure, numbers=wanted))

    def _scales(
        self, measure: Measure, medians: np.ndarray, means: np.ndarray, deviations: np.ndarray
    ) -> tuple[list[float], list[float]]:
        centres = medians if self.settings.views and measure.name != "person" else means
        # Two standard deviations, so that a penalty treats a result much as it treats a code that is there or not.
        return (np.zeros(len(means)) if measure.name in _FROM_ZERO else centres).tolist(), (2 * deviations).tolist()

    def _code_measures(self, tallies: Tallies, data: str) -> list[Measure]:
        windows = [measure.days for measure in tallies.codes.measures if measure.name == "count"]
        if data == "measurements" and self.settings.views:
            return [
                Measure(name) for view, name in (("taken", "seen"), ("count", "count")) if view in self.settings.views
            ]
        if data == "codes" and self.settings.levels:
            return [Measure("ordered"), *(Measure("count", days) for days in windows)]
        return [Measure("ordered"), *(Measure("seen", days) for days in windows), Measure("repeats")]

    def lineage(self, code: str, ancestors: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
        return (code, *(ancestors.get(code) or ()), *self.ancestors.get(code, ()))

    def _keep_ancestors(self, tallies: Tallies, common: list[str]) -> None:
        """Carry the hierarchy of common codes, for records that come without a vocabulary."""
        used = {feature.key.code for feature in self.features}
        kept = {code: sorted(used.intersection(tallies.ancestors.get(code) or ())) for code in common}
        self.ancestors = {code: above for code, above in kept.items() if above}


class _Layout:
    """The features in runs that are computed together. It is worked out once, since one patient's row is quick."""

    def __init__(self, features: list[Feature]) -> None:
        self.codes: dict[str, int] = {}
        self.parts: list[_Scaled | tuple[Measure, np.ndarray]] = []
        for source, group in groupby(features, _source):
            if isinstance(source, Measure):
                numbers = [self.codes.setdefault(feature.key.code, len(self.codes)) for feature in group]
                self.parts.append((source, np.array(numbers, np.int32)))
            else:
                self.parts.append(_Scaled(source, list(group)))


def _source(feature: Feature) -> Measure | str:
    """The measure of codes, or else the block of the tallies."""
    name = feature.measure.name
    return feature.measure if name in OF_CODES else "people" if name == "person" else "labs"


class _Scaled:
    """The features of one block of numbers."""

    def __init__(self, block: str, features: list[Feature]) -> None:
        self._block, self._keys, self._measures = block, dict[Key, int](), dict[Measure, int]()
        keys = [self._keys.setdefault(feature.key, len(self._keys)) for feature in features]
        measures = [self._measures.setdefault(feature.measure, len(self._measures)) for feature in features]
        self._columns = np.full((len(self._measures), len(self._keys) + 1), -1, np.int32)  # last for any other key
        self._columns[measures, keys] = np.arange(len(features))
        self._centres, self._spreads = np.array([(feature.centre, feature.spread) for feature in features]).T

    def of(self, tallies: Tallies) -> sparse.csr_array:
        block: Block = getattr(tallies, self._block).loaded
        keys = np.array([self._keys.get(key, -1) for key in block.keys], np.int32)[block.cells.indices]
        rows = np.repeat(np.arange(len(tallies), dtype=np.int32), np.diff(block.cells.indptr))
        lines, found = block.cells.data - 1, []
        for measure, of_key in zip(self._measures, self._columns, strict=True):
            values, columns = block.values[:, block.measures.index(measure)][lines], of_key[keys]
            kept = np.flatnonzero((columns >= 0) & ~np.isnan(values))
            scores = (values[kept] - self._centres[columns[kept]]) / self._spreads[columns[kept]]
            found.append(((2 * np.arcsinh(scores / 2)).astype(np.float32), rows[kept], columns[kept]))
        values, rows, columns = map(np.concatenate, zip(*found, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=(len(tallies), len(self._centres)))


class _RollUp:
    """Tallied codes by wanted codes: 1 where the first is the second, or descends from it."""

    def __init__(self, tallies: Tallies, wanted: Mapping[str, int], features: CountFeatures) -> None:
        self.tallied = tallies.codes.keys
        lineages = (features.lineage(key.code, tallies.ancestors) for key in self.tallied)
        covering = [{wanted[above] for above in lineage if above in wanted} for lineage in lineages]
        columns = np.fromiter((place for places in covering for place in places), np.int32)
        starts, shape = np.cumsum([0, *map(len, covering)], dtype=np.int32), (len(covering), len(wanted))
        self._matrix = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=shape)

    def of(self, tallies: Tallies, measure: Measure, numbers: np.ndarray) -> sparse.csr_array:
        counted = measure if measure.name == "ordered" else Measure("count", measure.days)
        counts = tallies.codes.matrix(counted) @ self._matrix[:, numbers]
        counts.data = {"repeats": np.log, "count": np.log1p}.get(measure.name, np.ones_like)(counts.data)
        counts.eliminate_zeros()
        return counts


def _moved_columns(block: str, measure: Measure, places: np.ndarray, tallies: Tallies) -> sparse.csr_array:
    matrix = getattr(tallies, block).matrix(measure)
    return sparse_rows(matrix.data, places[matrix.indices], matrix.indptr, len(places))


def _most_specific_first(own: set[str], ancestors: Mapping[str, Sequence[str]]) -> list[Key]:
    """Codes and all their ancestors. A concept comes before any that covers more codes."""
    covered = dict.fromkeys(own, 0)
    for code in own:
        for above in ancestors.get(code) or ():
            covered[above] = covered.get(above, 0) + 1
    return [
        Key(code)
        for code in sorted(
            covered, key=lambda code: (covered[code], code.startswith("OMOP/"), -len(prefix_ancestors(code)), code)
        )
    ]


def _of_measurements(tallies: Tallies) -> set[str]:
    """The codes of tests, and the ancestors that only tests have."""
    tests, others = set[str](), set[str]()
    for code, domain in tallies.domains.items():
        (tests if domain == "measurement" else others).update([code, *(tallies.ancestors.get(code) or ())])
    return tests - others
