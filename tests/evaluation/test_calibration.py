import numpy as np
import pytest
from scipy.special import expit

from adverso.evaluation.calibration import Calibration

RISKS = np.linspace(0.01, 0.99, 100)


def test_fit_recovers_the_true_line_under_weights():
    random = np.random.default_rng(0)
    logits = random.normal(size=60_000)
    labels = (random.random(60_000) < expit(-2 + 0.5 * logits)).astype(float)
    labels[(labels == 0) & (random.random(60_000) < 0.5)] = np.nan
    fitted = Calibration.fit(expit(logits), labels, np.where(labels == 1, 1, 2 * (labels == 0)))
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -2), abs=0.03)


@pytest.mark.parametrize(
    ("probabilities", "labels"),
    [
        pytest.param(RISKS, RISKS > 0.8, id="separated"),
        pytest.param(RISKS, RISKS < 0.2, id="reversed"),
        pytest.param(np.full(100, 0.3), RISKS > 0.8, id="constant"),
        pytest.param((RISKS > 0.7).astype(float), RISKS > 0.8, id="certain"),
        pytest.param(RISKS, np.zeros(100), id="no cases"),
    ],
)
def test_awkward_scores_keep_their_ranking_and_get_the_right_mean(probabilities, labels):
    fitted = Calibration.fit(probabilities, labels, np.ones(100))
    assert (np.diff(fitted.apply(RISKS[5:90])) > 0).all()
    assert fitted.apply(probabilities).mean() == pytest.approx(max(labels.mean(), 0.005), rel=1e-5)


def test_with_mean_moves_only_the_intercept():
    moved = Calibration(slope=0.7, intercept=1).with_mean(RISKS, 0.02)
    assert moved.slope == 0.7
    assert moved.apply(RISKS).dtype == np.float32
    assert moved.apply(RISKS).mean() == pytest.approx(0.02, rel=1e-5)
