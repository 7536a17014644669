"""Which rows fit, validate and test a model. A patient's rows always stay together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adverso.errors import AdversoError
from adverso.store.patients import digests

CASES_FOR_HOLDOUT = 1000
FOLDS = 5
INNER_FOLDS = 3
MIN_CASES = 20
MIN_CASES_A_PART = 5
EXTERNAL = "external", "Nothing is fitted here, so everyone who is new to the models is tested."

_NO_ROWS = np.zeros(0, np.int64)
_VALIDATING_SHARE = 0.2  # of a limited number of training patients


class TooFewError(AdversoError):
    """Too few patients to learn from or to test on."""

    def __init__(self, where: str, reason: str) -> None:
        super().__init__(where, reason)
        self.where, self.reason = where, reason

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


@dataclass(frozen=True)
class Plan:
    """Row numbers for one fit. Each split trains one member of a model, and validates it on other patients."""

    learned: np.ndarray  # the rows that features are fitted on
    splits: list[tuple[np.ndarray, np.ndarray]]
    test: np.ndarray

    @classmethod
    def external(cls, seen: np.ndarray) -> Self:
        """For a finished model, which has `seen` some of the rows."""
        return cls(_NO_ROWS, [], np.flatnonzero(~seen))

    def for_recalibration(self, seen: np.ndarray) -> "Plan":
        """Nothing is trained, so all who are new and not tested can calibrate."""
        return Plan(_NO_ROWS, [(_NO_ROWS, self.developed[~seen[self.developed]])], self.test)

    @property
    def validated(self) -> np.ndarray:
        return np.concatenate([self.test[:0], *(validation for _, validation in self.splits)])

    @property
    def developed(self) -> np.ndarray:
        """Every row that shapes the fit."""
        return np.union1d(self.learned, self.validated)


def evaluation_facts(
    method: tuple[str, str], plans: Sequence[Plan], describe: Callable[[np.ndarray], dict[str, int]] = lambda rows: {}
) -> dict[str, Any]:
    """The `evaluation` of `metrics.json`. `describe` adds to what it says of a part's rows."""
    parts = {"test": np.concatenate([plan.test for plan in plans])}
    if len(plans) == 1:
        parts = {"train": plans[0].learned, "validation": np.setdiff1d(plans[0].validated, plans[0].learned), **parts}
    return {
        "method": method[0],
        "folds": len(plans) - 1 or None,
        "reason": method[1],
        "parts": {part: {"rows": len(rows), **describe(rows)} for part, rows in parts.items() if len(rows)},
    }


def choose_method(asked: str | None, cases: int, counted: str = "cases") -> tuple[str, str]:
    """`holdout` or `cross_validation`, and why."""
    if asked:
        return asked, "The study asks for it."
    if cases < CASES_FOR_HOLDOUT:
        return "cross_validation", f"With fewer than {CASES_FOR_HOLDOUT:,} {counted}, one test part would be too small."
    return "holdout", f"With {CASES_FOR_HOLDOUT:,} {counted} or more, one test part is large enough."


def deal(subject_ids: np.ndarray, kinds: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold for each row. Patients are dealt out kind by kind (the highest among their rows), so folds are alike."""
    owners, _, order = _lined_up(subject_ids, kinds, f"{seed} {folds}")
    dealt = np.empty(len(order), np.int64)
    dealt[order] = np.arange(len(order)) % folds
    return dealt[owners]


def sample(subject_ids: np.ndarray, kinds: np.ndarray, patients: int, seed: int) -> np.ndarray:
    """Which rows belong to so many patients, drawn kind by kind. A smaller sample lies within a larger."""
    owners, highest, order = _lined_up(subject_ids, kinds, f"{seed} sample")
    _, starts, sizes = np.unique(highest[order], return_index=True, return_counts=True)
    along_kind = (np.arange(len(order)) - np.repeat(starts, sizes) + 0.5) / np.repeat(sizes, sizes)
    return np.isin(owners, order[np.argsort(along_kind, kind="stable")[:patients]])


def _lined_up(subject_ids: np.ndarray, kinds: np.ndarray, salt: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's patient, each patient's kind, and the patients by kind and then at random."""
    patients, owners = np.unique(subject_ids, return_inverse=True)
    highest = np.full(len(patients), -np.inf)
    np.maximum.at(highest, owners, kinds)
    return owners, highest, np.lexsort((digests(f"{salt} {patient}" for patient in patients.tolist()), highest))


@dataclass(frozen=True)
class Planner:
    """Plans for a cohort's rows. Those that an encoder or an earlier fit has `seen` only ever train."""

    subject_ids: np.ndarray
    labels: np.ndarray  # -1 for a row with no weight
    seen: np.ndarray
    seed: int
    where: str
    most_patients: int | None = None  # to train and validate on
    fewest_cases: int = MIN_CASES

    def holdout(self, parts: np.ndarray, by_date: bool = False) -> Plan:
        self._require_enough()
        parts = np.where(self.seen & (parts != "unused"), "train", parts)
        rows = {part: np.flatnonzero(parts == part) for part in ("train", "validation", "test")}
        remedy = _MORE if self.most_patients else _MOVE if by_date else "Use `evaluation: cross_validation`."
        if "validation" not in parts:  # as where the user's own split has only two parts
            learned = self._limited(rows["train"], self.most_patients)
            self._require(learned[~self.seen[learned]], 2 * MIN_CASES_A_PART, "the train part", remedy)
            self._require(rows["test"], MIN_CASES_A_PART, "the test part", remedy)
            return Plan(learned, self._inner_splits(learned, FOLDS), rows["test"])
        if self.most_patients:
            rows["validation"] = self._limited(rows["validation"], round(_VALIDATING_SHARE * self.most_patients))
            validating = len(np.unique(self.subject_ids[rows["validation"]]))
            rows["train"] = self._limited(rows["train"], self.most_patients - validating)
        for part in rows:
            self._require(rows[part], MIN_CASES_A_PART, f"the {part} part", remedy)
        return Plan(rows["train"], [(rows["train"], rows["validation"])], rows["test"])

    def outer_folds(self) -> dict[int, int]:
        """The fold in which each patient is tested."""
        ids = self.subject_ids[~self.seen]
        return dict(zip(ids.tolist(), deal(ids, self.labels[~self.seen], FOLDS, self.seed).tolist(), strict=True))

    def cross_validation(self, outer_folds: Mapping[int, int]) -> list[Plan]:
        """A plan for each fold, and last the refit on everyone. The folds may come from a cohort that is much alike."""
        self._require_enough()
        folds = np.array([outer_folds.get(patient, patient % FOLDS) for patient in self.subject_ids.tolist()])
        plans = []
        for fold in range(FOLDS + 1):
            tested = ~self.seen & (folds == fold)
            learned = self._limited(np.flatnonzero(~tested), self.most_patients)
            self._require(learned[~self.seen[learned]], 2 * INNER_FOLDS, "the training part of a fold", _MORE)
            plans.append(Plan(learned, self._inner_splits(learned), np.flatnonzero(tested)))
        return plans

    def _limited(self, rows: np.ndarray, patients: int | None) -> np.ndarray:
        return rows[sample(self.subject_ids[rows], self.labels[rows], patients, self.seed)] if patients else rows

    def _inner_splits(self, rows: np.ndarray, folds: int = INNER_FOLDS) -> list[tuple[np.ndarray, np.ndarray]]:
        unseen = rows[~self.seen[rows]]
        dealt = deal(self.subject_ids[unseen], self.labels[unseen], folds, self.seed)
        return [(np.setdiff1d(rows, unseen[dealt == fold]), unseen[dealt == fold]) for fold in range(folds)]

    def _require_enough(self) -> None:
        self._require(np.arange(len(self.seen)), self.fewest_cases, "the cohort", _WIDEN)
        self._require(
            np.flatnonzero(~self.seen), self.fewest_cases, "the part of the cohort that is new to the model", _NEW
        )

    def _require(self, rows: np.ndarray, fewest: int, part: str, remedy: str) -> None:
        ids, labels = self.subject_ids[rows], self.labels[rows]
        # A patient may count on both sides. With daily scores, nearly everyone is out of range at some time.
        counts = {"with": len(np.unique(ids[labels == 1])), "without": len(np.unique(ids[labels == 0]))}
        for having, count in counts.items():
            if count < fewest:
                raise TooFewError(
                    self.where,
                    f"too few {'cases' if having == 'with' else 'non-cases'} to learn from. In {part}, "
                    f"{count} patients were followed up {having} the outcome, and {fewest} are needed. {remedy}",
                )


_WIDEN = "Check the attrition with `adverso cohort`; then widen the concept sets or the risk window, or add records."
_NEW = "Give other patients or, if the study names an `encoder`, remove that key."
_MOVE = "Move `test_from`, or remove it."
_MORE = "Raise `training_patients`, or add records."
