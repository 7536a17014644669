"""The report as one HTML file that needs nothing else."""

from pathlib import Path

from adverso.outputs import PathLike
from adverso.report.conclusion import findings
from adverso.report.export import export
from adverso.report.html import write_page
from adverso.report.kinds import framing
from adverso.report.sections import sections
from adverso.report.small_counts import for_readers
from adverso.report.wording import Results, row_noun, selected_measures

_LIST_SHOWN = 3
_LONG_LIST = 6


def write_report(results: Results, path: PathLike) -> None:
    """Write the report of a run, from the content of its `metrics.json`, with `figures/` and `tables/` beside it."""
    results = for_readers(results)
    parts = sections(results)
    export(parts, Path(path).parent)
    write_page(
        "page.html",
        Path(path),
        results,
        frame=framing(results),
        notes=map(_shortened, results["data"]["notes"]),
        sections=parts,
        findings=findings(results),
        measures=selected_measures(results),
        noun=row_noun(results),
    )


def _shortened(note: str) -> str:
    """A note of the import that ends in a long list, as of files not read, with only the start of that list."""
    start, colon, end = note.rpartition(": ")
    if len(items := end.split(", ")) < _LONG_LIST:
        return note
    return f"{start}{colon}{', '.join(items[:_LIST_SHOWN])} and {len(items) - _LIST_SHOWN} more (see adverso describe)."
