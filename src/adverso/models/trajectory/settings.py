"""The `trajectory` key of a study."""

from typing import Literal

from pydantic import Field

from adverso.settings import Settings


class TrajectorySettings(Settings):
    """What is left as None follows from the amount of data."""

    size: Literal["small", "paper"] | None = None
    objective: Literal["masked", "causal"] = "causal"
    pretrain: bool = True
    domain_embedding: bool = True
    pretraining_epochs: int | None = Field(default=None, ge=1, le=10_000)
    fine_tuning_epochs: int | None = Field(default=None, ge=1, le=10_000)
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    minutes: float | None = Field(default=None, gt=0)  # for each pretraining and each fine-tuning
