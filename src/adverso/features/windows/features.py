"""Features from time windows: each variable's newest value or flag in each window, then the static ones."""

from array import array
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from adverso.features.counts import MIN_PATIENTS
from adverso.features.windows.choice import Choice, Variable
from adverso.features.windows.measures import IN_WINDOWS, measure, static_measures
from adverso.features.windows.readings import LISTED, RESULT, Score, Source, Windows, is_named
from adverso.features.windows.scale import Scale
from adverso.features.windows.series import Series, View
from adverso.features.windows.settings import WindowSettings
from adverso.outputs import read_json, write_json
from adverso.ragged import offsets_of, sparse_rows
from adverso.store.code_sets import CodeSet

_FILE = "windows.json"
_MOST_RACES = 6
_CELLS_AT_ONCE = 4_000_000


class Column(NamedTuple):
    variable: str
    name: str
    window: int | None  # 0 is the newest, and None is static
    measure: str


class WindowFeatures:
    """Variables chosen and scaled on training rows. Zero means typical or absent, and a flag tells which."""

    variables: list[Variable]
    races: list[str]
    age: Scale
    score: Score | None  # without its codes
    columns: list[Column]
    layout: tuple[int, int, int]  # the windows, oldest first; the columns of each; the static columns after them

    def __init__(self, settings: WindowSettings | None = None) -> None:
        settings = settings or WindowSettings()
        self._settings, self.count, self.length = settings, settings.count, settings.length

    def fit(self, windows: Windows) -> Self:
        self.variables = Choice(windows, self._settings).variables()
        self.score = windows.score and windows.score.model_copy(update={"codes": CodeSet()})
        self.age = Scale.of(windows.people["age"].drop_null().to_numpy())
        races = windows.people.filter(pc.field("race").is_valid()).group_by("race")
        patients = races.aggregate([("subject_id", "count_distinct")]).to_pylist()
        ranked = sorted((-each["subject_id_count_distinct"], each["race"]) for each in patients)
        self.races = [race for fewer, race in ranked[:_MOST_RACES] if -fewer >= MIN_PATIENTS]
        return self._laid_out()

    def transform(self, windows: Windows) -> sparse.csr_array:
        # These grow in place. Stacking blocks would hold the whole matrix twice.
        values, columns, sizes = array("f"), array("i"), [np.zeros(0, np.int64)]
        for block in self._blocks(windows):
            held = block != 0
            values.frombytes(block[held].tobytes())
            columns.frombytes(np.broadcast_to(np.arange(block.shape[1], dtype=np.intc), block.shape)[held].tobytes())
            sizes.append(held.sum(axis=1))
        offsets = offsets_of(np.concatenate(sizes))
        return sparse_rows(
            np.frombuffer(values, np.float32), np.frombuffer(columns, np.intc), offsets, len(self.columns)
        )

    def variable_of(self, column: Column) -> Variable | None:
        """None for age, sex and race."""
        return next((self.variables[cell[0]] for cell, at in self._places.items() if self.columns[at] == column), None)

    def scale_of(self, column: Column) -> Scale | None:
        """The scale of a column that holds a value. None for any other."""
        if column.measure in ("value", "latest", "previous", "mean"):
            pairs = zip(self._labels(), self.variables, strict=True)
            return next(own.scale for (code, _), own in pairs if code == column.variable and own.source.sort == RESULT)
        return self.age if (column.variable, column.measure) == ("age", "person") else None

    def warnings(self, windows: Windows, of_absent: bool = True) -> list[str]:
        """Results that the model reads and that these records have only in other units, or not at all."""
        warnings = []
        for code, name in {own.source.code: own.name for own in self.variables if own.source.sort == RESULT}.items():
            known, here = (
                {source.unit or "no unit" for source in sources if source[:2] == (RESULT, code)}
                for sources in ([each.source for each in self.variables], list(windows.sources))
            )
            if not here and of_absent:
                warnings.append(f"Nobody here has a result of {name}, which the model's windows read.")
            elif here and known.isdisjoint(here) and is_named(code):  # the run's vocabulary warns of single codes
                warnings.append(
                    f"{name} is in {' or '.join(sorted(here))} here, and the model knows "
                    f"{' or '.join(sorted(known))}, so its values are not used."
                )
        return warnings

    def unread(self, windows: Windows) -> list[str]:
        """Warnings of the listed variables, or units of them, that were too rare to learn from."""
        read, warnings, absent = {each.source for each in self.variables}, [], []
        cause = f"since fewer than {MIN_PATIENTS} training patients have"
        for name in windows.listed:
            own = {source for source in windows.sources if source.code == LISTED + name}
            if own.isdisjoint(read):
                absent.append(name)
            elif units := sorted(source.unit or "no unit" for source in own - read if source.sort == RESULT):
                warnings.append(f"In 'windows', no model reads {name} in {' or '.join(units)}, {cause} it so.")
        if absent:
            warnings.append(
                f"In 'windows', no model reads {' or '.join(absent)}, {cause} it by a prediction time. "
                "Check its codes, and that 'features.exclude' does not hide them."
            )
        return warnings

    def save(self, folder: Path) -> None:
        facts = {"count": self.count, "hours": self.length // timedelta(hours=1), "variables": self.variables}
        score = self.score and self.score.model_dump(mode="json", include={"limit", "direction"})
        write_json(folder / _FILE, facts | {"races": self.races, "age": self.age, "score": score})

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / _FILE)
        loaded = cls(WindowSettings(count=saved["count"], hours=saved["hours"]))
        loaded.variables = [
            Variable(Source(*source), name, static, Scale(*scale), tuple(members))
            for source, name, static, scale, members in saved["variables"]
        ]
        loaded.races, loaded.age = saved["races"], Scale(*saved["age"])
        loaded.score = saved["score"] and Score(codes=CodeSet(), **saved["score"])
        return loaded._laid_out()

    def _labels(self) -> list[tuple[str, str]]:
        """Each variable's code and name, with its unit where that alone tells two apart."""
        units = Counter(each.source.code for each in self.variables if each.source.sort == RESULT)
        return [
            (f"{code} {unit}", f"{name} ({unit or 'no unit'})") if sort == RESULT and units[code] > 1 else (code, name)
            for (sort, code, unit), name, *_ in self.variables
        ]

    def _laid_out(self) -> Self:
        cells: list[tuple[int, str, int | None]] = [
            (number, name, window)
            for window in reversed(range(self.count))
            for number, variable in enumerate(self.variables)
            for name in (() if variable.static else IN_WINDOWS[variable.source.sort])
        ]
        in_windows, labels = len(cells), self._labels()
        for number, variable in enumerate(self.variables):
            cells += [(number, name, None) for name in static_measures(variable, self.score)]
        self._places = {cell: place for place, cell in enumerate(cells)}
        person = [("age", "Age"), ("female", "Female sex"), *(("race", f"Race: {race}") for race in self.races)]
        self.columns = [Column(*labels[number], window, name) for number, name, window in cells]
        self.columns += [Column(*label, None, "person") for label in person]
        self.layout = (self.count, in_windows // self.count, len(self.columns) - in_windows)
        return self

    def _blocks(self, windows: Windows) -> Iterator[np.ndarray]:
        pooled, length = self._series(windows), self.length / timedelta(microseconds=1)
        step = max(1, _CELLS_AT_ONCE // len(self.columns))
        for start in range(0, len(windows), step):
            rows, people = windows.moments[start : start + step], windows.people.slice(start, step)
            block, chains = np.zeros((len(self.columns), people.num_rows), np.float32), np.unique(rows.chain)
            for number, (variable, whole) in enumerate(zip(self.variables, pooled, strict=True)):
                if series := whole.of_chains(chains):
                    for name, window, values in measure(variable, View(series, rows), self.count, length, self.score):
                        if (number, name, window) in self._places:
                            block[self._places[number, name, window]] = values
            facts = [self.age.apply(people["age"].to_numpy()), people["female"].to_numpy() - 0.5]
            facts += [pc.equal(people["race"], race).fill_null(False).to_numpy() for race in self.races]
            block[len(self._places) :] = np.nan_to_num(facts)
            yield np.ascontiguousarray(block.T)

    def _series(self, windows: Windows) -> list[Series]:
        """For each variable, the events of its own code and of those that roll up to it."""
        ancestors, below = windows.ancestors(), dict[Source, set[Source]]()
        for source in windows.sources:
            for code in (source.code, *(() if source.sort == RESULT else ancestors.get(source.code, ()))):
                below.setdefault(source._replace(code=code), set()).add(source)
        return [
            windows.pooled({each for code in (own.code, *members) for each in below.get(own._replace(code=code), ())})
            for own, *_, members in self.variables
        ]
