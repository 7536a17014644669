"""A group's results: printed and saved row by row, then written between its markers in the manual."""

import json
import re
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.timing import Measured

NONE = "–"


def figure(value: float) -> str:
    """About three digits, since timings repeat no better."""
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def cost(measured: Measured | None) -> list[object]:
    """The cells for seconds and for peak GB."""
    return [measured.seconds, measured.gigabytes] if measured else [NONE, NONE]


@dataclass
class Table:
    raw: Path
    caption: str
    columns: Sequence[str] = ()
    rows: list[list[object]] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    started: float = field(default_factory=time.perf_counter)

    def add(self, *cells: object) -> None:
        if len(cells) != len(self.columns):
            raise ValueError(f"{len(cells)} cells for {len(self.columns)} columns: {cells}")
        self.rows.append(list(cells))
        print(_line(cells), flush=True)
        self.save()

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """A failure is shown and recorded, and the next step goes on."""
        try:
            yield
        except Exception:
            self.failures[name] = traceback.format_exc()
            print(f"{name} failed:\n{self.failures[name]}", flush=True)
            self.save()

    def save(self) -> None:
        kept = {"caption": self.caption, "columns": self.columns, "rows": self.rows, "failures": self.failures}
        kept["seconds"] = time.perf_counter() - self.started
        self.raw.write_text(json.dumps(kept, indent=1), encoding="utf-8")

    def markdown(self) -> str:
        numeric = [any(isinstance(cell, int | float) for cell in column) for column in zip(*self.rows, strict=True)]
        rule = "|" + "".join("--:|" if is_number else "---|" for is_number in numeric)
        failed = f" These steps failed: {'; '.join(self.failures)}." if self.failures else ""
        return "\n".join([_line(self.columns), rule, *map(_line, self.rows), "", self.caption + failed])


def _line(cells: Sequence[object]) -> str:
    texts = (figure(cell) if isinstance(cell, float) else f"{cell:,}" if type(cell) is int else cell for cell in cells)
    return f"| {' | '.join(map(str, texts))} |"


def with_block(page: str, name: str, content: str) -> str:
    """The page with `content` between the markers of this name, and nothing else changed."""
    start, end = f"<!-- benchmark: {name} -->", f"<!-- end: {name} -->"
    block = re.compile(f"{re.escape(start)}.*?{re.escape(end)}", re.DOTALL)
    if page.count(start) != 1 or not block.search(page):
        raise ValueError(f"The page needs one {start} and, after it, {end}.")
    return block.sub(lambda _: f"{start}\n\n{content}\n\n{end}", page)
