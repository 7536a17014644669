"""Numbers and names as a reader sees them. Whatever is None shows as a dash."""

from collections.abc import Callable, Iterable
from typing import Any

from adverso.evaluation.estimates import Estimate

Results = dict[str, Any]

DASH = "–"
_MODEL_NAMES = {
    "logistic": "logistic regression",
    "boosting": "gradient boosting",
    "trajectory": "the trajectory transformer",
    "blend": "the blend",
}


def count(value: float | None) -> str:
    return DASH if value is None else f"{value:,.0f}"


def counted(value: int, noun: str) -> str:
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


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


def model_name(model: str) -> str:
    """As it stands in a sentence."""
    return _MODEL_NAMES.get(model, model.replace("_", " "))


def model_label(model: str) -> str:
    """As it stands in a table or a legend."""
    return capital(model_name(model).removeprefix("the "))


def row_noun(results: Results) -> str:
    """What one row of the cohort is."""
    return "patient" if results["cohort"]["rows"] == results["cohort"]["patients"] else "episode"


def _places(value: float | None, least: int) -> int:
    """Enough decimals for two significant digits, so that a rare event never reads as zero."""
    return min(max(least, 1 - int(f"{value:.1e}".split("e")[1])), least + 3) if value else least
