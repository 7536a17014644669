"""Numbers and names as a reader sees them. Whatever is None shows as a dash."""

import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from adverso.evaluation.estimates import Estimate

Results = dict[str, Any]

RANK = (
    "The score is a rank, not a risk: the labels come from alerts with no random sample of the rest, so it only orders "
    "patients. For a risk, review such a sample too (`adverso serve --sample`), and run the study on those labels."
)
SYNTHETIC = "The data is synthetic, so nothing here says anything about real patients or medicines."
DASH = "–"
FEWEST = 5  # a smaller count of patients could point to one of them
BASELINE = "age_and_sex"
_MODEL_NAMES = {
    "logistic": "logistic regression",
    "boosting": "gradient boosting",
    "trajectory": "the trajectory transformer",
    "forest": "the random forest",
    "tree": "the decision tree",
    "adaboost": "AdaBoost",
    "naive_bayes": "naive Bayes",
    "svm_poly": "the cubic SVM",
    "svm_rbf": "the radial SVM",
    "neighbours": "nearest neighbours",
    "recurrent": "the recurrent network",
    "dense": "the dense network",
    "carry_forward": "carry-forward",
    "random_class": "a random class",
    "random_switch": "a random switch",
    "blend": "the blend",
    BASELINE: "age and sex alone",
    "points": "the points score",
}


def is_small(value: float | None) -> bool:
    return value is not None and 0 < value < FEWEST


def count(value: float | None) -> str:
    """Of patients or their records, so a small one is hidden. `small_counts` keeps it from being worked out."""
    return f"<{FEWEST}" if is_small(value) else decimal(value, 0)


def counted(value: int, noun: str) -> str:
    return f"{f'fewer than {FEWEST}' if is_small(value) else count(value)} {noun}s"


def decimal(value: float | None, places: int = 2) -> str:
    return DASH if value is None else f"{round(value, places) + 0.0:,.{places}f}".replace("-", "−")


def fine(value: float | None) -> str:
    """Three decimals, or more for a value that they would blur."""
    return decimal(value, _places(value, 3))


def amount(value: float | None) -> str:
    """Whole numbers from 10 up, and two significant digits below."""
    return decimal(value, _places(value, 0))


def percent(share: float | None) -> str:
    return DASH if share is None else f"{decimal(100 * share, _places(100 * share, 1))}%"


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else decimal(p, 3)


def bounds(estimate: Estimate, style: Callable[[float], str] = decimal) -> str:
    return f"{style(estimate['low'])} to {style(estimate['high'])}"


def with_interval(estimate: Estimate, style: Callable[[float], str] = decimal) -> str:
    return f"{style(estimate['value'])}, 95% interval {bounds(estimate, style)}"


def listed(words: Iterable[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def wrapped(text: str, letters: int, lines: int) -> str:
    """Broken into lines for a figure, which a Chinese character fills twice as fast. Only an extreme text is cut."""
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return textwrap.fill(text, round(letters / (1 + wide / max(len(text), 1))), max_lines=lines, placeholder="…")


def model_name(model: str, results: Results | None = None) -> str:
    """As it stands in a sentence. With `results`, a points score has the name that the study gave it."""
    given = results and results["models"][model]["details"].get("name")
    return given or _MODEL_NAMES.get(model, model.replace("_", " "))


def model_label(model: str, results: Results | None = None) -> str:
    """As it stands in a table or a legend."""
    return capital(model_name(model, results).removeprefix("the "))


def contenders(results: Results) -> list[str]:
    """The models that could be selected, which comparators never are."""
    return [name for name, model in results["models"].items() if not model.get("comparator")]


def selected_measures(results: Results) -> Results:
    return results["models"][results["selected"]]["test"]


def unflattered_measures(results: Results) -> Results:
    """Those of each fold's own choice, where folds chose, and otherwise those of the selected model."""
    return results["selection"]["test"] if results["selection"] else selected_measures(results)


def relied_on(results: Results) -> list[str]:
    """The names of the concepts that clearly matter to the selected model, down to a tenth of the strongest."""
    return relied_on_by(results, results["selected"])


def relied_on_by(results: Results, model: str) -> list[str]:
    found = ((results.get("importance") or {}).get(form) for form in ("permutation", "windows"))
    lines = [line for each in found if each for line in each["models"].get(model, ())]
    clear = {line["name"]: line["importance"]["value"] for line in lines if line["importance"]["low"] > 0}
    return [name for name, value in clear.items() if value >= max(clear.values()) / 10]


def row_noun(results: Results) -> str:
    """What one row of the cohort is."""
    return "patient" if results["cohort"]["rows"] == results["cohort"]["patients"] else repeat_noun(results)


def repeat_noun(results: Results) -> str:
    """What a row is where a patient can have several."""
    return "forecast" if results["kind"] == "forecast" else "episode"


def _places(value: float | None, least: int) -> int:
    """Enough decimals for two significant digits, so that a rare event never reads as zero."""
    return min(max(least, 1 - int(f"{value:.1e}".split("e")[1])), least + 3) if value else least
