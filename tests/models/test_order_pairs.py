import numpy as np
from order_data import DOMAIN_SIZES, FIRST, ordered_examples
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score

from adverso.models.trajectory.model import TrajectoryModel
from adverso.models.trajectory.order_pairs import _g_statistic, find_pairs, which_came_last
from adverso.models.trajectory.pretraining import new_network
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.sequences import PAD

NOISY = ordered_examples(300, noise=40)


def test_the_planted_pair_comes_first():
    assert set(find_pairs(NOISY.inputs, NOISY.labels)[0]) == {FIRST, FIRST + 1}


def test_unrelated_labels_one_label_and_no_events_find_no_pair():
    for seed in range(10):
        assert np.all(find_pairs(NOISY.inputs, np.random.default_rng(seed).permutation(NOISY.labels)) == PAD)
    assert np.all(find_pairs(NOISY.inputs, np.zeros(300)) == PAD)
    assert np.all(find_pairs(NOISY.inputs.newest(3), NOISY.labels) == PAD)


def test_which_came_last_matches_brute_force():
    pairs = np.array([[FIRST + 9, FIRST + 3], [FIRST, FIRST + 15], [PAD, PAD]])
    for row, signs in enumerate(which_came_last(NOISY.inputs, pairs)):
        last = {token: place for place, token in enumerate(NOISY.inputs[[row]].tokens)}
        assert signs.tolist() == [np.sign(last[b] - last[a]) if {a, b} <= set(last) else 0 for a, b in pairs]


def test_the_statistic_matches_scipy():
    table = np.array([[30.0, 0.0], [12.0, 25.0]])
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    np.testing.assert_allclose(_g_statistic(table), expected)


def test_the_default_model_leaves_the_plateau_at_once_and_saves_its_pairs(tmp_path):
    settings, test = TrajectorySettings(fine_tuning_epochs=1), ordered_examples(100, seed=1, noise=40)
    TrajectoryModel(new_network(DOMAIN_SIZES, 0, settings, 0), settings).fit(NOISY, NOISY).save(tmp_path)
    assert roc_auc_score(test.labels, TrajectoryModel.load(tmp_path).predict(test.inputs)) > 0.95
