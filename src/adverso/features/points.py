"""A clinical points score, such as HAS-BLED, added up from what was known at the prediction time."""

from typing import Annotated, Literal, Self

import duckdb
import numpy as np
import pyarrow as pa
from pydantic import AfterValidator, Field, model_validator

from adverso.features.columns import Columns
from adverso.settings import Days, Settings
from adverso.store.code_sets import IN_SET, CodeSet
from adverso.store.concept_sets import ConceptSet
from adverso.store.history import open_history
from adverso.store.store import Shard, Store
from adverso.store.units import unit_name

_FINDING = f"""
select row from history
where {IN_SET}
  and ($within_days::int is null or prediction_time::date - time::date <= $within_days)
  and ($unit::text is null or unit = $unit)
group by row
having ($above::double is null or arg_max(value, (time, value)) > $above)
   and ($below::double is null or arg_max(value, (time, value)) < $below)
"""
_PERSON = """
select row from people
where ($min_age::int is null or date_sub('year', birth, prediction_time::date) >= $min_age)
  and ($max_age::int is null or date_sub('year', birth, prediction_time::date) <= $max_age)
  and ($sex::text is null or sex = $sex)
"""

Age = Annotated[int, Field(ge=0, le=150)]


class Criterion(Settings):
    """All that is given must hold. `above` and `below` judge the latest result."""

    concepts: ConceptSet | None = None
    within_days: Days | None = None
    above: float | None = None
    below: float | None = None
    unit: Annotated[str, AfterValidator(unit_name)] | None = None
    min_age: Age | None = None
    max_age: Age | None = None
    sex: Literal["female", "male"] | None = None
    any_of: tuple["Criterion", ...] = ()

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.concepts and self.model_fields_set & {"within_days", "above", "below", "unit"}:
            raise ValueError("'within_days', 'above', 'below' and 'unit' are about 'concepts'. Add that key.")
        if not self.model_fields_set & Criterion.model_fields.keys():
            raise ValueError("an item asks nothing. Give 'concepts', 'min_age', 'max_age', 'sex' or 'any_of'.")
        return self

    def concept_sets(self) -> list[ConceptSet]:
        return [*filter(None, [self.concepts]), *(each for part in self.any_of for each in part.concept_sets())]

    def met_by(self, connection: duckdb.DuckDBPyConnection, codes: dict[ConceptSet, CodeSet]) -> np.ndarray:
        """The numbers of the rows that meet it, in a database whose gate is open."""

        def found(query: str) -> np.ndarray:
            values = {name: value for name, value in self if f"${name}" in query}
            return connection.sql(query, params=values).fetchnumpy()["row"]

        rows = found(_PERSON)
        if self.concepts:
            codes[self.concepts].register(connection)
            rows = np.intersect1d(rows, found(_FINDING))
        if self.any_of:
            rows = np.intersect1d(rows, np.concatenate([part.met_by(connection, codes) for part in self.any_of]))
        return rows


class Item(Criterion):
    points: float = Field(default=1, ge=-1000, le=1000)


class PointsScore(Settings):
    name: str = Field(default="Points score", max_length=60)
    items: tuple[Item, ...] = Field(min_length=1, max_length=100)

    def concept_sets(self) -> list[ConceptSet]:
        return [each for item in self.items for each in item.concept_sets()]

    def totals(self, store: Store, rows: pa.Table) -> Columns:
        """Each row's points. What is not in the record counts as absent."""
        codes = {concepts: concepts.resolve(store) for concepts in self.concept_sets()}

        def judge(shard: Shard) -> list[np.ndarray]:
            connection = shard.connect()
            open_history(connection, shard.own(rows))
            return [item.met_by(connection, codes) for item in self.items]

        totals = np.zeros((rows.num_rows, 1))
        for met in store.map("Adding up points", judge):
            for item, numbers in zip(self.items, met, strict=True):
                totals[numbers] += item.points
        return Columns(totals)
