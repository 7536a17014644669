"""The keys of a study that decide who is in a `predict` cohort, and how they are labelled."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from adverso.settings import Days, Settings, as_list
from adverso.store.concept_sets import EventSet


class PredictSettings(Settings):
    exposure: EventSet
    outcome: EventSet
    risk_days: tuple[Days, Days] = (1, 28)
    index: Literal["first", "each_episode"] = "first"
    episode_gap_days: Days = 30
    washout_days: Days = 0
    route: Annotated[tuple[str | int, ...], BeforeValidator(as_list)] = ()
    min_age: Annotated[int, Field(ge=0, le=150, strict=True)] = 0
    min_stay_days: Days = 0
    min_history_events: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 0
    billed_outcome: Literal["exclude", "case"] = "exclude"
    design: Literal["forward", "published"] = "forward"
    seed: int = Field(default=0, ge=0, lt=2**31 - 100, strict=True)

    @field_validator("risk_days", mode="before")
    @classmethod
    def _has_two_ends(cls, days: object) -> object:
        if not isinstance(days, list | tuple) or len(days) != 2:
            raise ValueError("give the first and the last day after the order, as in [1, 90].")
        return days

    @field_validator("risk_days")
    @classmethod
    def _runs_forward(cls, days: tuple[int, int]) -> tuple[int, int]:
        if days[0] > days[1]:
            raise ValueError(f"the window ends before it starts. Write [{days[1]}, {days[0]}].")
        return days

    @model_validator(mode="after")
    def _has_routes_to_choose(self) -> Self:
        if self.route and self.exposure.cohort:
            raise ValueError("an entry into a cohort has no route. Remove 'route', and choose it in the cohort.")
        return self
