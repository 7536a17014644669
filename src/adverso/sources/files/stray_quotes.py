"""A stray quotation mark puts the rows after it into one cell. A note has lines too, but they don't look like rows."""

import re
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from adverso.sources.reading import NULL_WORDS


class StrayQuotes:
    def __init__(self, head: pa.Table, separator: str) -> None:
        self._head, self._separator = head, re.escape(separator)
        self._prose: set[str] = set()

    def swallowed_rows(self, piece: pa.RecordBatch) -> bool:
        """Whether most of a column's cells of several lines hold rows. The columns are named 0, 1 and so on."""
        for name, column in zip(piece.schema.names, piece.columns, strict=True):
            text = column.buffers()[2]
            if name in self._prose or not text or b"\n" not in text.to_pybytes():
                continue
            # Such a cell holds the rest of its own row, and then the start of another.
            rest = self._separator.join([rf"[^\n{self._separator}]*", *self._shapes[int(name) + 1 :]])
            pattern = rf"^{rest}{self._separator}*[\r\n]+{self._start(int(name))}"
            rows = pc.match_substring_regex(column.filter(pc.match_substring(column, "\n")), pattern)
            if rows.true_count > rows.false_count:
                return True
            if rows.false_count > 1:
                self._prose.add(name)
        return False

    def rows_in(self, text: str) -> int:
        """How many rows a ragged one stands for."""
        return 1 + len(re.findall(rf"\n{self._start(1)}", text)) if "\n" in text else 1

    def _start(self, cells: int) -> str:
        return "".join(shape + self._separator for shape in self._shapes[:cells])

    @cached_property
    def _shapes(self) -> list[str]:
        """A pattern for each column's cells. Ids, numbers and times have a digit, and few have a space."""
        nothing, shapes = "|".join(map(re.escape, NULL_WORDS)), []
        for column in self._head.columns:
            has_digit = pc.all(pc.match_substring_regex(column, r"\d")).as_py()
            spaced = pc.any(pc.match_substring_regex(column, "[ :]|-.*-")).as_py()
            text = rf"[^\n{self._separator}{' ' if has_digit and not spaced else ''}]*"
            shapes.append(rf"(?:{text}\d{text}|{nothing}|)" if has_digit else text)
        return shapes
