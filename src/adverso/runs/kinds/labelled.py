"""Kind `labelled`: predict the user's own labels from the record."""

from datetime import date
from pathlib import Path
from typing import Any, ClassVar, Literal

from adverso.cohorts.cohort import Cohort
from adverso.cohorts.labelled.build import LabelledCohort, rows_to_score
from adverso.runs.base_study import Label
from adverso.runs.follow_up import FollowUp
from adverso.runs.question import Question
from adverso.runs.study import Scoring, Study
from adverso.sources.tables import Reading
from adverso.store.store import Store


class LabelledStudy(Study):
    FILES: ClassVar[tuple[str, ...]] = (*Study.FILES, "labels")
    DEFAULT_MODELS: ClassVar[tuple[str, ...]] = ("logistic", "boosting")
    SCORING_OPTIONS: ClassVar[tuple[str, ...]] = ("at", "rows")
    GIVEN_LABELS: ClassVar[bool] = True

    kind: Literal["labelled"]
    labels: Path
    positive: Label = None
    reading: Reading = Reading()

    def task(self, question: Question) -> str:
        return self.title or "label"

    def _cohort(self, store: Store, question: Question, since: date | None) -> Cohort:
        return LabelledCohort(self.labels, self.reading, self.positive).build(store, since)

    def _candidates(self, store: Store, question: Question, scoring: Scoring) -> Cohort:
        return rows_to_score(store, scoring.listed, self.reading, scoring.at)

    def describe(self, store: Store, question: Question, cohort: Cohort, follow_up: FollowUp) -> dict[str, Any]:
        return {"score_is": "rank" if "rank" in cohort.rows["score_is"].unique().to_pylist() else "risk"}
