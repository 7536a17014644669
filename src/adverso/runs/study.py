"""The study file: each step's settings, composed and checked before any work starts."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import yaml
from pydantic import BeforeValidator, Field, field_validator, model_validator

from adverso.cohorts.cohort import Cohort
from adverso.errors import suggestion
from adverso.features.points import PointsScore
from adverso.features.settings import FeatureSettings
from adverso.models.catalog import CHOICES
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.runs.folds import MIN_CASES
from adverso.runs.follow_up import FollowUp
from adverso.runs.question import Question
from adverso.runs.records import Records
from adverso.settings import Settings, as_list
from adverso.store.code_sets import CodeSet
from adverso.store.concept_sets import ConceptSet
from adverso.store.store import Store


class Threshold(Settings):
    """When to alert: from a risk, or for so many of every 1,000 patients. With neither, at Youden's point."""

    risk: float | None = Field(default=None, gt=0, lt=1)
    alerts_per_1000: float | None = Field(default=None, gt=0, le=1000)

    @model_validator(mode="before")
    @classmethod
    def _read_short_forms(cls, given: Any) -> Any:
        if given is None or given == "youden":
            return {}
        if isinstance(given, float) and 0 < given < 1:
            return {"risk": given}
        if not isinstance(given, Mapping | Threshold):
            raise ValueError("give a risk between 0 and 1, such as 0.2, or write {alerts_per_1000: 50}.")
        return given

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.risk and self.alerts_per_1000:
            raise ValueError("give a risk or alerts per 1,000, but not both.")
        return self

    @property
    def rule(self) -> str:
        return "risk" if self.risk else "alerts_per_1000" if self.alerts_per_1000 else "youden"


def commonest(store: Store, patients: Counter[str]) -> list[dict[str, Any]]:
    """The codes that matched a concept set most often, for a reader to check."""
    return [{"code": code, "name": store.names.get(code, code), "patients": n} for code, n in patients.most_common(10)]


class Scoring(NamedTuple):
    """What `score` and `explain` ask beyond the study."""

    at: datetime | None = None
    assumed: str | None = None  # the code of a drug
    listed: Path | None = None  # a table of rows


class Study(Settings, ABC):
    """The keys that every kind has, and what each kind must say for itself."""

    FILES: ClassVar[tuple[str, ...]] = ("encoder", "atc_map")  # the keys that are paths
    DEFAULT_MODELS: ClassVar[tuple[str, ...]] = ("logistic", "boosting", "trajectory")
    SCORING_OPTIONS: ClassVar[tuple[str, ...]] = ("at",)

    kind: str
    title: str | None = Field(default=None, max_length=300, coerce_numbers_to_str=True)
    features: FeatureSettings = FeatureSettings()
    models: Annotated[tuple[str, ...], BeforeValidator(as_list)]
    trajectory: TrajectorySettings = TrajectorySettings()
    encoder: Path | None = None
    atc_map: Path | None = None
    points: PointsScore | None = None
    evaluation: Literal["holdout", "cross_validation"] | None = None
    test_from: date | None = None
    training_patients: int | None = Field(default=None, ge=50, strict=True)
    threshold: Threshold = Threshold()
    importance: bool = True
    seed: int = Field(default=0, ge=0, lt=2**31 - 100, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _has_models(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("models") is None:
            return {**given, "models": [*cls.DEFAULT_MODELS, *(["trajectory"] if given.get("encoder") else [])]}
        return given

    @field_validator("models")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not names:
            raise ValueError(f"no model is named. Choose from: {', '.join(CHOICES)}.")
        for name in names:
            if name not in CHOICES:
                raise ValueError(f"there is no model '{name}'. {suggestion(name, CHOICES)}")
        return tuple(dict.fromkeys(names))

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

    @abstractmethod
    def cohort(self, store: Store, question: Question, since: date | None = None) -> Cohort:
        """Its rows need `subject_id`, `prediction_time`, `ordered_codes`, `split` and `label`."""

    @abstractmethod
    def candidates(self, store: Store, question: Question, scoring: Scoring) -> Cohort:
        """Whom a finished model can score."""

    def concept_sets(self) -> dict[str, ConceptSet]:
        """Those that define the cohort, by key. Somebody in the store must have each."""
        return {}

    def code_sets(self, store: Store) -> dict[str, CodeSet]:
        return {key: concepts.resolve(store) for key, concepts in self.concept_sets().items()}

    def gives_label_away(self, store: Store, sets: dict[str, CodeSet]) -> frozenset[str]:
        """Codes that no model may see, whatever the study says."""
        return frozenset()

    def tasks(self) -> "dict[str, Study] | None":
        """For a study that asks several questions, a study for each, by its name."""
        return None

    @property
    def fewest_cases(self) -> int:
        return MIN_CASES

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
        return self.model_dump(exclude=Study.model_fields.keys() - {"kind", "seed"})

    @property
    def fitted_models(self) -> tuple[str, ...]:
        """The study's models, and the comparators."""
        return (*self.models, "age_and_sex", *(["points"] if self.points else []))

    def with_paths(self, change: Callable[[Path], Path | None]) -> Self:
        return self.model_copy(update={key: change(path) for key in self.FILES if (path := getattr(self, key))})

    def paths(self) -> list[Path]:
        return [path for key in self.FILES if (path := getattr(self, key))]

    def found_from(self, folder: Path) -> Self:
        """With paths that no longer depend on the folder of the study file."""
        return self.with_paths(lambda path: (folder / path).resolve())

    def with_whole_vocabulary(self) -> Self:
        return self.model_copy(update={"trajectory": self.trajectory.model_copy(update={"whole_vocabulary": True})})

    def filled_in(self) -> dict[str, Any]:
        """Every key with its value, as a study file would give them."""
        keys = self.model_dump(mode="json")
        keys["threshold"] = self.threshold.risk or self.threshold.model_dump(exclude_none=True) or "youden"
        keys["points"] = self.points and self.points.model_dump(mode="json", exclude_unset=True)
        own = {key: value for key, value in keys.items() if key not in Study.model_fields}
        return {"kind": self.kind, "title": self.title} | own | keys

    def as_run(self, method: str, folder: Path) -> Self:
        """The study as a run in `folder` records it, from where it can be run again."""
        folder = folder.resolve()
        moved = self.with_paths(
            lambda path: Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path
        )
        return moved.model_copy(update={"evaluation": method})

    def save(self, path: Path, **more_keys: Any) -> None:
        text = yaml.safe_dump(
            self.filled_in() | more_keys, sort_keys=False, allow_unicode=True, default_flow_style=None
        )
        path.write_text(text, encoding="utf-8")
