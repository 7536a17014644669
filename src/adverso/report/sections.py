"""What a report holds, in order. A section that some runs lack enters through `optional`."""

from adverso.report import cohort_tables, model_tables
from adverso.report.curves import curve_figures, model_series
from adverso.report.section import Section, optional
from adverso.report.wording import Results


def sections(results: Results) -> list[Section]:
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
        *optional(results["cohort"], "matched", _matched),
        Section("cohort", "The cohort", [cohort_tables.characteristics(results)]),
        Section("models", "The models", compared),
        Section("curves", "Curves", figures=curve_figures(model_series(results))),
        Section("method", "How it was done", method),
    ]


def _matched(cohort: Results) -> Section:
    return Section("matched", "What matched", [cohort_tables.matched(cohort, role) for role in cohort["matched"]])
