"""The models that a study can name. Each is imported only when it is used."""

from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    reads: str  # the kind of features: counts or tokens
    module: str
    class_name: str

    def model_class(self) -> Any:
        return getattr(import_module(f"adverso.models.{self.module}"), self.class_name)


MODELS = {
    "logistic": Entry("counts", "logistic", "LogisticModel"),
    "boosting": Entry("counts", "boosting", "BoostingModel"),
    "trajectory": Entry("tokens", "trajectory.model", "TrajectoryModel"),
}
