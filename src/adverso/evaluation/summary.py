"""Every measure of one model on one set of rows, and the paired comparison of several models."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from adverso.evaluation import curves, delong
from adverso.evaluation.accuracy import auprc
from adverso.evaluation.bootstrap import Bootstrap
from adverso.evaluation.calibration import calibration_intercept, calibration_slope, logit
from adverso.evaluation.estimates import (
    Estimate,
    alert_weights,
    followed,
    holm,
    is_followed,
    patient_numbers,
    proportion,
    undefined,
)
from adverso.evaluation.ranking import Ranking

MEASURES = (
    "auroc",
    "auprc",
    "brier",
    "calibration_slope",
    "calibration_intercept",
    "observed_expected",
    "mean_predicted",
    "observed_risk",
    "sensitivity",
    "specificity",
    "precision",
    "f1",
    "alerts_per_1000",
)


def evaluate(
    labels: np.ndarray,
    probabilities: np.ndarray,
    flagged: np.ndarray,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Each of `MEASURES` as {value, low, high} or {value: None, reason}, with `rows`, `cases`, `lost` and `curves`.

    A label is NaN where the patient was lost to follow-up; such a row counts only in `rows`, `lost` and the alert
    rate. `weights` are inverse probabilities of staying in follow-up, and `groups` are patient ids.
    """
    flagged = np.asarray(flagged, bool)
    everyone = patient_numbers(groups, len(flagged))
    known, alerting = is_followed(labels, weights), alert_weights(labels, weights)
    cases, probabilities, weights = followed(labels, probabilities, weights)
    patients = everyone[known]
    reason = delong.why_undefined(cases, patients)
    result: dict[str, Any] = {"rows": len(known), "cases": int(cases.sum()), "lost": int((~known).sum())}
    result |= {measure: undefined(reason or "") for measure in MEASURES}
    result["curves"] = dict.fromkeys(("roc", "precision_recall", "calibration", "net_benefit"))
    if len(known):
        rate = proportion(flagged, alerting, everyone)
        result["alerts_per_1000"] = {key: 1000 * share for key, share in rate.items()}
    if not len(cases):
        return result

    bootstrap = Bootstrap(patients, seed)
    result |= _overall(cases, probabilities, weights, patients, bootstrap)
    result |= _at_threshold(cases, flagged[known], weights, patients, bootstrap)
    if reason:
        return result

    ranking, logits = Ranking(probabilities), logit(probabilities)
    result["auroc"] = delong.auroc(cases, ranking, patients)
    result["auprc"] = auprc(cases, ranking, weights, bootstrap)
    result["calibration_slope"] = calibration_slope(cases, logits, weights, patients)
    result["calibration_intercept"] = calibration_intercept(cases, logits, weights, patients)
    result["observed_expected"] = (
        bootstrap.ratio(weights * cases, weights * probabilities)
        if probabilities.any()
        else undefined("every predicted risk is zero")
    )
    if len(cases) >= curves.LEAST_ROWS_A_BIN:
        result["curves"] = {
            "roc": curves.roc(cases, ranking),
            "precision_recall": curves.precision_recall(cases, ranking, weights),
            "calibration": curves.calibration_bins(cases, probabilities, ranking, weights, patients),
            "net_benefit": curves.decision_curve(cases, probabilities, weights),
        }
    return result


def compare(
    labels: np.ndarray, probabilities: Mapping[str, np.ndarray], groups: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """DeLong's paired test for each pair of models.

    `difference` is the first's AUROC minus the second's, and `p_adjusted` allows for the number of pairs (Holm).
    """
    known = is_followed(labels)
    cases, patients = np.asarray(labels)[known] == 1, patient_numbers(groups, len(known))[known]
    pairs = list(combinations(probabilities, 2))
    if reason := delong.why_undefined(cases, patients):
        untested = {"difference": undefined(reason), "z": None, "p": None, "p_adjusted": None}
        return [{"first": a, "second": b, **untested} for a, b in pairs]
    placed = {
        name: delong.placements(cases, Ranking(followed(labels, scores, None)[1]))
        for name, scores in probabilities.items()
    }
    tests = [{"first": a, "second": b, **delong.paired_test(placed[a], placed[b], cases, patients)} for a, b in pairs]
    return _adjusted(tests)


def compare_samples(
    samples: Mapping[str, tuple[np.ndarray, np.ndarray, np.ndarray]], pairs: Sequence[tuple[str, str]]
) -> list[dict[str, Any]]:
    """Like `compare`, for samples of (labels, probabilities, patient ids) whose rows or labels may differ.

    They are paired through the patients that they share. On the same rows and labels this is DeLong's test.
    """
    everyone = np.unique(np.concatenate([ids for *_, ids in samples.values()]))
    aurocs, pulls, reasons = {}, {}, dict[str, str | None]()
    for name, (labels, probabilities, ids) in samples.items():
        cases, scores, _ = followed(labels, probabilities, None)
        patients = np.searchsorted(everyone, ids[is_followed(labels)])
        if not (reasons.setdefault(name, delong.why_undefined(cases, patients))):
            placed = delong.placements(cases, Ranking(scores))
            aurocs[name], pulls[name] = placed[cases].mean(), delong.influence(placed, cases, patients, len(everyone))

    def test(a: str, b: str) -> dict[str, Any]:
        if reason := reasons[a] or reasons[b]:
            return {"difference": undefined(reason), "z": None, "p": None}
        return delong.z_test(aurocs[a] - aurocs[b], float(np.square(pulls[a] - pulls[b]).sum()))

    return _adjusted([{"first": a, "second": b, **test(a, b)} for a, b in pairs])


def _adjusted(tests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [test | {"p_adjusted": p} for test, p in zip(tests, holm([test["p"] for test in tests]), strict=True)]


def _overall(
    cases: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, patients: np.ndarray, bootstrap: Bootstrap
) -> dict[str, Estimate]:
    return {
        "brier": bootstrap.ratio(weights * (probabilities - cases) ** 2, weights),
        "mean_predicted": bootstrap.ratio(weights * probabilities, weights),
        "observed_risk": proportion(cases, weights, patients),
    }


def _at_threshold(
    cases: np.ndarray, flagged: np.ndarray, weights: np.ndarray, patients: np.ndarray, bootstrap: Bootstrap
) -> dict[str, Estimate]:
    def share(hits: np.ndarray, among: np.ndarray, otherwise: str) -> Estimate:
        return proportion(hits[among], weights[among], patients[among]) if among.any() else undefined(otherwise)

    no_cases = "nobody had the outcome"
    return {
        "sensitivity": share(flagged, cases, no_cases),
        "specificity": share(~flagged, ~cases, "everyone had the outcome"),
        "precision": share(cases, flagged, "nobody with a known outcome was flagged"),
        "f1": bootstrap.ratio(2 * weights * (cases & flagged), weights * cases + weights * flagged)
        if cases.any()
        else undefined(no_cases),
    }
