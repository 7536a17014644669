"""Which rows fit, validate and test a model. A patient's rows always stay together."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from adverso.errors import AdversoError
from adverso.store.patients import digests

CASES_FOR_HOLDOUT = 1000
FOLDS = 5
INNER_FOLDS = 3
MIN_CASES = 20
MIN_CASES_A_PART = 5


@dataclass(frozen=True)
class Plan:
    """Row numbers for one fit. Each split trains one member of a model, and validates it on other patients."""

    learned: np.ndarray  # the rows that features are fitted on
    splits: list[tuple[np.ndarray, np.ndarray]]
    test: np.ndarray


def choose_method(asked: str | None, cases: int) -> tuple[str, str]:
    """`holdout` or `cross_validation`, and why."""
    if asked:
        return asked, "The study asks for it."
    if cases < CASES_FOR_HOLDOUT:
        return "cross_validation", f"With fewer than {CASES_FOR_HOLDOUT:,} cases, one test part would be too small."
    return "holdout", f"With {CASES_FOR_HOLDOUT:,} cases or more, one test part is large enough."


def deal(subject_ids: np.ndarray, kinds: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold for each row. Patients are dealt out kind by kind (the highest among their rows), so folds are alike."""
    patients, owners = np.unique(subject_ids, return_inverse=True)
    highest = np.full(len(patients), -np.inf)
    np.maximum.at(highest, owners, kinds)
    order = np.lexsort((digests(f"{seed} {folds} {patient}" for patient in patients.tolist()), highest))
    dealt = np.empty(len(patients), np.int64)
    dealt[order] = np.arange(len(patients)) % folds
    return dealt[owners]


class Planner:
    """Plans for a cohort's rows. Those that a given encoder has `seen` only ever train."""

    def __init__(self, rows: pa.Table, followed: np.ndarray, seen: np.ndarray, seed: int, where: str) -> None:
        self._subject_ids = rows["subject_id"].to_numpy()
        self._labels = np.where(followed, rows["label"].fill_null(-1).to_numpy(), -1)
        self._parts = np.where(seen, "train", rows["split"].to_numpy())
        self._seen, self._seed, self._where = seen, seed, where
        self._require(np.arange(len(seen)), MIN_CASES, "the cohort", _WIDEN)
        self._require(
            np.flatnonzero(~seen), MIN_CASES, "the part of the cohort that the encoder never saw", _OWN_ENCODER
        )

    def holdout(self) -> Plan:
        parts = {part: np.flatnonzero(self._parts == part) for part in ("train", "validation", "test")}
        for part, rows in parts.items():
            self._require(rows, MIN_CASES_A_PART, f"the {part} part", "Use `evaluation: cross_validation`.")
        return Plan(parts["train"], [(parts["train"], parts["validation"])], parts["test"])

    def cross_validation(self) -> list[Plan]:
        """A plan for each fold, and last the refit on everyone."""
        everyone = np.arange(len(self._seen))
        outer = [*self._split(everyone, FOLDS), (everyone, everyone[:0])]
        return [Plan(learned, self._split(learned, INNER_FOLDS), test) for learned, test in outer]

    def _split(self, rows: np.ndarray, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
        unseen = rows[~self._seen[rows]]
        dealt = deal(self._subject_ids[unseen], self._labels[unseen], folds, self._seed)
        return [(np.setdiff1d(rows, unseen[dealt == fold]), unseen[dealt == fold]) for fold in range(folds)]

    def _require(self, rows: np.ndarray, fewest: int, part: str, remedy: str) -> None:
        ids, labels = self._subject_ids[rows], self._labels[rows]
        cases = np.unique(ids[labels == 1])
        counts = {"with": len(cases), "without": len(np.setdiff1d(ids[labels == 0], cases))}
        for having, count in counts.items():
            if count < fewest:
                raise AdversoError(
                    f"{self._where}: too few {'cases' if having == 'with' else 'non-cases'} to learn from. In {part}, "
                    f"{count} patients were followed up {having} the outcome, and {fewest} are needed. {remedy}"
                )


_WIDEN = "Check the attrition with `adverso cohort`; then widen the concept sets or the risk window, or add records."
_OWN_ENCODER = "Remove `encoder`, so that the run pretrains on its own training patients."
