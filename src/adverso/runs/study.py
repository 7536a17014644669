"""The study file: each step's settings, composed and checked before any work starts."""

import os
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, field_validator, model_validator

from adverso.cohorts.predict.settings import PredictSettings
from adverso.errors import suggestion
from adverso.features.points import PointsScore
from adverso.features.settings import FeatureSettings
from adverso.models.catalog import CHOICES
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.settings import Settings, as_list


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


class Study(PredictSettings):
    kind: Literal["predict"]
    title: str | None = Field(default=None, max_length=300, coerce_numbers_to_str=True)
    features: FeatureSettings = FeatureSettings()
    models: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ("logistic", "boosting", "trajectory")
    trajectory: TrajectorySettings = TrajectorySettings()
    encoder: Path | None = None
    points: PointsScore | None = None
    evaluation: Literal["holdout", "cross_validation"] | None = None
    test_from: date | None = None
    training_patients: int | None = Field(default=None, ge=50, strict=True)
    threshold: Threshold = Threshold()
    importance: bool = True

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
            raise ValueError("'test_from' holds out the later orders. Remove it, or 'evaluation'.")
        return self

    @property
    def fitted_models(self) -> tuple[str, ...]:
        """The study's models, and the comparators."""
        return (*self.models, "age_and_sex", *(["points"] if self.points else []))

    def found_from(self, folder: Path) -> Self:
        """With paths that no longer depend on the folder of the study file."""
        return self.model_copy(update={"encoder": self.encoder and (folder / self.encoder).resolve()})

    def with_whole_vocabulary(self) -> Self:
        return self.model_copy(update={"trajectory": self.trajectory.model_copy(update={"whole_vocabulary": True})})

    def filled_in(self) -> dict[str, Any]:
        """Every key with its value, as a study file would give them."""
        keys = self.model_dump(mode="json")
        keys["threshold"] = self.threshold.risk or self.threshold.model_dump(exclude_none=True) or "youden"
        keys["points"] = self.points and self.points.model_dump(mode="json", exclude_unset=True)
        return {"kind": self.kind, "title": self.title} | keys

    def as_run(self, method: str, folder: Path) -> Self:
        """The study as a run in `folder` records it, from where it can be run again."""
        encoder, folder = self.encoder, folder.resolve()
        if encoder and encoder.anchor == folder.anchor:
            encoder = Path(os.path.relpath(encoder, folder))
        return self.model_copy(update={"evaluation": method, "encoder": encoder})

    def save(self, path: Path, **more_keys: Any) -> None:
        text = yaml.safe_dump(
            self.filled_in() | more_keys, sort_keys=False, allow_unicode=True, default_flow_style=None
        )
        path.write_text(text, encoding="utf-8")
