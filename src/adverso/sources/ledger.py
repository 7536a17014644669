"""The account of an import: for each table, rows read = rows stored + rows set aside."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError

EMPTY = "empty row"
REPEAT = "exact repeat"
UNKNOWN_PERSON = "unknown person"
RAGGED = "more or fewer cells than the header"
NO_PERSON = "no person id"
ROUNDED_ID = "id rounded by a spreadsheet"
NO_TIME = "no time"
BAD_TIME = "unreadable time"
BAD_END = "unreadable end time"
BAD_CONCEPT = "unreadable concept id"

MOST_UNREADABLE = 0.05

_WRITE_DATES = "Write dates like 2024-03-31 or 2024-03-31 14:30:00, with four digits for the year."
# Rows set aside for these reasons could not be read. Any other reason is a decision about a row that was read.
_REMEDIES = {
    RAGGED: "Export the table again, with quotes around cells that hold the separator.",
    NO_PERSON: "Fill in the person's id.",
    ROUNDED_ID: "Export the table again, without opening it in a spreadsheet.",
    NO_TIME: "Fill in the date.",
    BAD_TIME: _WRITE_DATES,
    BAD_END: _WRITE_DATES,
    BAD_CONCEPT: "Write concept ids as whole numbers.",
}


@dataclass
class Account:
    """One table's line of the ledger."""

    table: str
    file: Path
    stored: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    first_rows: dict[str, int] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return self.stored + self.set_aside.total()

    def put_aside(self, reason: str, count: int, first_row: int) -> None:
        self.set_aside[reason] += count
        self.first_rows.setdefault(reason, first_row)

    def withdraw(self, reason: str, count: int) -> None:
        """Set aside rows that were counted as stored."""
        if count:
            self.stored -= count
            self.set_aside[reason] += count

    def sift(self, rows: pa.Table) -> pa.Table:
        """Count rows by their `problem` and keep those that have none. Their `position` counts from 0."""
        problems = rows["problem"]
        self.stored += problems.null_count
        if problems.null_count < len(rows):
            aside = rows.select(["problem", "position"]).drop_null()
            for group in aside.group_by("problem").aggregate([([], "count_all"), ("position", "min")]).to_pylist():
                self.put_aside(group["problem"], group["count_all"], group["position_min"] + 1)
            rows = rows.filter(pc.is_null(problems))
        return rows.drop_columns("problem")

    def losses(self) -> str | None:
        """A sentence on the rows set aside that may have held records which are now missing."""
        lost = [f"{n:,} ({reason})" for reason, n in self.set_aside.items() if reason in (*_REMEDIES, UNKNOWN_PERSON)]
        return f"Of the {self.read:,} rows of {self.table}, these were set aside: {', '.join(lost)}." if lost else None

    def require_readable(self) -> None:
        unreadable = Counter({reason: count for reason, count in self.set_aside.items() if reason in _REMEDIES})
        if unreadable.total() > MOST_UNREADABLE * (self.read - self.set_aside[EMPTY]):
            reason = unreadable.most_common(1)[0][0]
            raise AdversoError(
                f"{self.file}: {unreadable.total():,} of {self.read:,} rows can't be read, which is over "
                f"{MOST_UNREADABLE:.0%}. The commonest cause is '{reason}', first at about row "
                f"{self.first_rows[reason]:,} under the header. {_REMEDIES[reason]}"
            )

    def entry(self) -> dict[str, Any]:
        set_aside = dict(sorted(self.set_aside.items()))
        return {"table": self.table, "read": self.read, "stored": self.stored, "set_aside": set_aside}
