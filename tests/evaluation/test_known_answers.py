"""Values from R (pROC, glm) on the aSAH data, and from Newcombe (1998)."""

import numpy as np
import pytest
from scipy.special import expit

from adverso.evaluation.accuracy import net_benefit
from adverso.evaluation.estimates import Z, holm, wilson
from adverso.evaluation.summary import compare, evaluate
from adverso.evaluation.thresholds import youden


def six(value):
    return pytest.approx(value, abs=5e-7)


@pytest.fixture(scope="module")
def asah(shared_data):
    return np.genfromtxt(shared_data / "stats" / "asah.csv", delimiter=",", names=True)


@pytest.mark.parametrize(
    ("score", "auroc", "variance", "threshold", "true_positives", "true_negatives", "auprc"),
    [
        ("s100b", (0.731369, 0.630118, 0.832619), 0.00266868, 0.22, 26, 58, 0.685621),
        ("wfns", (0.823679, 0.748535, 0.898823), 0.00146991, 4, 26, 60, 0.680337),
        ("ndka", (0.611958, 0.501245, 0.722671), 0.00319081, 11.09, 29, 37, 0.486249),
    ],
)
def test_discrimination(asah, score, auroc, variance, threshold, true_positives, true_negatives, auprc):
    labels, scores = asah["poor_outcome"], asah[score]
    assert youden(labels, scores) == threshold
    result = evaluate(labels, scores / 500, scores >= threshold, np.ones(113), np.arange(113))
    assert tuple(result["auroc"].values()) == six(auroc)
    assert ((result["auroc"]["high"] - result["auroc"]["value"]) / Z) ** 2 == pytest.approx(variance, abs=5e-9)
    assert result["auprc"]["value"] == six(auprc)
    assert result["sensitivity"] == pytest.approx(wilson(true_positives, 41))
    assert result["specificity"] == pytest.approx(wilson(true_negatives, 72))
    alerts = true_positives + 72 - true_negatives
    assert result["precision"] == pytest.approx(wilson(true_positives, alerts))
    assert result["f1"]["value"] == pytest.approx(2 * true_positives / (41 + alerts))


def test_paired_tests(asah):
    pairs = compare(asah["poor_outcome"], {score: asah[score] for score in ("wfns", "ndka", "s100b")}, np.arange(113))
    assert [(pair["first"], pair["second"], pair["z"], pair["p"]) for pair in pairs] == [
        ("wfns", "ndka", six(2.797776), six(0.005146)),
        ("wfns", "s100b", six(2.208984), six(0.027176)),
        ("ndka", "s100b", six(-1.390770), six(0.164295)),
    ]


def test_calibration_and_net_benefit(asah):
    labels, risks = asah["poor_outcome"], expit(-3 + 0.8 * asah["wfns"])
    result = evaluate(labels, risks, risks >= 0.5)
    measures = ("calibration_slope", "calibration_intercept", "brier", "observed_expected")
    assert [result[measure]["value"] for measure in measures] == six([1.043892, 0.245845, 0.166077, 1.122722])
    at = np.array([0.2, 0.5])
    assert net_benefit(labels == 1, risks, np.ones(113), at) == six([0.205752, 0.123894])
    assert net_benefit(labels == 1, np.ones(113), np.ones(113), at) == six([0.203540, -0.274336])


@pytest.mark.parametrize(
    ("successes", "trials", "low", "high"),
    [(81, 263, 0.255289, 0.366210), (15, 148, 0.062386, 0.160487), (0, 20, 0, 0.161125), (1, 29, 0.006113, 0.171755)],
)
def test_wilson(successes, trials, low, high):
    assert wilson(successes, trials) == six({"value": successes / trials, "low": low, "high": high})


def test_holm_keeps_the_order_and_skips_tests_not_made():
    assert holm([0.04, None, 0.01, 0.03]) == [0.06, None, 0.03, 0.06]
