"""A study's concept sets, spelled out as codes."""

from datetime import date, datetime
from typing import Self

from adverso.cohorts.predict.build import PredictCohort
from adverso.runs.study import Study
from adverso.settings import Settings
from adverso.store.concept_sets import CodeSet
from adverso.store.store import Store


class Question(Settings):
    exposure: CodeSet
    outcome: CodeSet
    hidden: CodeSet

    @classmethod
    def of(cls, study: Study, store: Store) -> Self:
        hidden = study.features.exclude.resolve(store) if study.features.exclude else CodeSet()
        return cls(exposure=study.exposure.resolve(store), outcome=study.outcome.resolve(store), hidden=hidden)

    def joined(self, other: "Question") -> "Question":
        """The same question with the codes of another store added."""
        return Question(**{name: codes.joined(getattr(other, name)) for name, codes in self})

    def without(self, codes: set[str]) -> "Question":
        return Question(**{name: named.without(codes) for name, named in self})

    def task(self, study: Study) -> str:
        return study.title or f"{self.outcome.label} after {self.exposure.label}"

    def cohort(
        self, study: Study, at: datetime | None = None, assumed: str | None = None, since: date | None = None
    ) -> PredictCohort:
        return PredictCohort(study, self.exposure, self.outcome, at, assumed, since)
