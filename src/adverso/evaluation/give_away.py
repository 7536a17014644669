"""Single features that nearly give the label away, as a code does that was only entered because of the outcome."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from adverso.evaluation.estimates import is_followed, one_row_each, patient_numbers

# A sign must be this many times commoner in cases. Then either most cases show it, or nearly all who show it are cases.
_TIMES_COMMONER = 20
_MOST_CASES = 0.5
_NEARLY_ALL = 0.97
_FEWEST_CASES = 10
_LEAST_SHARE = 0.02
_LEAST_SHARE_FOR_VALUES = 0.1  # the far end of an honest risk factor also holds nothing but cases
_FALSE_ALARMS = 0.01  # the chance of any among columns of noise


class Sign(NamedTuple):
    """How many patients have a column `present`, `absent`, `high` or `low`."""

    column: int
    side: str
    cases: int
    non_cases: int
    of_cases: int
    of_non_cases: int

    @property
    def strength(self) -> float:
        return self.cases / self.of_cases - self.non_cases / self.of_non_cases


def give_aways(
    matrix: sparse.csr_array, labels: np.ndarray, groups: np.ndarray | None = None, among: int | None = None
) -> list[Sign]:
    """The signs that give the label away, strongest first. What the matrix does not store is absent.

    A patient counts once as a case and once as a non-case at most, so that one patient's episodes raise no alarm.
    Chance is allowed for as if the columns were picked from `among` others.
    """
    counted = one_row_each(2 * patient_numbers(groups, len(labels)) + (labels == 1), is_followed(labels))
    ill, well = (matrix[np.flatnonzero(counted & (labels == label))].tocsc() for label in (1, 0))
    totals, width = (ill.shape[0], well.shape[0]), among or matrix.shape[1]
    if min(totals) < _FEWEST_CASES:
        return []
    signs = []
    present = np.diff(ill.indptr), np.diff(well.indptr)
    for side, (cases, others) in {
        "present": present,
        "absent": (totals[0] - present[0], totals[1] - present[1]),
    }.items():
        for column in np.flatnonzero(_tells(cases, others, totals, _LEAST_SHARE, width)).tolist():
            signs.append(Sign(column, side, int(cases[column]), int(others[column]), *totals))
    for column in np.flatnonzero(present[0] >= max(_FEWEST_CASES, _LEAST_SHARE_FOR_VALUES * totals[0])).tolist():
        of_ill, of_well = (part.data[part.indptr[column] : part.indptr[column + 1]] for part in (ill, well))
        for side, direction in (("high", 1), ("low", -1)):
            if counts := _best_cut(direction * of_ill, direction * of_well, totals, width):
                signs.append(Sign(column, side, *counts, *totals))
    return sorted(signs, key=lambda sign: -sign.strength)


def _best_cut(ill: np.ndarray, well: np.ndarray, totals: tuple[int, int], width: int) -> tuple[int, int] | None:
    """The cases and non-cases at or above the most telling value, if any tells."""
    ill = np.sort(ill)
    highest_cut = ill[-max(_FEWEST_CASES, int(_LEAST_SHARE_FOR_VALUES * totals[0]))]
    if np.count_nonzero(well >= highest_cut) * _TIMES_COMMONER > totals[1]:
        return None  # as for nearly every column, whose many non-cases are then never sorted
    cuts = np.unique(ill)
    cases, others = (len(side) - np.searchsorted(side, cuts) for side in (ill, np.sort(well)))
    telling = np.flatnonzero(_tells(cases, others, totals, _LEAST_SHARE_FOR_VALUES, width * len(cuts)))
    if not len(telling):
        return None
    best = telling[np.argmax(cases[telling] / totals[0] - others[telling] / totals[1])]
    return int(cases[best]), int(others[best])


def _tells(cases: np.ndarray, others: np.ndarray, totals: tuple[int, int], least: float, tries: int) -> np.ndarray:
    share = cases / totals[0]
    tells = (cases >= _FEWEST_CASES) & (share >= least) & (share >= _TIMES_COMMONER * others / totals[1])
    tells &= (share >= _MOST_CASES) | (cases >= _NEARLY_ALL * (cases + others))
    by_chance = bdtrc(cases[tells] - 1, (cases + others)[tells], totals[0] / sum(totals))
    tells[tells] = by_chance * tries < _FALSE_ALARMS
    return tells
