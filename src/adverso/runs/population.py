"""A study's cohort in one store, with its weights and what a reader needs to know about it."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.cohorts.cohort import Cohort
from adverso.errors import AdversoError
from adverso.runs.folds import choose_method
from adverso.runs.follow_up import FollowUp, weighted_risk
from adverso.runs.question import Question
from adverso.runs.records import Records
from adverso.runs.shared import Shared, digest
from adverso.runs.study import Study
from adverso.store.concept_sets import set_warnings
from adverso.store.store import Store


@dataclass(frozen=True)
class Population:
    store: Store
    study: Study
    question: Question
    shared: Shared = field(default_factory=Shared)
    since: date | None = None

    @cached_property
    def cohort(self) -> Cohort:
        study, question, since = self.study, self.question, self.since
        return self.shared.once(
            "cohort", [study.cohort_keys, question], lambda: study.cohort(self.store, question, since)
        )

    @property
    def rows(self) -> pa.Table:
        return self.cohort.rows

    @cached_property
    def records(self) -> Records:
        study = self.study
        return Records(
            self.store,
            self.rows,
            study.features,
            self.question.hidden.codes,
            study.points,
            self.shared,
            self.question.atc,
            self.question.variables,
            study.window_score(self.question),
        )

    @cached_property
    def key(self) -> str:
        """The same for the same rows, labels and weights."""
        return digest([self.records.key, self.labels, self.weights])

    @cached_property
    def labels(self) -> np.ndarray:
        """1, 0, or NaN where follow-up was lost."""
        return self.rows["label"].to_numpy().astype(float)

    @cached_property
    def method(self) -> tuple[str, str]:
        """How models are evaluated on this population, and why."""
        if self.study.test_from:
            return "holdout", f"Patients who enter from {self.study.test_from} are tested, and earlier ones train."
        if self.cohort.has_own_split and not self.study.evaluation:
            return "holdout", "The labels give each row's part."
        cases = self.rows["subject_id"].to_numpy()[self.labels == 1]
        return choose_method(self.study.evaluation, *self.study.count_cases(cases))

    @cached_property
    def parts(self) -> np.ndarray:
        """Each row's part in a holdout. With `test_from`, an earlier patient's later rows are `unused`."""
        parts = self.rows["split"].to_numpy()
        if not self.study.test_from:
            return parts
        later = self.rows["prediction_time"].to_numpy() >= np.datetime64(self.study.test_from)
        ids = self.rows["subject_id"].to_numpy()
        choices = {"unused": later & np.isin(ids, ids[~later]), "test": later, "validation": parts == "validation"}
        return np.select(list(choices.values()), list(choices), "train")

    @cached_property
    def follow_up(self) -> FollowUp:
        study, apart = self.study, np.isin(self.parts, ("test", "unused")) & (self.method[0] == "holdout")
        facts = [study.cohort_keys, self.records.key, apart, study.features]
        return self.shared.once("weights", facts, lambda: study.follow_up(self.records, apart))

    @property
    def weights(self) -> np.ndarray:
        return self.follow_up.weights

    @property
    def score_is(self) -> str:
        """What a model that is calibrated on these rows gives: a risk, or a rank where they stand for nobody else."""
        return self.summary.get("score_is", "risk")

    @property
    def has_enough(self) -> bool:
        return min((self.labels == 1).sum(), (self.labels == 0).sum()) >= self.study.fewest_cases

    def require_rows(self, where: str) -> None:
        if emptied_by := self.cohort.emptied_by():
            raise AdversoError(
                f"{where}: the cohort is empty after the step '{emptied_by}'. "
                "See the attrition with `adverso cohort`, and loosen that setting."
            )

    def numbered(self, predictions: pa.Table) -> pa.Table:
        """One model's predictions in the cohort's order, with each one's `row` there."""
        keys = ["subject_id", "prediction_time"]
        numbers = self.store.with_own_ids(self.rows.select(keys)).append_column("row", [np.arange(len(self.labels))])
        return predictions.select([*keys, "probability", "predicted"]).join(numbers, keys).sort_by("row")

    def table(self) -> pa.Table:
        """The rows as users get them."""
        columns = {
            "task": pa.repeat(self.study.task(self.question), self.rows.num_rows),
            **{name: self.rows[name] for name in ("subject_id", "prediction_time", "label")},
            "weight": self.weights,
            "split": pa.array(self.parts, pa.string()),
        }
        return self.store.with_own_ids(pa.table(columns))

    @cached_property
    def summary(self) -> dict[str, Any]:
        own = self.study.describe(self.store, self.question, self.cohort, self.follow_up)
        return {
            "task": self.study.task(self.question),
            "rows": self.rows.num_rows,
            "patients": pc.count_distinct(self.rows["subject_id"]).as_py(),
            "cases": int((self.labels == 1).sum()),
            "lost": int(np.isnan(self.labels).sum()),
            "risk": weighted_risk(self.labels == 1, self.weights),
            "weighted": bool((self.weights != 1).any()),
            "attrition": self.cohort.attrition(),
            **own,
            "warnings": [*self._warnings(), *self.cohort.warnings, *own.get("warnings", ())],
        }

    def _warnings(self) -> list[str]:
        study = self.study
        sets = {key: [concepts] for key, concepts in study.concept_sets().items()}
        sets["eligibility"] = list(study.eligibility)
        sets["features"] = [study.features.exclude] if study.features.exclude else []
        sets["windows"] = list(study.windows.listed)
        sets["points"] = study.points.concept_sets() if study.points else []
        warnings = [warning for key, listed in sets.items() for warning in set_warnings(key, listed, self.store)]
        if emptied_by := self.cohort.emptied_by():
            warnings.append(f"Nobody remains after this step: {emptied_by}.")
        return warnings
