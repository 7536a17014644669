"""What a report holds, in order."""

from collections.abc import Sequence
from dataclasses import dataclass

from adverso.report import cohort_tables, model_tables
from adverso.report.curves import curve_figures, model_series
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


def sections(results: Results) -> list[Section]:
    matched = [
        cohort_tables.matched(results, "exposure", "Commonest products"),
        cohort_tables.matched(results, "outcome", "Commonest diagnoses"),
    ]
    compared = [
        model_tables.accuracy(results),
        model_tables.calibration(results),
        model_tables.at_threshold(results),
        model_tables.paired_tests(results),
    ]
    method = [model_tables.parts(results), model_tables.fitted(results), model_tables.settings(results)]
    return [
        Section("conclusion", "Conclusion"),
        Section("attrition", "Who was left out", [cohort_tables.attrition(results)]),
        Section("matched", "What matched", matched),
        Section("cohort", "The cohort", [cohort_tables.characteristics(results)]),
        Section("models", "The models", compared),
        Section("curves", "Curves", figures=curve_figures(model_series(results))),
        Section("method", "How it was done", method),
    ]
