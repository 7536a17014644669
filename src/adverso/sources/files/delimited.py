"""Delimited text: CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from adverso.errors import AdversoError
from adverso.sources.files.header import TITLE_ROWS, Expected, find_header
from adverso.sources.files.part import BAD_ENCODING, BAD_QUOTE, HEAD_ROWS, Part, Skipped, with_long_rows, without
from adverso.sources.files.stray_quotes import StrayQuotes
from adverso.sources.files.streams import WholeLineEnds, estimated_bytes, open_text
from adverso.sources.ledger import EMPTY, HEADER, RAGGED
from adverso.sources.reading import Reading, null_words

_SEPARATORS = ",\t;|"
_HEAD_BYTES = 1 << 17  # no cell of the head then passes the csv module's limit
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1")


class DelimitedPart(Part):
    def __init__(self, path: Path, expected: Expected, reading: Reading, tabs_are_quoted: bool) -> None:
        self.path, self._encoding = path, reading.encoding
        with open_text(path, self._encoding) as stream:
            start = stream.read(_HEAD_BYTES)
        if start.startswith(_NOT_TEXT):
            raise AdversoError(f"{path}: this is a workbook, an archive or Parquet, and no text. Correct its ending.")
        if b"\0" in start[:4]:  # UTF-16 or UTF-32 with no byte-order mark
            raise AdversoError(f"{path}: {BAD_ENCODING.format(self._encoding.upper())}.")
        self._whole = len(start) < _HEAD_BYTES
        lines = io.StringIO(start.decode("utf-8-sig", "replace"), newline="").readlines()
        stated = re.match(r'"?sep=([ -~\t])"?[,;\s]*$', lines[0], re.IGNORECASE) if lines else None
        if stated:
            lines[0] = "\n"
        self._quoted = True
        self._separator = stated[1] if stated else self._likeliest_separator(lines, expected)
        self._read_head(lines, expected, tabs_are_quoted)
        self._nulls = [*null_words(self.head), *reading.missing]
        self.head = pa.table([without(column, self._nulls) for column in self.head.columns], self.head.column_names)
        size = len(start) if self._whole else estimated_bytes(path)
        self.rows = sum(1 for _ in self._parse(lines)) * size // max(len(start), 1)

    def _parse(self, lines: list[str], separator: str = "") -> Iterator[list[str]]:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=separator or self._separator, quoting=quoting)

    def _likeliest_separator(self, lines: list[str], expected: Expected) -> str:
        """The one that shows the most expected columns, else the one that gives the most rows of one width."""

        def merit(separator: str) -> tuple[int, int, int]:
            rows = list(islice(self._parse(lines, separator), TITLE_ROWS))
            widths = Counter(len(row) for row in rows if len(row) > 1)
            agreeing, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
            return max(map(expected.named_in, rows), default=0), agreeing, width

        start = "".join(lines[:TITLE_ROWS])
        return max([separator for separator in _SEPARATORS if separator in start] or ",", key=merit)

    def _read_head(self, lines: list[str], expected: Expected, tabs_are_quoted: bool) -> None:
        """Find the header, and learn how wide the rows are."""
        if self._separator == "\t" and not tabs_are_quoted:
            self._quoted = any(line.startswith('"') for line in lines[:1])
        reader = self._parse(lines)
        ends = [(row, reader.line_num) for row in islice(reader, TITLE_ROWS + HEAD_ROWS)]  # type: ignore[attr-defined]
        if not self._whole and len(ends) > 1:
            ends.pop()  # it may be cut short
        rows = [self._split_at_spaces(row, expected) for row, _ in ends]
        header = find_header(self.path, rows[: 2 * TITLE_ROWS], expected)
        self.headerless, columns = header.absent, header.columns
        self._skipped_lines = ends[header.first_row - 1][1] if header.first_row else 0
        self._spelled = [] if header.absent or not columns else rows[header.first_row - 1][: len(columns)]
        self._empty = self._whole and not any(line.strip() for line in lines[self._skipped_lines :])
        rows = [row for row in rows[header.first_row :] if any(row) and row[: len(columns)] != self._spelled]
        rows = [row for row in rows if self._fits(row, len(columns))]
        self._width = max(widths := Counter(map(len, rows)), key=widths.__getitem__, default=len(columns))
        cells = [pa.array([row[index] for row in rows], pa.string()) for index in range(len(columns))]
        self.head = pa.table(cells, columns)

    @staticmethod
    def _split_at_spaces(row: list[str], expected: Expected) -> list[str]:
        """An editor turns the tabs of a header that was typed in by hand into spaces."""
        words = row[0].split() if len(row) == 1 else []
        return words if words and expected.named_in(words) == len(words) else row

    @staticmethod
    def _fits(row: list[str], width: int) -> bool:
        return len(row) >= width and not "".join(row[width:]).strip()

    def pieces(self, columns: list[str]) -> Iterator[pa.RecordBatch | Skipped]:
        return with_long_rows(lambda block_bytes: self._pieces(columns, block_bytes))

    def _pieces(self, columns: list[str], block_bytes: int) -> Iterator[pa.RecordBatch | Skipped]:
        if self._empty:
            return
        names = [str(index) for index in range(self._width)]
        wanted = [names[self.head.column_names.index(column)] for column in columns]
        parsed = list(dict.fromkeys([names[0], *wanted, *names[self.head.num_columns :], names[-1]]))
        schema = pa.schema([(name, pa.string()) for name in parsed])
        quotes = StrayQuotes(self.head, self._separator)
        odd: deque[tuple[int, str]] = deque()

        def keep_for_later(row: arrow_csv.InvalidRow) -> str:
            odd.append((row.number - self._skipped_lines, row.text))
            return "skip"

        def settled(piece: pa.RecordBatch, done: int) -> Iterator[pa.RecordBatch | Skipped]:
            """Arrow parses ahead, so only the odd rows that lie among or just after the piece's own are taken."""
            among: dict[int, str] = {}
            while odd and odd[0][0] <= done + len(piece) + len(among) + 1:
                among.update([odd.popleft()])
            if self._quoted and quotes.swallowed_rows(piece):
                raise AdversoError(f"{self.path}: {BAD_QUOTE}.")
            numbers = np.arange(done + 1, done + len(piece) + len(among) + 1)
            yield from self._sorted_out(piece, numbers, among, quotes)

        done = 0
        with open_text(self.path, self._encoding) as stream:
            reader = arrow_csv.open_csv(
                pa.PythonFile(WholeLineEnds(stream), "r") if self._has_prose(columns) else stream,
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=block_bytes, skip_rows=self._skipped_lines, column_names=names
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._separator,
                    quote_char='"' if self._quoted else False,
                    newlines_in_values=self._quoted,
                    invalid_row_handler=keep_for_later,
                ),
                arrow_csv.ConvertOptions(
                    include_columns=parsed, column_types=schema, null_values=self._nulls, strings_can_be_null=True
                ),
            )
            for piece in chain(reader, [pa.RecordBatch.from_pylist([], schema)]):
                for each in settled(piece, done):
                    done += 1 if isinstance(each, Skipped) else len(each)
                    yield each if isinstance(each, Skipped) else each.select(wanted).rename_columns(columns)

    def _has_prose(self, columns: list[str]) -> bool:
        return any("text" in name or pc.any(pc.match_substring(self.head[name], "\n")).as_py() for name in columns)

    def _sorted_out(
        self, piece: pa.RecordBatch, numbers: np.ndarray, odd: dict[int, str], quotes: StrayQuotes
    ) -> Iterator[pa.RecordBatch | Skipped]:
        """Put back the odd rows whose surplus cells are empty, and skip ragged rows and repeats of the header."""
        width = self.head.num_columns
        skipped, mended = [], {}
        for number, text in odd.items():
            row = next(self._parse([text])) if len(text) < _HEAD_BYTES else [text]
            if not "".join(row).strip():
                skipped.append(Skipped(number, EMPTY))
            elif self._fits(row, width):
                mended[number] = {str(index): cell for index, cell in enumerate(row[:width]) if cell not in self._nulls}
            else:
                skipped.append(Skipped(number, RAGGED, quotes.rows_in(text)))
        if odd:
            numbers = np.concatenate([np.setdiff1d(numbers, list(odd)), np.fromiter(mended, int)])
            piece = pa.concat_batches([piece, pa.RecordBatch.from_pylist(list(mended.values()), piece.schema)])
            piece, numbers = piece.take(np.argsort(numbers)), np.sort(numbers)
        faults = [(RAGGED, pc.not_equal(pc.utf8_trim_whitespace(piece[str(n)]), "")) for n in range(width, self._width)]
        if self._spelled and (starts := pc.equal(piece["0"], self._spelled[0])).true_count:
            ends = pc.equal(piece[str(width - 1)], self._spelled[-1]) if width == self._width else starts
            faults.append((HEADER, pc.and_(starts, ends)))
        keep = np.ones(len(piece), bool)
        for reason, fault in faults:
            if fault.true_count:
                found = keep & fault.fill_null(False).to_numpy(zero_copy_only=False)
                skipped += [Skipped(int(number), reason) for number in numbers[found]]
                keep &= ~found
        yield from sorted(skipped, key=lambda each: each.row)
        yield piece if keep.all() else piece.filter(keep)
