"""The few concepts that are worth shuffling, each at the level of the hierarchy at which the models use it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from adverso.evaluation.importance import imitate
from adverso.features.counts import CountFeatures
from adverso.features.swaps import AGE, SEX
from adverso.features.tallies import Tallies
from adverso.store.store import Store

PERSON_NAMES = {AGE: "Age", SEX: "Sex"}

_COLUMNS, _CONCEPTS = 60, 18
_BROADEST = 0.5  # a class that more rows have, such as "clinical finding", would swallow all that is below it
_MOST_OVERLAP = 0.5


@dataclass(frozen=True)
class Concept:
    code: str
    members: frozenset[str]  # the codes in the records that it stands for
    same_as: list[str]  # ancestors that stand for just those codes too
    column: int  # its most telling feature


def screen(tallies: Tallies, scores: np.ndarray) -> tuple[list[Concept], CountFeatures]:
    """The concepts that the rows' log odds follow most, with the features that they were found among.

    Every feature has `MIN_PATIENTS` behind it. Of two concepts that mostly overlap, the stronger stays.
    """
    members = _members(tallies)
    kept = {key.code: [code for code in _above(tallies, key.code) if code in members] for key in tallies.codes.keys}
    narrow = replace(tallies, ancestors=kept)
    features = CountFeatures().fit(narrow)
    columns = features.transform(narrow)
    chosen, coefficients = imitate(columns, scores, _COLUMNS)
    values, codes = columns[:, chosen].toarray(), np.array([features.features[place].key.code for place in chosen])
    strength = {
        code: (values[:, codes == code] @ coefficients[codes == code]).var(axis=0).max() for code in codes.tolist()
    }
    rows_with = np.bincount(tallies.codes.cells.indices, minlength=len(tallies.codes.keys))
    sizes = {key.code: rows for key, rows in zip(tallies.codes.keys, rows_with, strict=True)}
    concepts: list[Concept] = []
    for code in sorted(strength, key=lambda code: -strength[code]):
        own = members.get(code, frozenset([code]))
        if not any(_overlap(own, concept.members, sizes) > _MOST_OVERLAP for concept in concepts):
            same = sorted(above for above in _above(tallies, min(own)) if above != code and members.get(above) == own)
            concepts.append(Concept(code, own, same, chosen[int(np.argmax(codes == code))]))
    return concepts[:_CONCEPTS], features


def concept_names(store: Store, codes: Iterable[str]) -> dict[str, str]:
    """Names for codes in use, for their ancestors, and for age and sex. A code without a name stands for itself."""
    names = {code: PERSON_NAMES.get(code) or store.names.get(code, code) for code in codes}
    if unnamed := [code for code, name in names.items() if name == code]:
        found = store.concepts(pc.field("code").isin(pa.array(unnamed)) & pc.field("name").is_valid())
        names.update(zip(found["code"].to_pylist(), found["name"].to_pylist(), strict=True))
    return names


def _above(tallies: Tallies, code: str) -> Iterable[str]:
    return tallies.ancestors.get(code) or ()


def _members(tallies: Tallies) -> dict[str, frozenset[str]]:
    """The tallied codes at or below each concept that is not too broad."""
    keys, below = tallies.codes.keys, dict[str, list[int]]()
    for place, key in enumerate(keys):
        for code in (key.code, *_above(tallies, key.code)):
            below.setdefault(code, []).append(place)
    places = np.fromiter((place for own in below.values() for place in own), np.int32)
    starts = np.cumsum([0, *map(len, below.values())])
    covering = sparse.csc_array((np.ones(len(places), bool), places, starts), shape=(len(keys), len(below)))
    rows_with = np.bincount((tallies.codes.cells.astype(bool) @ covering).tocsr().indices, minlength=len(below))
    return {
        code: frozenset(keys[place].code for place in own)
        for (code, own), rows in zip(below.items(), rows_with, strict=True)
        if len(own) == 1 or rows <= _BROADEST * len(tallies)
    }


def _overlap(first: frozenset[str], second: frozenset[str], sizes: Mapping[str, int]) -> float:
    """The share of the smaller concept's records that belong to the other too."""
    shared, *each = (sum(sizes.get(code, 0) for code in codes) for codes in (first & second, first, second))
    return shared / max(min(each), 1)
