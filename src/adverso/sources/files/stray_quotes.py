"""A stray quotation mark puts the rows after it into one cell. A note has lines too, but they don't look like rows."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from adverso.sources.reading import NULL_WORDS


class StrayQuotes:
    def __init__(self, head: pa.Table, separator: str) -> None:
        self._head, self._separator = head, separator
        self._prose: set[str] = set()

    def swallowed_rows(self, piece: pa.RecordBatch) -> bool:
        """Whether a column has cells that hold rows, and no other cells of several lines. Columns are named 0, 1, …"""
        for name, column in zip(piece.schema.names, piece.columns, strict=True):
            text = column.buffers()[2]
            if name in self._prose or not text or b"\n" not in text.to_pybytes():
                continue
            broken = column.filter(pc.match_substring(column, "\n"))
            wide = pc.greater_equal(pc.count_substring(broken, self._separator), self._head.num_columns - 1)
            rows = pc.and_(wide, pc.match_substring_regex(broken, self._row_start(int(name))))
            if rows.true_count > rows.false_count:
                return True
            if rows.false_count > 1:
                self._prose.add(name)
        return False

    def rows_in(self, text: str) -> int:
        """How many rows a ragged one stands for."""
        return 1 + len(re.findall(self._row_start(1), text)) if "\n" in text else 1

    def _row_start(self, cells: int) -> str:
        """A pattern for a line that starts with so many cells, shaped like those of the first rows."""
        separator = re.escape(self._separator)
        shapes = []
        for column in self._head.columns[: max(cells, 1)]:
            if not pc.any(pc.match_substring_regex(column, r"[^\d .:/TZ+-]")).as_py():
                shapes.append("|".join([r"[\d .:/TZ+-]*", *map(re.escape, NULL_WORDS)]))
            else:
                spaces = pc.any(pc.match_substring(column, " ")).as_py()
                shapes.append(rf"[^\n{separator}{'' if spaces else ' '}]*")
        return r"\n" + "".join(f"(?:{shape}){separator}" for shape in shapes)
