"""The `features` key of a study."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from adverso.settings import Days, Settings, as_list
from adverso.store.concept_sets import ConceptSet


class FeatureSettings(Settings):
    look_back_days: Annotated[tuple[Days, ...], BeforeValidator(as_list), Field(max_length=12)] = (30, 365)
    exclude: ConceptSet | None = None
