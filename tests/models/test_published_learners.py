"""Each learner gives what scikit-learn gives with the published settings."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from adverso.evaluation.calibration import logit
from adverso.models.catalog import MODELS
from adverso.models.contract import Examples
from adverso.models.selection import Selecting, load_model


def draw(rows, seed):
    random = np.random.default_rng(seed)
    values = (random.normal(size=(rows, 12)) * (random.random((rows, 12)) < 0.6)).astype(np.float32)
    return values, (values[:, 0] + values[:, 1] + random.normal(size=rows) > 0).astype(float)


def fitted(name, values, labels):
    train = Examples(sparse.csr_array(values), labels, np.ones(len(labels)))
    return MODELS[name].model_class()(seed=0).fit(train, train)


@pytest.mark.parametrize(
    ("name", "peer", "least"),
    [
        ("svm_rbf", make_pipeline(StandardScaler(), SVC(gamma="auto")), 0.9999),
        ("svm_poly", make_pipeline(StandardScaler(), SVC(kernel="poly", gamma="auto")), 0.9999),
        ("neighbours", make_pipeline(StandardScaler(), KNeighborsClassifier(5)), 0.9999),
        ("naive_bayes", BernoulliNB(), 0.9999),
        ("adaboost", AdaBoostClassifier(random_state=0), 0.9999),
        ("forest", RandomForestClassifier(500, random_state=0), 0.98),
    ],
)
def test_scores_rank_rows_as_the_peers_do(name, peer, least):
    train, (values, _) = draw(300, 0), draw(200, 1)
    peer.fit(*train)
    theirs = peer.decision_function(values) if "svm" in name else peer.predict_proba(values)[:, 1]
    assert spearmanr(fitted(name, *train).predict(sparse.csr_array(values)), theirs).statistic > least


def test_a_tree_knows_its_training_rows():
    values, labels = draw(300, 0)
    assert np.array_equal(fitted("tree", values, labels).predict(sparse.csr_array(values)) > 0.5, labels == 1)


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.reads == "counts" and entry.exact])
def test_with_selection_contributions_add_up_and_survive_saving(name, tmp_path):
    values, labels = draw(400, 0)
    train, rows = Examples(sparse.csr_array(values), labels, np.ones(400)), sparse.csr_array(draw(30, 1)[0])
    Selecting(MODELS[name].model_class()(seed=0), 2 / 12).fit(train, train).save(tmp_path)
    model = load_model(MODELS[name].model_class(), tmp_path)
    shares = model.contributions(rows)
    assert model.columns.tolist() == [0, 1]
    assert not shares[:, 2:-1].any()
    assert shares.sum(axis=1) == pytest.approx(logit(model.predict(rows)), abs=2e-3)
