"""All that a report says differently for each kind of study."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from adverso.report.wording import Results, capital, counted, row_noun

LEAKS = (
    "The published case-control design leaks the label: the histories of non-cases end on the drug, and those of "
    "cases do not. Its figures measure that bias, and its model can't score patients."
)


@dataclass(frozen=True)
class Framing:
    heading: str
    title: str
    who: str  # "300 patients who started celecoxib"
    outcome: str  # follows "had"
    inputs: str  # a sentence on what the models saw
    meaning: str  # a sentence on what a risk says, and what it does not
    cases: str  # a sentence on who counts as a case
    flaw: str = ""  # of the design itself


def framing(results: Results) -> Framing:
    return _KINDS[results["kind"]](results)


def _labelled(results: Results) -> Framing:
    cohort, study = results["cohort"], results["study"]
    who = f"{counted(cohort['patients'], 'patient')} with labels"
    label = f"the label “{study['positive']}”" if study["positive"] else "a positive label"
    return Framing(
        "Prediction of your own labels",
        study["title"] or f"The labels in {PurePath(study['labels']).name}",
        who if row_noun(results) == "patient" else f"{counted(cohort['rows'], 'episode')} of {who}",
        label,
        "The models saw only what was known at each row's prediction time.",
        "They show association and not cause, and are no better than the labels."
        + ("" if cohort["weighted"] else " If cases were likelier than others to be labelled, the risks are too high."),
        f"A case has {label}."
        + (" The labels carry sampling weights, which this table ignores." if cohort["weighted"] else ""),
    )


def _detect(results: Results) -> Framing:
    cohort, study = results["cohort"], results["study"]
    seen = (
        "the record up to the end of the diagnosis's visit" if study["same_visit"] else "only days before the diagnosis"
    )
    return Framing(
        "Miscoded adverse drug events",
        capital(cohort["outcome"]),
        f"{counted(cohort['patients'], 'patient')} with this or a related diagnosis",
        f"the drug-caused code ({cohort['outcome']})",
        f"The models saw {seen}, without the codes of cases and controls or their ancestors.",
        "They tell how a diagnosis was coded, given that it was made, and are no screen for the whole hospital.",
        "A case has the drug-caused code. A non-case has only a related diagnosis, and some of those are miscoded.",
    )


def _predict(results: Results) -> Framing:
    cohort, study = results["cohort"], results["study"]
    first, last = study["risk_days"]
    who = counted(cohort["patients"], "patient")
    who = f"{who} who" if row_noun(results) == "patient" else f"{counted(cohort['rows'], 'episode')} in which {who}"
    published = study.get("design") == "published"
    return Framing(
        "Adverse drug event prediction",
        study.get("title") or capital(f"{cohort['outcome']} after {cohort['exposure']}"),
        f"{who} started {cohort['exposure']}",
        f"the outcome ({cohort['outcome']}) from day {first} to day {last}",
        "The models saw each record as the published case-control design cuts it."
        if published
        else "The models saw only what was known when the drug was ordered.",
        "They say who is at risk after the drug, and not that the drug caused the outcome.",
        "A case had the outcome inside the risk window. A non-case was followed to its end, or died inside it, "
        "without the outcome.",
        LEAKS if published else "",
    )


def _forecast(results: Results) -> Framing:
    cohort, study = results["cohort"], results["study"]
    who = f"{counted(cohort['patients'], 'patient')} with repeated results of {cohort['score']}"
    unit = cohort["unit"] or ""
    is_annotation = unit.startswith("{") and unit.endswith("}")  # UCUM's way to write no unit, as in {score}
    outcome = " ".join(filter(None, (cohort["outcome"], "" if is_annotation else unit)))
    return Framing(
        "Forecast of the next visit",
        study["title"] or f"Next {outcome}",
        who if row_noun(results) == "patient" else f"{counted(cohort['rows'], 'forecast')} for {who}",
        f"{outcome} at the next scored visit",
        "The models saw only what was known once the visit's own score was, and not when the next visit would be.",
        "They hold for patients who come back to be scored, under usual care, and do not say what a change of "
        "treatment would do.",
        f"A case has {outcome} at the next scored visit.",
    )


_KINDS: dict[str, Callable[[Results], Framing]] = {
    "predict": _predict,
    "detect": _detect,
    "labelled": _labelled,
    "forecast": _forecast,
}
