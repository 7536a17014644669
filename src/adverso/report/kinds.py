"""All that a report says differently for each kind of study."""

from collections.abc import Callable
from dataclasses import dataclass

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
    flaw: str = ""  # of the design itself


def framing(results: Results) -> Framing:
    return _KINDS.get(results["kind"], _any_kind)(results)


def _any_kind(results: Results) -> Framing:
    return Framing(
        "Adverse drug events",
        results["study"].get("title") or capital(results["kind"]),
        counted(results["cohort"]["rows"], row_noun(results)),
        "the outcome",
        "The models saw only what was known at the time of each prediction.",
        "They show association, and not cause.",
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
        LEAKS if published else "",
    )


_KINDS: dict[str, Callable[[Results], Framing]] = {"predict": _predict}
