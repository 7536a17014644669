"""The report as one HTML file that needs nothing else."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from adverso.outputs import PathLike, whole_file
from adverso.report import wording
from adverso.report.conclusion import SYNTHETIC, findings, selected_measures
from adverso.report.sections import sections
from adverso.report.wording import Results


def write_report(results: Results, path: PathLike) -> None:
    """Write the report of a run, from the content of its `metrics.json`."""
    templates = Environment(
        loader=PackageLoader("adverso.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        results,
        title=_title(results),
        sections=sections(results),
        findings=findings(results),
        measures=selected_measures(results),
        noun=wording.row_noun(results),
        synthetic_warning=SYNTHETIC,
        words=wording,
    )
    with whole_file(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _title(results: Results) -> str:
    cohort = results["cohort"]
    return results["study"].get("title") or wording.capital(f"{cohort['outcome']} after {cohort['exposure']}")
