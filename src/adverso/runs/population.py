"""A study's cohort in one store, with its weights and what a reader needs to know about it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.cohorts.cohort import Cohort
from adverso.runs.folds import choose_method
from adverso.runs.follow_up import FollowUp
from adverso.runs.question import Question
from adverso.runs.records import Records
from adverso.runs.study import Study
from adverso.store.store import Store

_MATCHES_LISTED = 10


@dataclass(frozen=True)
class Population:
    store: Store
    study: Study
    question: Question

    @cached_property
    def cohort(self) -> Cohort:
        return self.question.cohort(self.study).build(self.store)

    @property
    def rows(self) -> pa.Table:
        return self.cohort.rows

    @cached_property
    def records(self) -> Records:
        return Records(self.store, self.rows, self.study.features, self.question.hidden.codes)

    @cached_property
    def labels(self) -> np.ndarray:
        """1, 0, or NaN where follow-up was lost."""
        return self.rows["label"].to_numpy().astype(float)

    @cached_property
    def method(self) -> tuple[str, str]:
        """How models are evaluated on this population, and why."""
        return choose_method(self.study.evaluation, int((self.labels == 1).sum()))

    @cached_property
    def follow_up(self) -> FollowUp:
        apart = (self.rows["split"].to_numpy() == "test") & (self.method[0] == "holdout")
        return FollowUp.of(self.records, apart, self.study.risk_days[1], self.study.seed)

    @property
    def weights(self) -> np.ndarray:
        return self.follow_up.weights

    def table(self) -> pa.Table:
        """The rows as users get them."""
        columns = {
            "task": pa.repeat(self.question.task(self.study), self.rows.num_rows),
            **{name: self.rows[name] for name in ("subject_id", "prediction_time", "label")},
            "weight": self.weights,
            "split": self.rows["split"],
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
