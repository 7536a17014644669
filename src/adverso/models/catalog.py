"""The models that a study can name. Each is imported only when it is used."""

from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    reads: str  # the kind of features: counts, tokens, or a comparator's own
    module: str
    class_name: str
    comparator: bool = False  # tested beside the study's models, and never selected
    keeps_rows: bool = False  # its saved form holds training rows, so it must not leave the site

    def model_class(self) -> Any:
        return getattr(import_module(f"adverso.models.{self.module}"), self.class_name)


MODELS = {
    "logistic": Entry("counts", "logistic", "LogisticModel"),
    "boosting": Entry("counts", "boosting", "BoostingModel"),
    "trajectory": Entry("tokens", "trajectory.model", "TrajectoryModel"),
    "age_and_sex": Entry("age_and_sex", "logistic", "LogisticModel", comparator=True),
    "points": Entry("points", "points", "PointsModel", comparator=True),
}
CHOICES = tuple(name for name, entry in MODELS.items() if not entry.comparator)
