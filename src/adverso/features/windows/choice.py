"""Which variables a model reads, judged by what its training rows could see. Labels play no part."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from adverso.features.counts import MIN_PATIENTS
from adverso.features.levels import level_of
from adverso.features.windows.readings import DRUG, LISTED, ORDER, RECORD, RESULT, SCORE, Source, Windows, is_named
from adverso.features.windows.scale import Scale
from adverso.features.windows.series import Series
from adverso.features.windows.settings import WindowSettings

_MIN_SHARE_OF_PATIENTS = 0.01  # for a variable that nobody listed
_MOST_ORDERS = 50
_VALUES_FOR_A_SCALE = 50_000  # a variable that has this many takes none from later batches


class Variable(NamedTuple):
    source: Source
    name: str
    static: bool = False
    scale: Scale = Scale()
    members: tuple[str, ...] = ()  # common codes that roll up to it, for records that come without a vocabulary


class Choice:
    def __init__(self, windows: Windows, settings: WindowSettings) -> None:
        self._windows, self._settings, self._ancestors = windows, settings, windows.ancestors()
        moments = windows.moments
        self._last, self._is_row = np.full(windows.places, -1), np.zeros(windows.places, bool)
        np.maximum.at(self._last, moments.chain, moments.place)
        self._is_row[moments.place] = True
        self._patient = np.zeros(windows.places, np.int32)
        subjects, self._patient[moments.chain] = np.unique(windows.people["subject_id"], return_inverse=True)
        self._fewest = max(MIN_PATIENTS, _MIN_SHARE_OF_PATIENTS * len(subjects))
        self._patients = self._patients_by_source(len(subjects))
        self._names = self._find_names()

    def variables(self) -> list[Variable]:
        score, settings = self._windows.score, self._settings
        chosen = [self._variable(Source(RESULT, SCORE), score.codes.label)] if score else []
        for each in settings.listed:
            chosen += self._listed(each.name, static=each in settings.static)
        for sort, key in ((RESULT, "results"), (DRUG, "drugs"), (RECORD, "diagnoses")):
            chosen += self._commonest(sort, settings.most(key, bool(score)))
        return self._scaled(chosen + list(self._commonest(ORDER, _MOST_ORDERS)))

    def _patients_by_source(self, patients: int) -> dict[Source, np.ndarray]:
        """Of the sources that the rows saw."""
        numbers = self._windows.sources
        is_order = np.zeros(len(numbers), bool)
        is_order[list(numbers.values())] = [source.sort == ORDER for source in numbers]
        has = sparse.csr_array((len(numbers), patients), dtype=bool)
        for _, batch in self._windows.batches():
            sources, series = batch.events.sources, batch.events.series
            seen = np.where(is_order[sources], self._is_row[series.first], self._sees(series))
            pairs = sources[seen], self._patient[series.chain[seen]]
            has += sparse.csr_array((np.ones(seen.sum(), bool), pairs), shape=has.shape)
        own = np.split(has.indices, has.indptr[1:-1])
        return {source: own[number] for source, number in numbers.items() if len(own[number])}

    def _sees(self, series: Series) -> np.ndarray:
        return series.first <= self._last[series.chain]

    def _scaled(self, variables: list[Variable]) -> list[Variable]:
        sources = (each.source for each in variables if each.source.sort == RESULT)
        values = {source: np.zeros(0) for source in sources if self._count([source]) >= MIN_PATIENTS}
        for _, batch in self._windows.batches():
            chains = np.unique(batch.moments.chain)
            for source in [source for source, own in values.items() if len(own) < _VALUES_FOR_A_SCALE]:
                series = batch.pooled([source]).of_chains(chains)
                values[source] = np.append(values[source], series.value[self._sees(series)])
        return [
            each._replace(scale=Scale.of(values[each.source])) if each.source in values else each for each in variables
        ]

    def _variable(self, source: Source, name: str, static: bool = False, members: Iterable[Source] = ()) -> Variable:
        common = (each.code for each in members if each != source and self._count([each]) >= MIN_PATIENTS)
        return Variable(source, name, static or source.sort == ORDER, members=tuple(sorted(common)))

    def _count(self, sources: Iterable[Source]) -> int:
        return len(np.unique(np.concatenate([[], *(self._patients.get(source, ()) for source in sources)])))

    def _listed(self, name: str, static: bool) -> Iterator[Variable]:
        """Its results in each unit, its starts, and its records with no number, where enough patients have them."""
        for source, patients in self._patients.items():
            if source.code == LISTED + name and len(patients) >= MIN_PATIENTS:
                yield self._variable(source, name, static)

    def _commonest(self, sort: str, most: int) -> Iterator[Variable]:
        own = [each for each in self._patients if each.sort == sort and not is_named(each.code)] if most else []
        if sort == RECORD:  # a test whose number is sometimes missing is no diagnosis
            tests = {each.code for each in self._patients if each.sort == RESULT}
            own = [each for each in own if each.code not in tests]
        groups = {source: [source] for source in own} if sort == RESULT else self._rolled_up(own)
        counts = {source: self._count(members) for source, members in groups.items()}
        for source in sorted(groups, key=lambda source: (-counts[source], source))[:most]:
            if counts[source] >= self._fewest:
                yield self._variable(source, self._names.get(source.code, source.code), members=groups[source])

    def _rolled_up(self, sources: Sequence[Source]) -> dict[Source, list[Source]]:
        """Drugs by ingredient and ICD codes by category: the broadest such concepts above the codes."""
        below: dict[Source, set[Source]] = {}
        above = {source: self._groups_of(source) for source in sources}
        for source, groups in above.items():
            for group in groups:
                below.setdefault(group, set()).add(source)

        def breadth(group: Source) -> tuple[int, bool, int, str]:
            # Among concepts above the same products, the ingredient has the shortest name.
            is_own = group in above and len(above[group]) > 1
            return len(below[group]), not is_own, -len(self._names.get(group.code, group.code)), group.code

        def is_broadest(group: Source) -> bool:
            rivals = above[min(below[group])]
            return not any(below[group] <= below[rival] and breadth(rival) > breadth(group) for rival in rivals)

        return {group: sorted(members) for group, members in below.items() if is_broadest(group)}

    def _groups_of(self, source: Source) -> list[Source]:
        return [source, *(Source(source.sort, code) for code in _may_group(source, self._ancestors))]

    def _find_names(self) -> dict[str, str]:
        store = self._windows.store
        unnamed = {code for source in self._patients for code in _may_group(source, self._ancestors)} - {*store.names}
        concepts = store.concepts(pc.field("code").isin(sorted(unnamed))).to_pylist() if unnamed else []
        return {each["code"]: each["name"] for each in concepts if each["name"]} | store.names


def _may_group(source: Source, ancestors: Mapping[str, Sequence[str]]) -> list[str]:
    above = ancestors.get(source.code, ())
    if source.sort in (DRUG, ORDER):
        return [code for code in above if code.startswith("RxNorm")]
    if source.sort == RECORD and source.code.startswith("ICD"):
        return [code for code in above if level_of(code) == 3]
    return []
