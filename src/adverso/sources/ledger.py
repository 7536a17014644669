"""The account of an import: for each table, rows read = rows stored + rows set aside."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError

EMPTY = "empty row"
REPEAT = "exact repeat"
HEADER = "header repeated"
UNKNOWN_PERSON = "unknown person"
RAGGED = "more or fewer cells than the header"
BAD_JSON = "unreadable JSON"
NO_PERSON = "no person id"
ROUNDED_ID = "id rounded by a spreadsheet"
NO_TIME = "no time"
BAD_TIME = "unreadable time"
BAD_END = "unreadable end time"
BAD_CONCEPT = "unreadable concept id"

MOST_UNREADABLE = 0.05
EXAMPLES = 3

_WRITE_DATES = "Write dates like 2024-03-31 or 2024-03-31 14:30:00, with four digits for the year."
# Rows set aside for these reasons could not be read. Any other reason is a decision about a row that was read.
_REMEDIES = {
    RAGGED: "Export the table again, with quotes around cells that hold the separator.",
    BAD_JSON: "Export the file again, with one whole JSON object on each line.",
    NO_PERSON: "Fill in the person's id.",
    ROUNDED_ID: "Export the table again, without opening it in a spreadsheet.",
    NO_TIME: "Fill in the date.",
    BAD_TIME: _WRITE_DATES,
    BAD_END: _WRITE_DATES,
    BAD_CONCEPT: "Write concept ids as whole numbers.",
}


@dataclass
class _File:
    """Where a file's rows start among the table's positions, and which of its rows got no position."""

    path: Path
    name: str
    start: int = 0
    skipped: list[int] = field(default_factory=list)


@dataclass
class Account:
    """One table's line of the ledger. A `position` counts the rows handed on, from 0, through all the table's files.

    `remedies` adds reasons for which a row is unreadable, or gives a better remedy for one.
    """

    table: str
    file: Path
    stored: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    keep_going: bool = False
    remedies: dict[str, str] = field(default_factory=dict)
    offsets: set[int] = field(default_factory=set)  # from UTC in minutes, of the times that were kept as written
    _files: list[_File] = field(default_factory=list)
    _examples: dict[str, list[tuple[_File, int]]] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return self.stored + self.set_aside.total()

    def begin(self, file: Path, position: int, name: str = "") -> None:
        """Say that the rows from this position on come from another file."""
        self._files.append(_File(file, name or file.name, position))

    def skip(self, reason: str, count: int, row: int) -> None:
        """Set aside a row of the latest file that gets no position. Rows count from 1, and come in order."""
        self._files[-1].skipped.append(row)
        self.set_aside[reason] += count
        self._remember(reason, self._files[-1], row)

    def put_aside(self, reason: str, count: int, first_row: int, file: Path | None = None) -> None:
        """`first_row` counts from 1, in `file` if that is given and otherwise through the whole table."""
        self.set_aside[reason] += count
        self._remember(reason, *((_File(file, file.name), first_row) if file else self._locate(first_row - 1)))

    def withdraw(self, reason: str, count: int, positions: Sequence[int] = ()) -> None:
        """Set aside rows that were counted as stored."""
        if count:
            self.stored -= count
            self.set_aside[reason] += count
            for position in sorted(positions)[:EXAMPLES]:
                self._remember(reason, *self._locate(int(position)))

    def sift(self, rows: pa.Table) -> pa.Table:
        """Count rows by their `problem` and keep those that have none. Each has a `position`."""
        problems = rows["problem"]
        self.stored += problems.null_count
        if problems.null_count < len(rows):
            for group in pc.value_counts(problems.drop_null()).to_pylist():
                reason = group["values"]
                self.set_aside[reason] += group["counts"]
                if len(self._examples.get(reason, ())) < EXAMPLES:
                    positions = rows["position"].filter(pc.equal(problems, reason))
                    for position in sorted(positions.take(pc.bottom_k_unstable(positions, EXAMPLES)).to_pylist()):
                        self._remember(reason, *self._locate(position))
            rows = rows.filter(pc.is_null(problems))
        return rows.drop_columns("problem")

    def place(self, position: int) -> str:
        """A row's file and number, for a message."""
        file, row = self._locate(position)
        return f"{file.path}, row {row:,} under the header"

    def losses(self) -> str | None:
        """A sentence on the rows set aside that may have held records which are now missing."""
        harmful = (*_REMEDIES, *self.remedies, UNKNOWN_PERSON)
        lost = [f"{count:,} ({reason})" for reason, count in self.set_aside.items() if count and reason in harmful]
        return f"Of the {self.read:,} rows of {self.table}, these were set aside: {', '.join(lost)}." if lost else None

    def require_readable(self) -> None:
        """Stop if too many rows are unreadable, unless the user said to go on."""
        remedies = _REMEDIES | self.remedies
        unreadable = Counter({reason: count for reason, count in self.set_aside.items() if reason in remedies})
        if not self.keep_going and unreadable.total() > MOST_UNREADABLE * (self.read - self.set_aside[EMPTY]):
            reason = unreadable.most_common(1)[0][0]
            first = [f", first at row {row:,} of {file.name}" for file, row in self._examples.get(reason, ())]
            raise AdversoError(
                f"{self.file}: {unreadable.total():,} of {self.read:,} rows can't be read, which is over "
                f"{MOST_UNREADABLE:.0%}. The commonest cause is '{reason}'{''.join(first[:1])}. {remedies[reason]} "
                "To import the other rows without them, add --keep-going."
            )

    def entry(self) -> dict[str, Any]:
        set_aside = {reason: count for reason, count in sorted(self.set_aside.items()) if count}
        examples = {
            reason: [{"file": file.name, "row": row} for file, row in self._examples[reason]]
            for reason in set_aside
            if reason in self._examples
        }
        entry = {"table": self.table, "read": self.read, "stored": self.stored, "set_aside": set_aside}
        return entry | {"examples": examples} | ({"utc_offsets": sorted(self.offsets)} if self.offsets else {})

    def _locate(self, position: int) -> tuple[_File, int]:
        files = self._files or [_File(self.file, self.file.name)]
        file = files[max(bisect_right(files, position, key=lambda each: each.start) - 1, 0)]
        row = position - file.start + 1
        for skipped in file.skipped:
            if skipped > row:
                break
            row += 1
        return file, row

    def _remember(self, reason: str, file: _File, row: int) -> None:
        if len(examples := self._examples.setdefault(reason, [])) < EXAMPLES:
            examples.append((file, row))
