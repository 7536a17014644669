"""Where everything goes on a record's timeline. Lanes and marks are bounded, however many events there are."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.service.record.reader import Event, Record
from adverso.service.record.wording import amount, number, when

WIDTH, LEFT, RIGHT, TOP, LANE = 900, 240, 770, 22, 19
_GROUPS = {"Stays": 2, "Drugs": 14, "Results": 10, "Diagnoses": 10, "Other": 4}  # and the most lanes of each
_GROUP_OF = {"visit": "Stays", "drug": "Drugs", "measurement": "Results", "condition": "Diagnoses"}
_GRAIN = 12  # pixels within which marks merge
_LABEL_ROOM = 44
_MOST_TICKS = 7
_STEPS = [("D", 1), ("D", 2), ("D", 7), ("D", 14), ("M", 1), ("M", 3), ("M", 6)]
_STEPS += [("Y", years) for years in (1, 2, 5, 10, 20, 100, 2000)]
_DAY = 86_400_000_000


class Mark(NamedTuple):
    x: float
    width: float  # 0 for a moment
    height: float | None  # of a result, from 0 at its lane's lowest to 1
    label: str
    title: str


class Lane(NamedTuple):
    group: str
    name: str
    suspected: bool
    summary: str
    marks: list[Mark]


@dataclass
class Timeline:
    first: int  # microseconds, as all times here
    last: int
    lanes: list[Lane] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # lanes, by group
    case: tuple[float, float] | None = None

    def x(self, times: Any) -> Any:
        share = (np.clip(times, self.first, self.last) - self.first) / (self.last - self.first)
        return np.round(LEFT + (RIGHT - LEFT) * share, 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        for unit, step in _STEPS:
            first, last = np.array([self.first - 1, self.last], "datetime64[us]").astype(f"datetime64[{unit}]")
            if (last - first).astype(int) <= _MOST_TICKS * step:
                break
        ticks = np.arange(first + 1, last + 1, step)
        return list(zip(self.x(ticks.astype("datetime64[us]").astype(np.int64)).tolist(), map(str, ticks), strict=True))


def timeline(
    record: Record, start: datetime | None, end: datetime | None, suspects: Collection[str] = (), scale: int = 1
) -> Timeline | None:
    """`start` and `end` are the case's. Lanes named like `suspects` come first, and then those nearest the case."""
    events = record.table.filter(record.table["start"].is_valid()).combine_chunks()
    if not len(events):
        return None
    starts = events["start"].cast(pa.int64()).to_numpy()
    ends = pc.coalesce(events["end"], events["start"]).cast(pa.int64()).to_numpy()
    whole_day = events["end"].is_valid().to_numpy() & (ends % _DAY == 0)  # an end with no time includes its day
    ends = np.maximum(starts, ends + whole_day * _DAY)
    case = _microseconds(start, end or start) if start else None
    line = _axis(starts, ends, case, _microseconds(*record.span) if record.span else None)
    line.case = tuple(line.x(case).tolist()) if case is not None else None
    since, until = (starts.max(),) * 2 if case is None else case
    distance = np.maximum(0, np.maximum(since - ends, starts - until))
    rows = events.select(["domain", "name", "value"]).append_column("distance", pa.array(distance))
    # Results in different units can't share a scale.
    rows = rows.append_column("unit", pc.if_else(pc.equal(rows["domain"], "drug"), None, events["unit"]))
    rows = rows.append_column("row", pa.array(np.arange(len(rows))))
    measures = [("distance", "min"), ("row", "min"), ("value", "min"), ("value", "max"), ("row", "list")]
    kinds = rows.group_by(["domain", "name", "unit"], use_threads=False).aggregate(measures)
    lanes = kinds.drop_columns("row_list").to_pylist()
    for place, lane in enumerate(lanes):
        low, high = lane["value_min"] or 0, lane["value_max"] or 0
        lane["suspected"] = is_suspected(lane["name"], suspects)
        lane["rank"] = not lane["suspected"], lane["distance_min"], (low - high) / (abs(low) + abs(high) or 1)
        lane["place"] = place
    for group, most in _GROUPS.items():
        own = [lane for lane in lanes if _GROUP_OF.get(lane["domain"], "Other") == group]
        own.sort(key=lambda lane: lane["rank"])
        if len(own) > most * scale:
            line.left_out[group] = len(own) - most * scale
        for lane in sorted(own[: most * scale], key=lambda lane: lane["row_min"]):
            places = kinds["row_list"][lane["place"]].values.to_numpy()
            marks, summary = _marks(events.take(places), line.x(starts[places]), line.x(ends[places]))
            line.lanes.append(Lane(group, lane["name"], lane["suspected"], summary, marks))
    return line


def is_suspected(name: str, suspects: Collection[str]) -> bool:
    """By whole words, or iron would be found in spironolactone. Chinese has no spaces, so only Latin letters count."""
    patterns = (rf"(?<![a-z]){re.escape(suspect.casefold())}(?![a-z])" for suspect in suspects if suspect)
    return any(re.search(pattern, name.casefold()) for pattern in patterns)


def _microseconds(*times: datetime) -> np.ndarray:
    return np.array(times, "datetime64[us]").astype(np.int64)


def _axis(starts: np.ndarray, ends: np.ndarray, case: np.ndarray | None, span: np.ndarray | None) -> Timeline:
    first, last = starts.min(), min(ends.max(), starts.max() + 365 * _DAY)
    if span is not None:
        first, last = max(first, span[0]), min(last, span[1])
    if case is not None:
        first, last = min(first, case[0]), max(last, case[0])
    margin = max((last - first) // 50, (2 * _DAY - (last - first)) // 2)
    return Timeline(int(first - margin), int(last + margin))


def _marks(events: pa.Table, lefts: np.ndarray, rights: np.ndarray) -> tuple[list[Mark], str]:
    """Of one lane's events, which come oldest first; and a few words on them all."""
    values = events["value"].to_numpy()
    numeric = np.isfinite(values)
    marks = _bars(events.filter(~numeric), lefts[~numeric], rights[~numeric]) if not numeric.all() else []
    if not numeric.any():
        last = _events(events, [len(events) - 1])[0]
        return marks, amount(last) or ("from notes" if last.origin == "note" else "billing code" if last.billed else "")
    events, lefts, values = events.filter(numeric), lefts[numeric], values[numeric]
    # Of results that crowd together, the lowest and the highest are drawn.
    bins = lefts // _GRAIN
    order = np.lexsort((values, bins))
    firsts = np.flatnonzero(np.diff(bins[order], prepend=-1))
    kept = np.unique(order[np.concatenate([firsts, np.append(firsts[1:], len(order)) - 1])])
    low, high = values.min(), values.max()
    room = np.diff(lefts[kept], append=RIGHT + 20)
    for place, event, free in zip(kept, _events(events, kept), room >= _LABEL_ROOM, strict=True):
        height = float((values[place] - low) / (high - low)) if high > low else 0.5
        marks.append(Mark(float(lefts[place]), 0, height, _figure(event) if free else "", _title(event)))
    lowest, highest = _events(events, [values.argmin(), values.argmax()])
    figures = _figure(lowest) if low == high else f"{_figure(lowest)} to {_figure(highest)}"
    return marks, f"{figures} {lowest.unit or ''}".strip()


def _bars(events: pa.Table, lefts: np.ndarray, rights: np.ndarray) -> list[Mark]:
    """A gap stays a gap, unless the lane has more events than there is room for."""
    grain = _GRAIN / 2 if len(events) > (RIGHT - LEFT) / _GRAIN else 0
    reach = np.maximum.accumulate(rights)
    firsts = np.flatnonzero(np.append(True, lefts[1:] > reach[:-1] + grain))
    lasts = np.append(firsts[1:], len(events)) - 1
    marks = []
    for first, last, event in zip(firsts, lasts, _events(events, firsts), strict=True):
        title = _title(event) + (f", and {last - first:,} more" if last > first else "")
        left, width = float(lefts[first]), round(float(reach[last] - lefts[first]), 1)
        earlier = f"◂ since {event.start.date()}" if width > 2.5 * _LABEL_ROOM else "◂"
        marks.append(Mark(left, width, None, earlier if left <= LEFT else "", title))
    return marks


def _events(events: pa.Table, places: Any) -> list[Event]:
    return Record(table=events.take(places)).events


def _figure(event: Event) -> str:
    return f"{event.operator or ''}{number(event.value)}"


def _title(event: Event) -> str:
    time = when(event.start) + (f" to {when(event.end)}" if event.end else "")
    return f"{time}: {amount(event)}".removesuffix(": ")
