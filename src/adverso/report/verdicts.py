"""The fixed rules by which the conclusion and the audit judge a model."""

from adverso.evaluation.estimates import Estimate
from adverso.report.wording import Results

SIGNIFICANT = 0.05
# Observed/expected and the calibration slope should be 1. These are the factors by which a miss starts to matter, and
# within which both whole intervals must lie for the risks to count as confirmed.
_MEAN_TOLERANCE = 1.1
_SLOPE_TOLERANCE = 1.25
_CONFIRMED_WITHIN = 1.5


def calibration_faults(measures: Results) -> list[str]:
    ratio, slope = measures["observed_expected"], measures["calibration_slope"]
    return [
        *_miss(ratio, _MEAN_TOLERANCE, below="too high on average", above="too low on average"),
        *_miss(slope, _SLOPE_TOLERANCE, below="spread too widely", above="spread too narrowly"),
    ]


def is_calibrated(measures: Results) -> bool:
    return _confirmed(measures["observed_expected"]) and _confirmed(measures["calibration_slope"])


def leads(results: Results) -> dict[str, tuple[float, float]]:
    """For each model that it was tested against, the selected one's lead in AUROC and the adjusted p."""
    return {
        pair[other]: (sign * pair["difference"]["value"], pair["p_adjusted"])
        for pair in results["comparisons"]
        for own, other, sign in (("first", "second", 1), ("second", "first", -1))
        if pair[own] == results["selected"] and pair["p_adjusted"] is not None
    }


def _miss(estimate: Estimate, tolerance: float, below: str, above: str) -> list[str]:
    if estimate["value"] is None or estimate["low"] <= 1 <= estimate["high"]:
        return []
    if estimate["value"] < 1 / tolerance:
        return [below]
    return [above] if estimate["value"] > tolerance else []


def _confirmed(estimate: Estimate) -> bool:
    if estimate["value"] is None:
        return False
    return estimate["low"] >= 1 / _CONFIRMED_WITHIN and estimate["high"] <= _CONFIRMED_WITHIN
