"""What was known about some rows, read from the store once in each form that a model needs."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from adverso.features.settings import FeatureSettings
from adverso.features.tallies import Tallies
from adverso.features.timelines import Timelines
from adverso.store.store import Store


@dataclass(frozen=True)
class Records:
    store: Store
    rows: pa.Table
    settings: FeatureSettings
    hidden: Collection[str]

    @cached_property
    def counts(self) -> Tallies:
        return Tallies.of(self.store, self.rows, self.settings.look_back_days, self.hidden)

    @cached_property
    def tokens(self) -> Timelines:
        return Timelines.of(self.store, self.rows, self.hidden)

    def read_as(self, form: str) -> Any:
        return getattr(self, form)
