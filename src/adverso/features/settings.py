"""The `features` key of a study."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from adverso.settings import Days, Settings, as_list
from adverso.store.concept_sets import ConceptSet

Data = Literal["codes", "measurements", "person"]
View = Literal["mean", "sd", "slope", "taken", "count", "last"]
Level = Literal[1, 2, 3, 4, "all"]


class FeatureSettings(Settings):
    """All but `exclude` concern the count features alone."""

    look_back_days: Annotated[tuple[Days, ...], BeforeValidator(as_list), Field(max_length=12)] = (30, 365)
    exclude: ConceptSet | None = None
    data: Annotated[tuple[Data, ...], BeforeValidator(as_list), Field(min_length=1)] = (
        "codes",
        "measurements",
        "person",
    )
    views: Annotated[tuple[View, ...], BeforeValidator(as_list)] = ()  # of each measurement, in place of its summaries
    levels: Annotated[tuple[Level, ...], BeforeValidator(as_list)] = ()  # of ICD and ATC, as counts
    keep: float = Field(default=1.0, gt=0, le=1)  # the share with the most information gain
