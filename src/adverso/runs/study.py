"""The study file: each step's settings, composed and checked before any work starts."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, field_validator, model_validator

from adverso.cohorts.predict.settings import PredictSettings
from adverso.errors import suggestion
from adverso.features.settings import FeatureSettings
from adverso.models.catalog import MODELS
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.outputs import PathLike
from adverso.settings import Settings, as_list
from adverso.yaml_files import read_yaml

StudyLike = PathLike | Mapping[str, Any]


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
    evaluation: Literal["holdout", "cross_validation"] | None = None
    threshold: Threshold = Threshold()
    seed: int = Field(default=0, ge=0, lt=2**31 - 100, strict=True)

    @field_validator("models")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not names:
            raise ValueError(f"no model is named. Choose from: {', '.join(MODELS)}.")
        for name in names:
            if name not in MODELS:
                raise ValueError(f"there is no model '{name}'. {suggestion(name, MODELS)}")
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _uses_its_encoder(self) -> Self:
        if self.encoder and "trajectory" not in self.models:
            raise ValueError("'encoder' serves the model 'trajectory'. Add that to 'models', or remove 'encoder'.")
        return self

    def filled_in(self) -> dict[str, Any]:
        """Every key with its value, as a study file would give them."""
        keys = self.model_dump(mode="json")
        keys["threshold"] = self.threshold.risk or self.threshold.model_dump(exclude_none=True) or "youden"
        return {"kind": self.kind, "title": self.title} | keys

    def as_run(self, method: str, folder: Path) -> Self:
        """The study as a run in `folder` records it, from where it can be run again."""
        encoder, folder = self.encoder, folder.resolve()
        if encoder and encoder.anchor == folder.anchor:
            encoder = Path(os.path.relpath(encoder, folder))
        return self.model_copy(update={"evaluation": method, "encoder": encoder})

    def save(self, path: Path) -> None:
        text = yaml.safe_dump(self.filled_in(), sort_keys=False, allow_unicode=True, default_flow_style=None)
        path.write_text(text, encoding="utf-8")


def load_study(study: StudyLike) -> Study:
    """A study from its file, or from a mapping with the same keys. Paths in a file are relative to that file."""
    if isinstance(study, Mapping):
        loaded, folder = Study.checked(study, "study"), Path()
    else:
        keys = read_yaml(Path(study), "Start a study file with `adverso new predict`.")
        loaded, folder = Study.checked(keys, str(study)), Path(study).parent
    if loaded.encoder:
        return loaded.model_copy(update={"encoder": (folder / loaded.encoder).resolve()})
    return loaded


def study_name(study: StudyLike) -> str:
    """How a message refers to a study."""
    return "study" if isinstance(study, Mapping) else str(study)
