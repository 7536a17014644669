"""What a concept set stands for in one store, and its events there."""

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from adverso.settings import Settings
from adverso.store.schema import COHORT_CODE

IN_SET = """(code in (from included) or source_code in (from included))
    and code not in (from excluded) and coalesce(source_code, '') not in (from excluded)"""

# Entry has a date and no time, so it is known at the end of that day.
_COHORT_ENTRIES = """
select subject_id, start_date::timestamp as time, end_date::timestamp as end_time, $code as code,
       (start_date + 1)::timestamp - interval 1 microsecond as known_at, false as billed, null::bigint as visit_id,
       null::text as route, 'table' as origin
from cohorts where cohort_id = $id
"""


class CodeSet(Settings):
    """A concept set spelled out. An event is in it if its code or source code is included, and neither is excluded.

    With `cohort`, its events are the entries into that cohort of the source's own cohort table.
    """

    label: str = ""
    included: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    cohort: int | None = None

    @property
    def codes(self) -> frozenset[str]:
        return frozenset(self.included) - frozenset(self.excluded)

    def holds(self, events: pa.Table) -> pa.ChunkedArray:
        """`IN_SET` for each row of a table with `code` and `source_code`."""

        def either_among(codes: tuple[str, ...]) -> pa.ChunkedArray:
            listed = pa.array(codes, pa.string())
            return pc.or_(pc.is_in(events["code"], listed), pc.is_in(events["source_code"], listed))

        included = either_among(self.included)
        return pc.and_not(included, either_among(self.excluded)) if self.excluded else included

    def joined(self, other: "CodeSet") -> "CodeSet":
        """The same set as two vocabularies spell it out."""
        both = {side: tuple(sorted({*getattr(self, side), *getattr(other, side)})) for side in ("included", "excluded")}
        return self.model_copy(update=both)

    def without(self, codes: set[str]) -> "CodeSet":
        kept = {side: tuple(sorted(set(getattr(self, side)) - codes)) for side in ("included", "excluded")}
        return self.model_copy(update=kept)

    def register(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Make `IN_SET` mean this set."""
        for name, codes in (("included", self.included), ("excluded", self.excluded)):
            connection.register(name, pa.table({"code": pa.array(codes, pa.string())}))

    def select(self, connection: duckdb.DuckDBPyConnection, table: str, events: str = "events") -> None:
        """Copy those of a shard's `events` that are in the set into a new table."""
        if self.cohort is None:
            self.register(connection)
            connection.execute(f"create temp table {table} as from {events} where {IN_SET} and time is not null")
        else:
            values = {"id": self.cohort, "code": COHORT_CODE.format(id=self.cohort)}
            connection.execute(f"create temp table {table} as {_COHORT_ENTRIES}", values)
