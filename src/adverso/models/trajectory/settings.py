"""The `trajectory` key of a study."""

from typing import Any, Literal

from pydantic import Field

from adverso.settings import Settings


class TrajectorySettings(Settings):
    """What is left as None follows from the amount of data."""

    size: Literal["small", "paper"] | None = None
    objective: Literal["masked", "causal"] = "causal"
    pretrain: bool = True
    domain_embedding: bool = True
    whole_vocabulary: bool = False  # pretraining chooses among all tokens, as it does without the domain embedding
    pretraining_epochs: int | None = Field(default=None, ge=1, le=10_000)
    fine_tuning_epochs: int | None = Field(default=None, ge=1, le=10_000)
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    minutes: float | None = Field(default=None, gt=0)  # for each pretraining and each fine-tuning

    @property
    def predicts_within_domain(self) -> bool:
        """Without the domain embedding, a choice within the domain would give the domain away."""
        return self.domain_embedding and not self.whole_vocabulary

    def for_pretraining(self) -> dict[str, Any]:
        """The keys that decide an encoder, as plain data. Settings that differ only in idle keys give the same."""
        network = self.model_dump(include={"size", "objective", "domain_embedding", "pretrain"})
        if not self.pretrain:
            return network
        training = self.model_dump(include={"pretraining_epochs", "learning_rate", "minutes"})
        return network | training | {"whole_vocabulary": not self.predicts_within_domain}
