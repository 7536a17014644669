"""Records in which one concept comes from another row. The swap precedes the features, so they all move together."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from adverso.features.blocks import Block, Measure
from adverso.features.tallies import ORDERED, Tallies
from adverso.features.timelines import Timelines
from adverso.ragged import offsets_of
from adverso.sequences import UNKNOWN_AGE

AGE, SEX = "age", "female"  # the keys of `Tallies.people`, which can be swapped like codes


@dataclass(frozen=True)
class Swaps:
    """Result `i` is row `rows[i]`, with the codes `concepts[chosen[i]]` as row `donors[i]` has them.

    The drug being ordered moves whole or not at all, as `orders` says. No model has met a row with two orders or none.
    """

    concepts: Sequence[Collection[str]]
    chosen: np.ndarray
    rows: np.ndarray
    donors: np.ndarray
    orders: np.ndarray

    def tallies(self, tallies: Tallies) -> Tallies:
        history, labs, people = (self._block(each.loaded) for each in (tallies.codes, tallies.labs, tallies.people))
        ordered = tallies.codes.take(np.where(self.orders, self.donors, self.rows))
        codes = history.with_measure(ORDERED, ordered.matrix(ORDERED))
        return replace(tallies, codes=codes, labs=labs, people=people, subject_ids=tallies.subject_ids[self.rows])

    def timelines(self, timelines: Timelines) -> Timelines:
        """An event that moves keeps its distance from the prediction, and takes the age of its new patient."""
        moves = membership(self.concepts, [term.code for term in timelines.terms])
        own, given = timelines.take(self.rows), timelines.take(self.donors)
        own = own.keeping(~self._moving(own, moves))
        given = given.keeping(self._moving(given, moves))
        new_age, new_sex = membership(self.concepts, [AGE, SEX])[self.chosen].T
        swapped = {"age": new_age, "days_old": new_age, "sex": new_sex}
        rows = own.rows | {name: np.where(where, given.rows[name], own.rows[name]) for name, where in swapped.items()}

        owners = np.concatenate([own.owners, given.owners])
        events = {name: np.concatenate([column, given.events[name]]) for name, column in own.events.items()}
        years = np.clip((rows["days_old"][owners] - events["days_before"] + 0.75) // 365.25, 0, UNKNOWN_AGE - 1)
        ages = np.where(rows["age"][owners] == UNKNOWN_AGE, UNKNOWN_AGE, years).astype(events["age"].dtype)
        events["age"] = np.where(new_age[owners] | (np.arange(len(owners)) >= own.offsets[-1]), ages, events["age"])
        order = np.lexsort((-events["days_before"], events["ordered"], owners))
        offsets = offsets_of(np.bincount(owners, minlength=len(own)))
        return Timelines(timelines.terms, offsets, rows, {name: column[order] for name, column in events.items()})

    def _moving(self, timelines: Timelines, moves: np.ndarray) -> np.ndarray:
        events, owners = timelines.events, timelines.owners
        return np.where(events["ordered"], self.orders[owners], moves[self.chosen[owners], events["term"]])

    def _block(self, block: Block) -> Block:
        moves = membership(self.concepts, [key.code for key in block.keys])

        def part(rows: np.ndarray, moved: bool) -> sparse.csr_array:
            cells = block.cells[rows]
            cells.data *= moves[np.repeat(self.chosen, np.diff(cells.indptr)), cells.indices] == moved
            return cells

        return replace(block, cells=part(self.rows, False) + part(self.donors, True))


def possible_swaps(
    tallies: Tallies, concepts: Sequence[Collection[str]], rows: np.ndarray, donors: np.ndarray, size: int
) -> Iterator[tuple[np.ndarray, Swaps]]:
    """In batches of `size`, the swaps that can change a record, with their places among `rows`.

    An exchange of orders falls to the first concept that has either drug. Otherwise a harmless drug would seem to
    matter, through the harmful ones that it trades places with.
    """
    moves = sparse.csr_array(membership(concepts, [key.code for key in tallies.codes.keys]).T, dtype=np.float32)
    sides = [tallies.take(rows), tallies.take(donors)]
    recorded, ordered = (
        sum(side.codes.matrix(measure) @ moves for side in sides).toarray() > 0  # type: ignore[union-attr]
        for measure in (Measure("count"), ORDERED)
    )
    orders = ordered & (ordered.cumsum(axis=1) == 1)
    differs = np.column_stack([sides[0].person(fact) != sides[1].person(fact) for fact in (AGE, SEX)])
    places, chosen = np.nonzero(recorded | orders | (differs @ membership(concepts, [AGE, SEX]).T))
    for start in range(0, len(places), size):
        some, which = places[start : start + size], chosen[start : start + size]
        yield some, Swaps(concepts, which, rows[some], donors[some], orders[some, which])


def membership(concepts: Sequence[Collection[str]], codes: Sequence[str]) -> np.ndarray:
    """Concepts by codes: whether the concept has the code."""
    return np.array([[code in concept for code in codes] for concept in concepts], bool).reshape(len(concepts), -1)
