"""A study's cohort in one store, with its weights and what a reader needs to know about it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.cohorts.cohort import Cohort
from adverso.cohorts.predict.settings import PredictSettings
from adverso.errors import AdversoError
from adverso.runs.folds import choose_method
from adverso.runs.follow_up import FollowUp
from adverso.runs.question import Question
from adverso.runs.records import Records
from adverso.runs.shared import Shared, digest
from adverso.runs.study import Study
from adverso.store.store import Store

_MATCHES_LISTED = 10


@dataclass(frozen=True)
class Population:
    store: Store
    study: Study
    question: Question
    shared: Shared = field(default_factory=Shared)
    since: date | None = None

    @cached_property
    def cohort(self) -> Cohort:
        facts = [self.study.model_dump(include=set(PredictSettings.model_fields)), self.question]
        builder = self.question.cohort(self.study, since=self.since)
        return self.shared.once("cohort", facts, lambda: builder.build(self.store))

    @property
    def rows(self) -> pa.Table:
        return self.cohort.rows

    @cached_property
    def records(self) -> Records:
        study = self.study
        return Records(self.store, self.rows, study.features, self.question.hidden.codes, study.points, self.shared)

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
            return "holdout", f"Those first exposed from {self.study.test_from} are tested, and earlier ones train."
        return choose_method(self.study.evaluation, int((self.labels == 1).sum()))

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
        facts = [self.records.key, self.labels, self.rows.select(["days_followed"]), apart, study.features]
        given = study.risk_days[1], study.seed
        return self.shared.once("weights", [facts, given], lambda: FollowUp.of(self.records, apart, *given))

    @property
    def weights(self) -> np.ndarray:
        return self.follow_up.weights

    def require_rows(self, where: str) -> None:
        if emptied_by := self.cohort.emptied_by():
            raise AdversoError(
                f"{where}: the cohort is empty after the step '{emptied_by}'. "
                "See the attrition with `adverso cohort`, and loosen that setting."
            )

    def table(self) -> pa.Table:
        """The rows as users get them."""
        columns = {
            "task": pa.repeat(self.question.task(self.study), self.rows.num_rows),
            **{name: self.rows[name] for name in ("subject_id", "prediction_time", "label")},
            "weight": self.weights,
            "split": pa.array(self.parts, pa.string()),
        }
        return self.store.with_own_ids(pa.table(columns))

    @cached_property
    def summary(self) -> dict[str, Any]:
        last_contact = self.store.manifest["ends_at_last_contact"]
        return {
            "exposure": self.question.exposure.label,
            "outcome": self.question.outcome.label,
            "rows": self.rows.num_rows,
            "patients": pc.count_distinct(self.rows["subject_id"]).as_py(),
            **self.follow_up.facts(self.rows, self.study.risk_days[1], last_contact),
            "attrition": self.cohort.attrition(),
            "matched": {
                "exposure": self._listed(self.ordered()),
                "outcome": self._listed(_patients_by_code(self.rows["subject_id"], self.rows["outcome_code"])),
            },
            "warnings": self._warnings(),
        }

    def ordered(self) -> Counter[str]:
        """How many patients were indexed on each product."""
        codes = self.rows["ordered_codes"].combine_chunks()
        return _patients_by_code(self.rows["subject_id"].take(pc.list_parent_indices(codes)), pc.list_flatten(codes))

    def _listed(self, patients: Counter[str]) -> list[dict[str, Any]]:
        return [
            {"code": code, "name": self.store.names.get(code, code), "patients": count}
            for code, count in patients.most_common(_MATCHES_LISTED)
        ]

    def _warnings(self) -> list[str]:
        sets = {"exposure": self.study.exposure, "outcome": self.study.outcome, "features": self.study.features.exclude}
        warnings = [
            f"Nobody in the store has these concepts of '{key}': {', '.join(unused)}."
            for key, concepts in sets.items()
            if concepts and (unused := concepts.unused(self.store))
        ]
        if self.study.points:
            unused = [code for concepts in self.study.points.concept_sets() for code in concepts.unused(self.store)]
            warnings += [f"Nobody in the store has these concepts of 'points': {', '.join(unused)}."] * bool(unused)
        if emptied_by := self.cohort.emptied_by():
            warnings.append(f"Nobody remains after this step: {emptied_by}.")
        if late := int((np.isnan(self.labels) & self.rows["case_day"].is_valid().to_numpy()).sum()):
            warnings.append(
                f"{late} rows have the outcome in the risk window but after their observation period ended. They count "
                "as lost to follow-up. If those patients were still observed, correct the observation periods."
            )
        return warnings


def _patients_by_code(subject_ids: pa.ChunkedArray, codes: pa.Array) -> Counter[str]:
    pairs = pa.table({"subject_id": subject_ids, "code": codes}).drop_null()
    counts = pairs.group_by("code").aggregate([("subject_id", "count_distinct")]).sort_by("code")
    return Counter(dict(zip(counts["code"].to_pylist(), counts["subject_id_count_distinct"].to_pylist(), strict=True)))
