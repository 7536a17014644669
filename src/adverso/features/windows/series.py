"""One variable's events in time order, and what each row can see of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from adverso.ragged import offsets_of, spans

NONE = -1


@dataclass(frozen=True)
class Series:
    """Events by chain, time and value. Chains and places are the gate's: see `store.history.open_chains`."""

    chain: np.ndarray
    first: np.ndarray  # the first place of the chain that sees the event; all later ones do too
    time: np.ndarray  # microseconds from the chain's first prediction time
    value: np.ndarray

    def __getitem__(self, events: np.ndarray | slice) -> Self:
        return type(self)(self.chain[events], self.first[events], self.time[events], self.value[events])

    def __len__(self) -> int:
        return len(self.chain)

    def of_chains(self, chains: np.ndarray) -> Self:
        """`chains` are sorted and distinct."""
        starts = np.searchsorted(self.chain, chains)
        sizes = np.searchsorted(self.chain, chains, "right") - starts
        return self[spans(starts, sizes)]


class Events:
    """The events of some chains, by chain, time and value, each with the number of its source."""

    def __init__(self, sources: np.ndarray, series: Series) -> None:
        self.sources, self.series = sources, series
        self._order = np.argsort(sources, kind="stable")
        self._starts = offsets_of(np.bincount(sources))
        self._pooled: dict[tuple[int, ...], Series] = {}

    def pooled(self, sources: Iterable[int]) -> Series:
        """Kept for the next rows, as folds and shuffles bring many."""
        key = tuple(sorted(source for source in sources if source < len(self._starts) - 1))
        if key not in self._pooled:
            numbers = np.array(key, np.int64)
            own = self.series[self._order[spans(self._starts[numbers], np.diff(self._starts)[numbers])]]
            self._pooled[key] = own if len(key) == 1 else own[np.lexsort((own.value, own.time, own.chain))]
        return self._pooled[key]


@dataclass(frozen=True)
class Moments:
    """Rows as the gate numbers them, with their prediction times on their series' clock."""

    chain: np.ndarray
    place: np.ndarray
    time: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Moments":
        return Moments(self.chain[rows], self.place[rows], self.time[rows])


class View:
    """Finds for each row an event of a series that is not empty. It answers with the event's index, or NONE."""

    def __init__(self, series: Series, rows: Moments) -> None:
        self.series, self.rows = series, rows
        # Places grow from chain to chain, so in the order of arrival a row sees one unbroken run of events.
        self._arrivals = np.argsort(series.first, kind="stable")
        arrived = series.first[self._arrivals]
        self._start, self._end = np.searchsorted(arrived, rows.chain), np.searchsorted(arrived, rows.place, "right")
        self.count = self._end - self._start

    def newest(self) -> np.ndarray:
        return np.where(self.count > 0, np.maximum.accumulate(self._arrivals)[self._end - 1], NONE)

    def oldest(self) -> np.ndarray:
        # The shift makes each chain start the running minimum afresh.
        shift = self.series.chain.astype(np.int64) * len(self.series)
        return np.where(self.count > 0, (np.minimum.accumulate(self._arrivals - shift) + shift)[self._end - 1], NONE)

    def total(self, amounts: np.ndarray) -> np.ndarray:
        """Of the events that a row sees. Whole numbers add up exactly, whatever else the series holds."""
        sums = np.concatenate([[0], np.cumsum(amounts[self._arrivals])])
        return sums[self._end] - sums[self._start]

    def age(self, events: np.ndarray) -> np.ndarray:
        return np.where(events == NONE, np.inf, self.rows.time - self.series.time[events])

    def newest_by_age(self, ages: Sequence[float]) -> list[np.ndarray]:
        """For each of some increasing ages, the newest event that is at least so old."""
        found, events = [], self.newest()
        in_order = self.series.chain + 1j * self.series.time  # NumPy orders these by real part, then imaginary
        for age in ages:
            rows, events = np.flatnonzero(self.age(events) < age), events.copy()
            wanted = self.rows.chain[rows] + 1j * (self.rows.time[rows] - age)
            events[rows] = self._seen(np.searchsorted(in_order, wanted, "right") - 1, rows)
            found.append(events)
        return found

    def before(self, events: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The newest event of an earlier time than the newest `events`, and the count and total of all such."""
        earlier, count, total = events.copy(), self.count.copy(), self.total(amounts)
        rows, time = np.flatnonzero(events != NONE), self.series.time
        while len(rows):
            count[rows] -= 1
            total[rows] -= amounts[earlier[rows]]
            earlier[rows] = self._seen(earlier[rows] - 1, rows)
            rows = rows[(earlier[rows] != NONE) & (time[earlier[rows]] == time[events[rows]])]
        return earlier, count, total

    def _seen(self, events: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Step back from each event past those that came to be known only after the row's prediction time."""
        chains, places, open_ = self.rows.chain[rows], self.rows.place[rows], np.arange(len(rows))
        while len(open_):
            at = events[open_]
            gone = (at == NONE) | (self.series.chain[at] != chains[open_])
            late = ~gone & (self.series.first[at] > places[open_])
            events[open_] = np.where(gone, NONE, at - late)
            open_ = open_[late]
        return events
