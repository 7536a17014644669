"""The audit: each check's verdict in plain words, and the tables behind them."""

from typing import Any, NamedTuple

from adverso.evaluation.estimates import Estimate
from adverso.evaluation.subgroups import FEWEST_CASES
from adverso.report.section import Section
from adverso.report.small_counts import HIDDEN, NOTE, for_readers, hidden_among, shown, splits_small
from adverso.report.tables import Cell, Row, Table, estimate_cell
from adverso.report.verdicts import SIGNIFICANT, calibration_faults, is_calibrated, leads
from adverso.report.wording import (
    BASELINE,
    FEWEST,
    Results,
    capital,
    count,
    counted,
    decimal,
    is_small,
    listed,
    percent,
    row_noun,
    selected_measures,
)

PASSED, FAILED, UNDECIDED = "passed", "failed", "undecided"

_ENOUGH_CASES = 100
_NAMED_IN_A_SENTENCE = 3
_FAULTS = {"separation": "it separates worse", "too_low": "its risks are too low", "too_high": "its risks are too high"}


class Check(NamedTuple):
    name: str
    title: str
    verdict: str
    text: str


def checks(results: Results) -> list[Check]:
    results = for_readers(results)
    return [Check(name, title, *judge(results)) for name, (title, judge) in _CHECKS.items()]


def audit_section(results: Results) -> Section:
    verdicts: list[Row] = [
        [check.title, Cell(capital(check.verdict), warns=check.verdict == FAILED), check.text]
        for check in checks(results)
    ]
    table = Table("audit", "Checks", ["Check", "Verdict", "Finding"], verdicts, text_columns=3)
    return Section("audit", "Audit", [table, _give_away_table(results), _subgroup_table(results)])


def _give_away(results: Results) -> tuple[str, str]:
    if not (found := results["audit"]["give_aways"]):
        if min(results["cohort"]["cases"], results["cohort"]["rows"] - results["cohort"]["cases"]) < FEWEST_CASES:
            return UNDECIDED, "There are too few cases or non-cases to recognise a give-away feature."
        apart = "; the score's own past is not counted as one" if "forecast" in results else ""
        return PASSED, f"No single code or value nearly gives the outcome away{apart}."
    named = [
        f"{each['name']} ({each['code']}) nearly gives the outcome away: {_sign(each)} in "
        f"{_some(each['cases'], each['of_cases'])} cases and "
        f"{_some(each['non_cases'], each['of_non_cases'])} non-cases."
        for each in found[:_NAMED_IN_A_SENTENCE]
    ]
    advice = (
        "What is recorded because of the outcome flatters every figure here. Check when it was entered, and hide it "
        "with features.exclude."
    )
    return FAILED, " ".join([*named, advice])


def _sign(found: dict[str, Any]) -> str:
    if found["side"] in ("present", "absent"):
        what = "it is" if found["measure"] in ("seen", "ordered") else "a repeat or a result is"
        state = "missing" if found["side"] == "absent" else "ordered" if found["measure"] == "ordered" else "recorded"
    else:
        named = {"repeats": "count", "change": "change", "min": "lowest value", "max": "highest value"}
        what, state = f"its {named.get(found['measure'], 'value')} is", found["side"]
    return f"{what} {state}" + (f" within {found['days']} days" if found["days"] else "")


def _some(part: int, whole: int) -> str:
    if is_small(whole - part):
        return f"all but fewer than {FEWEST} of {count(whole)}"
    return f"{f'fewer than {FEWEST}' if is_small(part) else count(part)} of {count(whole)}"


def _shared(results: Results) -> tuple[str, str]:
    if not (shared := results["audit"]["shared"]):
        return UNDECIDED, "Nothing was fitted on these records, so there are no parts to compare."
    ways = {"same_id": "under the same id", "same_record": "under another id with an identical record"}
    if found := [f"{counted(shared[key], 'patient')} {way}" for key, way in ways.items() if shared[key]]:
        return FAILED, (
            f"The model was judged on patients that it also learned from: {listed(found)}. That flatters it. "
            "Merge duplicate patients in the source, and run again."
        )
    return PASSED, "No patient is in two parts, either by id or by an identical record."


def _cases(results: Results) -> tuple[str, str]:
    measures = selected_measures(results)
    sides = {"case": measures["cases"], "non-case": measures["rows"] - measures["lost"] - measures["cases"]}
    rarer = min(sides, key=sides.__getitem__)
    held = f"The test data holds {counted(sides[rarer], rarer)}"
    if sides[rarer] < _ENOUGH_CASES:
        return FAILED, f"{held}, too few for steady figures: about {_ENOUGH_CASES} are needed."
    return PASSED, f"{held}; about {_ENOUGH_CASES} are needed for steady figures."


def _calibration(results: Results) -> tuple[str, str]:
    measures = selected_measures(results)
    if faults := calibration_faults(measures):
        return FAILED, f"Calibration is poor: the risks are {listed(faults)}."
    if is_calibrated(measures):
        return PASSED, "The risks agree with what happened."
    return UNDECIDED, "The test data neither confirms nor refutes the risks."


def _baseline(results: Results) -> tuple[str, str]:
    if not (tested := leads(results).get(BASELINE)):
        return UNDECIDED, "The model could not be compared with age and sex alone."
    lead, p = tested
    aurocs = (results["models"][name]["test"]["auroc"]["value"] for name in (results["selected"], BASELINE))
    figures = "AUROC {} against {}".format(*map(decimal, aurocs))
    if lead > 0 and p < SIGNIFICANT:
        return PASSED, f"The model separates clearly better than age and sex alone ({figures})."
    return FAILED, f"The model shows no clear gain over age and sex alone ({figures})."


def _subgroups(results: Results) -> tuple[str, str]:
    groups = results["audit"]["subgroups"]
    faults = [
        f"{listed(_FAULTS[fault] for fault in group['faults'])} for {group['factor'].lower()} “{group['group']}”"
        for group in groups
        if group["faults"]
    ]
    if faults:
        return FAILED, f"The model serves some groups clearly worse than the rest: {'; '.join(faults)}."
    judged = [group["factor"] for group in groups if group["cases"] >= FEWEST_CASES]
    if factors := [factor.lower() for factor in dict.fromkeys(judged) if judged.count(factor) > 1]:
        return PASSED, f"By {listed(factors)}, no group with {FEWEST_CASES} cases or more is served clearly worse."
    return UNDECIDED, f"Too few groups have {FEWEST_CASES} cases to compare them."


def _give_away_table(results: Results) -> Table:
    rows: list[Row] = [
        [
            Cell(each["name"], each["code"]),
            capital(_sign(each)),
            *(_some(each[side], each[f"of_{side}"]) for side in ("cases", "non_cases")),
        ]
        for each in results["audit"]["give_aways"]
    ]
    columns = ["Name and code", "Sign", "Cases", "Non-cases"]
    note = "These are counts of patients: each counts at most once among the cases, and once among the non-cases."
    return Table("give_aways", "Features that nearly give the outcome away", columns, rows, note, text_columns=4)


def _subgroup_table(results: Results) -> Table:
    everyone, rows = results["audit"]["subgroups"], []
    for factor in dict.fromkeys(group["factor"] for group in everyone):
        groups = [group for group in everyone if group["factor"] == factor]
        few = [place for place, group in enumerate(groups) if is_small(group["patients"])]
        no_size = hidden_among([group["rows"] for group in groups], few)
        no_cases = no_size | hidden_among([group["cases"] for group in groups], list(no_size))
        no_cases |= hidden_among([group["rows"] - group["cases"] for group in groups], list(no_size))
        for place, group in enumerate(groups):
            sizes = [shown(group["rows"], place in no_size), shown(group["cases"], place in no_cases)]
            measures = [HIDDEN] * 5 if place in no_cases else _measures(group)
            rows.append([factor, Cell(capital(group["group"]), warns=bool(group["faults"])), *sizes, *measures])
    columns = ["By", "Group", f"{capital(row_noun(results))}s", "Cases", "AUROC", "Predicted risk", "Observed risk"]
    note = (
        "The selected model, on test patients whose outcome is known, with 95% intervals. AUROC is often lower within "
        f"an age band than overall, since age no longer helps there. {NOTE}"
    )
    return Table("subgroups", "Performance by group", [*columns, "Sensitivity", "Specificity"], rows, note, 2)


def _measures(group: dict[str, Any]) -> list[str | Cell]:
    def share(estimate: Estimate, whole: int) -> str | Cell:
        reveals = estimate["value"] is not None and splits_small(round(estimate["value"] * whole), whole)
        return HIDDEN if reveals else estimate_cell(estimate, lambda value: f"{value:.0%}")

    return [
        estimate_cell(group["auroc"]),
        percent(group["mean_predicted"]),
        estimate_cell(group["observed_risk"], percent),
        share(group["sensitivity"], group["cases"]),
        share(group["specificity"], group["rows"] - group["cases"]),
    ]


_CHECKS = {
    "give_away": ("No give-away feature", _give_away),
    "shared_patients": ("Separate patients", _shared),
    "cases": ("Enough cases", _cases),
    "calibration": ("Calibration", _calibration),
    "baseline": ("Gain over age and sex", _baseline),
    "subgroups": ("Subgroups", _subgroups),
}
