"""One part of a report. Its tables and figures are also written as files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adverso.report.figures import Figure
from adverso.report.tables import Table
from adverso.report.wording import Results


@dataclass(frozen=True)
class Section:
    """Its words and layout are in `templates/sections/NAME.html`."""

    name: str
    title: str
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()


def optional(results: Results, key: str, build: Callable[[Results], Section]) -> list[Section]:
    """A section that only results with `key` have: `*optional(results, "variations", variations_section)`."""
    return [build(results)] if results.get(key) else []
