"""The published tokens: a code, a drug with the length of its course, or a measurement with its decile."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from adverso.features.shelved_sequences import shelved
from adverso.features.timelines import Term, Timelines
from adverso.outputs import read_json, write_json
from adverso.scratch import Shelf
from adverso.sequences import (
    CLS,
    DOMAINS,
    FEMALE,
    HEADER,
    MALE,
    SEP,
    SPECIAL_TOKENS,
    UNKNOWN,
    Sequences,
    offsets_of,
    spans,
)

MIN_PATIENTS = 5  # a rarer code could point to a person, and teaches nothing

_FILE = "tokens.json"
_CUTS = np.arange(1, 10) / 10


class _Lookup(NamedTuple):
    """For each of some terms."""

    first_token: np.ndarray
    domain: np.ndarray
    cuts: np.ndarray  # cuts by terms


class Tokenizer:
    """Learns the vocabulary and the decile cuts from some timelines, and turns any timelines into sequences.

    Tokens are numbered domain by domain, so that a domain is one slice of the vocabulary.
    """

    cuts_: dict[Term, list[float]]  # every known term, in the order of its tokens; empty unless it is numeric
    _numbered: tuple[object, dict[Term, int]] | None = None  # kept, since one patient's tokens are quick

    def fit(self, timelines: Timelines) -> Self:
        terms, few = timelines.terms, _some_patients(timelines)
        common = np.array([len(patients) >= MIN_PATIENTS for patients in few], bool)
        deciles = dict(_deciles(timelines, common & np.array([term.numeric for term in terms], bool)))
        cuts: dict[Term, list[float]] = {}
        rare: dict[Term, set[int]] = {}
        for number, term in enumerate(terms):
            if common[number]:
                cuts[term] = deciles[number] if term.numeric else []
            else:
                rare.setdefault(_bare(term), set()).update(few[number].tolist())
        cuts |= {term: [] for term, patients in rare.items() if len(patients) >= MIN_PATIENTS}
        self.cuts_ = _in_order(cuts)
        return self

    def keeping(self, earlier: "Tokenizer") -> tuple[Self, np.ndarray]:
        """With all of an earlier tokenizer's terms and cuts too, and the number that each of its tokens now has."""
        both = type(self)()
        both.cuts_ = _in_order(self.cuts_ | earlier.cuts_)
        first_of = both._first_tokens()
        numbers = [first_of[term] + step for term in earlier.cuts_ for step in range(len(_names(term)))]
        return both, np.array([*range(len(SPECIAL_TOKENS)), *numbers])

    @property
    def vocabulary(self) -> list[str]:
        return [*SPECIAL_TOKENS, *(name for term in self.cuts_ for name in _names(term))]

    @property
    def domain_sizes(self) -> tuple[int, ...]:
        """How many tokens each of `DOMAINS` has."""
        sizes = dict.fromkeys(DOMAINS, 0) | {DOMAINS[0]: len(SPECIAL_TOKENS)}
        for term in self.cuts_:
            sizes[term.domain] += len(_names(term))
        return tuple(sizes.values())

    def transform(self, timelines: Timelines) -> Sequences:
        lookup = self._lookup(timelines.terms)
        if not timelines.is_shelved:
            return _sequences(timelines, lookup)
        return shelved(len(timelines), ((numbers, _sequences(part, lookup)) for numbers, part in timelines.parts()))

    def _first_tokens(self) -> dict[Term, int]:
        if self._numbered is None or self._numbered[0] is not self.cuts_:
            firsts = len(SPECIAL_TOKENS) + offsets_of(np.array([len(_names(term)) for term in self.cuts_]))
            self._numbered = self.cuts_, dict(zip(self.cuts_, firsts.tolist(), strict=False))
        return self._numbered[1]

    def _lookup(self, terms: Sequence[Term]) -> _Lookup:
        first_of = self._first_tokens()
        first, cuts = np.full(len(terms), UNKNOWN, np.int32), np.full((len(_CUTS), len(terms)), np.inf)
        for number, term in enumerate(terms):
            known = term if term in first_of else _bare(term)  # a value in a rare unit still says what was measured
            if known in first_of:
                first[number] = first_of[known]
                own = [0.0] if known.domain == "drug" else self.cuts_[known]
                cuts[: len(own), number] = own
        return _Lookup(first, np.array([DOMAINS.index(term.domain) for term in terms], np.int8), cuts)

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, [term._asdict() | {"cuts": cuts} for term, cuts in self.cuts_.items()])

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokenizer = cls()
        entries = read_json(folder / _FILE)
        tokenizer.cuts_ = {Term(*(entry[field] for field in Term._fields)): entry["cuts"] for entry in entries}
        return tokenizer


def _some_patients(timelines: Timelines) -> list[np.ndarray]:
    """For each term, all who have it, or at least `MIN_PATIENTS` of them. Patients are numbered from 0."""
    patients, count = np.unique(timelines.rows["subject_id"], return_inverse=True)[1], max(len(timelines), 1)
    firsts, pairs = np.arange(len(timelines.terms) + 1) * count, np.zeros(0, np.int64)
    for numbers, part in timelines.parts():
        terms = part.events["term"]
        wanted = (np.diff(np.searchsorted(pairs, firsts)) < MIN_PATIENTS)[terms]
        pairs = np.union1d(pairs, firsts[terms[wanted]] + patients[numbers][part.owners[wanted]])
        pairs = pairs[np.arange(len(pairs)) - np.searchsorted(pairs, firsts)[pairs // count] < MIN_PATIENTS]
    return np.split(pairs % count, np.searchsorted(pairs, firsts[1:]))[:-1]


def _deciles(timelines: Timelines, wanted: np.ndarray) -> Iterator[tuple[int, list[float]]]:
    """Exact, for the marked terms. Each part's values are shelved by term, and come back for one term at a time."""
    shelf, parts = Shelf(), []
    for _, part in timelines.parts():
        kept = wanted[part.events["term"]]
        terms, amounts = (np.cumsum(wanted) - 1)[part.events["term"][kept]], part.events["amount"][kept]
        parts.append((offsets_of(np.bincount(terms, minlength=wanted.sum())), shelf.put(amounts[np.argsort(terms)])))
    for place, term in enumerate(np.flatnonzero(wanted).tolist()):
        own = np.concatenate([amounts.read(offsets[place], offsets[place + 1]) for offsets, amounts in parts])
        yield term, np.quantile(own, _CUTS, overwrite_input=True).tolist()


def _sequences(timelines: Timelines, lookup: _Lookup) -> Sequences:
    events, rows, bounds = timelines.events, timelines.rows, timelines.offsets
    ends_day = np.diff(events["days_before"], append=-1) != 0
    ends_day[bounds[1:][np.diff(bounds) > 0] - 1] = True
    widths = offsets_of(1 + ends_day)
    body = np.diff(widths[bounds])
    offsets = offsets_of(HEADER + body + 1)
    starts, filled = offsets[:-1], spans(offsets[:-1] + HEADER, body)
    places = filled[widths[:-1]]

    tokens, domains = np.full(offsets[-1], SEP, np.int32), np.zeros(offsets[-1], np.int8)
    tokens[starts] = CLS
    tokens[starts + 1] = np.select([rows["sex"] == "female", rows["sex"] == "male"], [FEMALE, MALE], UNKNOWN)
    tokens[places], domains[places] = _event_tokens(events, lookup), lookup.domain[events["term"]]
    ages, days_before = np.repeat(rows["age"], np.diff(offsets)), np.zeros(offsets[-1], np.int32)
    ages[filled] = np.repeat(events["age"], 1 + ends_day)
    days_before[filled] = np.repeat(events["days_before"], 1 + ends_day)
    return Sequences(offsets, tokens, domains, ages, days_before)


def _event_tokens(events: dict[str, np.ndarray], lookup: _Lookup) -> np.ndarray:
    """A term's first token, plus the number of its cuts that lie strictly below the event's amount."""
    tokens = lookup.first_token[events["term"]]
    for cut in lookup.cuts:
        tokens += cut[events["term"]] < events["amount"]
    return tokens


def _in_order(cuts: dict[Term, list[float]]) -> dict[Term, list[float]]:
    return {term: cuts[term] for term in sorted(cuts, key=lambda term: (DOMAINS.index(term.domain), term))}


def _bare(term: Term) -> Term:
    return Term(term.domain, term.code)


def _names(term: Term) -> list[str]:
    if term.domain == "drug":
        return [f"{term.code}_short", f"{term.code}_long"]
    if term.numeric:
        stem = term.code + (term.unit and f"[{term.unit}]") + term.operator
        return [f"{stem}_{decile}" for decile in range(len(_CUTS) + 1)]
    return [term.code]
