import numpy as np
import pytest

from adverso.cohorts.censoring import censoring_weights


def test_those_who_stay_take_over_the_weight_of_those_lost_before_them():
    days, lost = np.array([2, 2, 5, 7, 9]), np.array([False, True, False, True, False])
    assert censoring_weights(days, lost, np.zeros(5)) == pytest.approx([1, 0, 4 / 3, 0, 8 / 3])


def test_weights_within_strata_recover_the_risk_when_the_sick_leave_sooner():
    random = np.random.default_rng(0)
    sick = random.random(100_000) < 0.5
    onset = np.where(random.random(len(sick)) < np.where(sick, 0.4, 0.05), random.integers(1, 31, len(sick)), 99)
    leaves = np.where(random.random(len(sick)) < np.where(sick, 0.7, 0.1), random.integers(0, 30, len(sick)), 99)
    needed = np.minimum(onset, 30)
    lost, cases = leaves < needed, onset <= 30
    weights = censoring_weights(np.minimum(needed, leaves), lost, sick)
    assert np.average(cases, weights=weights) == pytest.approx(cases.mean(), rel=0.015)
    pooled = censoring_weights(np.minimum(needed, leaves), lost, np.zeros(len(sick)))
    assert np.average(cases, weights=pooled) < 0.9 * cases.mean()
