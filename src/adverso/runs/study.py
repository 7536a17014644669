"""The study file: each step's settings, composed and checked before any work starts."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, ValidationInfo, field_validator, model_validator

from adverso.cohorts.cohort import Cohort
from adverso.cohorts.eligibility import Eligibility
from adverso.features.points import PointsScore
from adverso.features.settings import FeatureSettings
from adverso.features.windows.readings import Score
from adverso.features.windows.settings import WindowSettings
from adverso.models.catalog import CHOICES, MODELS
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.runs.base_study import BaseStudy
from adverso.runs.folds import MIN_CASES
from adverso.runs.follow_up import FollowUp
from adverso.runs.question import Question
from adverso.runs.records import Records
from adverso.store.code_sets import CodeSet
from adverso.store.concept_sets import ConceptSet
from adverso.store.store import Store

if TYPE_CHECKING:
    from adverso.runs.population import Population
    from adverso.runs.training import Training


def commonest(store: Store, patients: Counter[str]) -> list[dict[str, Any]]:
    """The codes that matched a concept set most often, for a reader to check."""
    return [{"code": code, "name": store.names.get(code, code), "patients": n} for code, n in patients.most_common(10)]


class Scoring(NamedTuple):
    """What `score` and `explain` ask beyond the study."""

    at: datetime | None = None
    assumed: str | None = None  # the code of a drug
    listed: Path | None = None  # a table of rows
    signing: bool = False  # only the order that the record holds at `at`


class Study(BaseStudy, ABC):
    """The keys of every kind that reads records, and what each kind must say for itself."""

    FILES: ClassVar[tuple[str, ...]] = ("encoder", "atc_map")
    MODEL_CHOICES: ClassVar[tuple[str, ...]] = CHOICES
    DEFAULT_MODELS: ClassVar[tuple[str, ...]] = ("logistic", "boosting", "trajectory")
    SCORING_OPTIONS: ClassVar[tuple[str, ...]] = ("at",)
    GIVEN_LABELS: ClassVar[bool] = False  # the user's table under `labels` gives the rows, and not the records

    features: FeatureSettings = FeatureSettings()
    windows: WindowSettings = WindowSettings()
    trajectory: TrajectorySettings = TrajectorySettings()
    encoder: Path | None = None
    atc_map: Path | None = None
    points: PointsScore | None = None
    test_from: date | None = None
    training_patients: int | None = Field(default=None, ge=50, strict=True)
    importance: bool = True

    @model_validator(mode="before")
    @classmethod
    def _has_models(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("models") is None:
            return {**given, "models": [*cls.DEFAULT_MODELS, *(["trajectory"] if given.get("encoder") else [])]}
        return given

    @field_validator("models", mode="before")
    @classmethod
    def _have_a_last_score(cls, given: Any, known: ValidationInfo) -> Any:
        for name, entry in MODELS.items():
            if entry.reads == "last_score" and name in (given if isinstance(given, list | tuple) else [given]):
                if known.data.get("kind") != "forecast":
                    raise ValueError(f"'{name}' needs a last score, which only the kind 'forecast' has. Remove it.")
                if entry.comparator:
                    raise ValueError(f"'{name}' is a baseline that every forecast tests anyway. Remove it.")
        return given

    @model_validator(mode="after")
    def _uses_its_encoder(self) -> Self:
        if self.encoder and "trajectory" not in self.models:
            raise ValueError("'encoder' serves the model 'trajectory'. Add that to 'models', or remove 'encoder'.")
        return self

    @model_validator(mode="after")
    def _splits_one_way(self) -> Self:
        if self.test_from and self.evaluation == "cross_validation":
            raise ValueError("'test_from' holds out the later rows. Remove it, or 'evaluation'.")
        return self

    @abstractmethod
    def task(self, question: Question) -> str:
        """What its outputs call the question."""

    def cohort(self, store: Store, question: Question, since: date | None = None) -> Cohort:
        """The kind's own rows that meet the rules of eligibility."""
        return Eligibility(self.eligibility, question.eligibility).narrow(self._cohort(store, question, since), store)

    def candidates(self, store: Store, question: Question, scoring: Scoring) -> Cohort:
        """Whom a finished model can score."""
        own = self._candidates(store, question, scoring)
        return Eligibility(self.eligibility, question.eligibility).narrow(own, store)

    def records(self, store: Store, rows: pa.Table, question: Question) -> Records:
        """What a finished model reads about some rows."""
        return Records(
            store,
            rows,
            self.features,
            question.hidden.codes,
            self.points,
            atc=question.atc,
            variables=question.variables,
            window_score=self.window_score(question),
        )

    @abstractmethod
    def _cohort(self, store: Store, question: Question, since: date | None) -> Cohort:
        """Its rows need `subject_id`, `prediction_time`, `ordered_codes`, `split` and `label`."""

    @abstractmethod
    def _candidates(self, store: Store, question: Question, scoring: Scoring) -> Cohort:
        """The rows to score, before the rules of eligibility."""

    def concept_sets(self) -> dict[str, ConceptSet]:
        """Those that define the cohort, by key. Somebody in the store must have each."""
        return {}

    def code_sets(self, store: Store) -> dict[str, CodeSet]:
        return {key: concepts.resolve(store) for key, concepts in self.concept_sets().items()}

    def units(self, store: Store, sets: dict[str, CodeSet]) -> tuple[str, ...]:
        """Those of the values that decide the label."""
        return ()

    def gives_label_away(self, store: Store, sets: dict[str, CodeSet]) -> frozenset[str]:
        """Codes that no model may see, whatever the study says."""
        return frozenset()

    def window_score(self, question: Question) -> Score | None:
        """The measure that it forecasts, which is always a variable of the windows."""
        return None

    def alike(self, rows: pa.Table) -> list[np.ndarray]:
        """Groups of rows, within which the audit looks for features that give the label away."""
        return [np.ones(len(rows), bool)]

    def expected_to_tell(self, question: Question) -> frozenset[str]:
        """Codes that may well foretell the label, so that the audit takes none for a give-away."""
        return frozenset()

    def analyses(self, training: "Training", predictions: pa.Table) -> dict[str, Any]:
        """What `metrics.json` gains."""
        return {}

    def adaptation_analyses(self, population: "Population", predictions: Mapping[str, pa.Table]) -> dict[str, Any]:
        """What its `validation` gains, from the predictions of each adaptation."""
        return {}

    def tasks(self) -> "dict[str, Study] | None":
        """For a study that asks several questions, a study for each, by its name."""
        return None

    @property
    def fewest_cases(self) -> int:
        return MIN_CASES

    def count_cases(self, patients: np.ndarray) -> tuple[int, str]:
        """From the patient of each case: the number that decides whether a holdout will do, and what it counts."""
        return len(patients), "cases"

    def follow_up(self, records: Records, apart: np.ndarray) -> FollowUp:
        """By default every label is known, and the rows bring their `weight`."""
        return FollowUp.complete(records.rows["weight"].to_numpy())

    def describe(self, store: Store, question: Question, cohort: Cohort, follow_up: FollowUp) -> dict[str, Any]:
        """What the cohort's summary gains, with any `warnings`."""
        return {}

    @property
    def leaks(self) -> bool:
        """Whether its design gives the label away on purpose, to measure that bias."""
        return False

    @property
    def cohort_keys(self) -> dict[str, Any]:
        """All that decides the cohort."""
        return self.model_dump(exclude=Study.model_fields.keys() - {"kind", "seed", "eligibility"})

    @property
    def forms(self) -> dict[str, str]:
        """The models that read another form of the record than their usual one."""
        return {}

    @property
    def fitted_models(self) -> tuple[str, ...]:
        """The study's models, and the comparators."""
        return (*self.models, "age_and_sex", *(["points"] if self.points else []))

    def with_whole_vocabulary(self) -> Self:
        return self.model_copy(update={"trajectory": self.trajectory.model_copy(update={"whole_vocabulary": True})})

    def filled_in(self) -> dict[str, Any]:
        keys = super().filled_in()
        keys["points"] = self.points and self.points.model_dump(mode="json", exclude_unset=True)
        own = {key: value for key, value in keys.items() if key not in Study.model_fields}
        return {"kind": self.kind, "title": self.title} | own | keys
