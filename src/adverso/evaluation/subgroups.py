"""One model's performance within groups of patients, and the groups that it serves clearly worse than the others."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from adverso.evaluation import delong
from adverso.evaluation.estimates import Estimate, Z, holm, is_followed, patient_numbers, proportion, undefined
from adverso.evaluation.ranking import Ranking

FEWEST_CASES = 20  # with fewer, and as few expected, the tests' normal approximation fails
_AUROC_GAP = 0.05
_RISK_FACTOR = 1.25
_SIGNIFICANT = 0.05


def subgroups(
    factors: Mapping[str, Mapping[str, np.ndarray]],
    labels: np.ndarray,
    risks: np.ndarray,
    flagged: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
) -> list[dict[str, Any]]:
    """An entry for each group with followed rows. `factors` maps, say, "Sex" and then "Female" to a mask of rows.

    `faults` lists `separation`, `too_low` or `too_high` where the group differs from the rest by more than chance.
    """
    known, patients = is_followed(labels, weights), patient_numbers(groups, len(labels))
    arrays = (labels == 1, np.asarray(risks, np.float64), np.asarray(flagged, bool), weights, patients)
    entries = [
        {"factor": factor, "group": name, **_measures(*(array[rows & known] for array in arrays)), "faults": []}
        for factor, masks in factors.items()
        for name, rows in masks.items()
        if (rows & known).any()
    ]
    tests = []
    for entry in entries:
        others = [other for other in entries if other["factor"] == entry["factor"] and other is not entry]
        tests += [(entry, *test) for test in (_separation(entry, others), _level(entry, others)) if test]
    adjusted = holm([math.erfc(abs(z) / math.sqrt(2)) for _, _, z in tests])
    for (entry, fault, _), p in zip(tests, adjusted, strict=True):
        if fault and p is not None and p < _SIGNIFICANT:
            entry["faults"].append(fault)
    return entries


def _measures(
    cases: np.ndarray, risks: np.ndarray, flagged: np.ndarray, weights: np.ndarray, patients: np.ndarray
) -> dict[str, Any]:
    def share(hits: np.ndarray, among: np.ndarray, otherwise: str) -> Estimate:
        return proportion(hits[among], weights[among], patients[among]) if among.any() else undefined(otherwise)

    return {
        "rows": len(cases),
        "patients": len(np.unique(patients)),
        "cases": int(cases.sum()),
        "auroc": delong.auroc(cases, Ranking(risks), patients),
        "mean_predicted": float(np.average(risks, weights=weights)),
        "observed_risk": proportion(cases, weights, patients),
        "sensitivity": share(flagged, cases, "no cases"),
        "specificity": share(~flagged, ~cases, "only cases"),
    }


def _separation(entry: dict[str, Any], others: list[dict[str, Any]]) -> tuple[str | None, float] | None:
    """Against the other groups' own AUROCs: the overall one also counts what separates the groups, such as age."""
    others = [other for other in others if _has_enough(other)]
    if not others or not _has_enough(entry):
        return None
    shares = np.array([other["cases"] for other in others]) / sum(other["cases"] for other in others)
    gap = shares @ [other["auroc"]["value"] for other in others] - entry["auroc"]["value"]
    error = math.hypot(_error(entry["auroc"]), *(shares * [_error(other["auroc"]) for other in others]))
    return ("separation" if gap >= _AUROC_GAP else None, gap / error) if error else None


def _level(entry: dict[str, Any], others: list[dict[str, Any]]) -> tuple[str | None, float] | None:
    """Observed / expected must miss both 1 and that of the rest, so that a fault common to all blames no group."""
    expected = sum(other["rows"] * other["mean_predicted"] for other in others)
    own_expected = entry["rows"] * entry["mean_predicted"]
    if expected < FEWEST_CASES or not own_expected or max(entry["cases"], own_expected) < FEWEST_CASES:
        return None
    rest = sum(other["rows"] * other["observed_risk"]["value"] for other in others) / expected
    rest_error = math.hypot(*(other["rows"] * _error(other["observed_risk"]) for other in others)) / expected
    ratio, error = (
        part / entry["mean_predicted"] for part in (entry["observed_risk"]["value"], _error(entry["observed_risk"]))
    )
    too_low, too_high = ratio > _RISK_FACTOR * max(rest, 1), ratio * _RISK_FACTOR < min(rest, 1)
    return "too_low" if too_low else "too_high" if too_high else None, (ratio - rest) / math.hypot(error, rest_error)


def _has_enough(entry: dict[str, Any]) -> bool:
    return entry["auroc"]["value"] is not None and min(entry["cases"], entry["rows"] - entry["cases"]) >= FEWEST_CASES


def _error(estimate: Estimate) -> float:
    return max(estimate["high"] - estimate["value"], estimate["value"] - estimate["low"]) / Z
