import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics

from adverso.evaluation.accuracy import log_loss
from adverso.evaluation.estimates import proportion
from adverso.evaluation.summary import MEASURES, compare, evaluate


def cohort(rows, seed=0):
    random = np.random.default_rng(seed)
    risks = expit(random.normal(-1.5, 1, rows))
    return (random.random(rows) < risks).astype(float), risks


def width(estimate):
    return estimate["high"] - estimate["low"]


def test_weighted_measures_match_scikit_learn():
    labels, risks = cohort(800)
    risks = risks.round(2).clip(0.01)
    weights, flagged = np.random.default_rng(1).uniform(1, 5, 800), risks >= 0.3
    expected = {
        "auroc": metrics.roc_auc_score(labels, risks),
        "auprc": metrics.average_precision_score(labels, risks, sample_weight=weights),
        "brier": metrics.brier_score_loss(labels, risks, sample_weight=weights),
        "sensitivity": metrics.recall_score(labels, flagged, sample_weight=weights),
        "specificity": metrics.recall_score(1 - labels, ~flagged, sample_weight=weights),
        "precision": metrics.precision_score(labels, flagged, sample_weight=weights),
        "f1": metrics.f1_score(labels, flagged, sample_weight=weights),
    }
    result = evaluate(labels, risks, flagged, weights)
    assert {measure: result[measure]["value"] for measure in expected} == pytest.approx(expected)
    assert log_loss(labels, risks, weights) == pytest.approx(metrics.log_loss(labels, risks, sample_weight=weights))


def test_repeating_each_patient_narrows_no_interval():
    labels, risks = cohort(500)
    once = evaluate(labels, risks, risks > 0.3)
    rows = np.tile(np.arange(500), 4)
    repeated = evaluate(labels[rows], risks[rows], risks[rows] > 0.3, groups=rows * 7 - 90)
    for measure in MEASURES:
        assert repeated[measure] == pytest.approx(once[measure], abs=1e-4), measure


def test_clustered_auroc_variance_is_that_of_a_jackknife_of_patients():
    random = np.random.default_rng(2)
    patients = random.integers(150, size=600)
    labels = random.random(600) < 0.3
    risks = expit(labels + random.normal(0, 2, 150)[patients] * np.where(labels, 1, -1) + random.normal(size=600))
    left_out = [metrics.roc_auc_score(labels[patients != one], risks[patients != one]) for one in np.unique(patients)]
    error = np.sqrt((len(left_out) - 1) * np.var(left_out))
    auroc = evaluate(labels, risks, risks > 0.5, groups=patients)["auroc"]
    assert width(auroc) == pytest.approx(2 * 1.96 * error, rel=0.03)


def test_blocks_and_merged_levels_give_the_interval_of_a_plain_bootstrap():
    labels, risks = cohort(5000)
    draws = np.random.default_rng(3).integers(5000, size=(400, 5000))
    plain = np.quantile([metrics.average_precision_score(labels[rows], risks[rows]) for rows in draws], [0.025, 0.975])
    auprc = evaluate(labels, risks, risks > 0.3)["auprc"]
    assert (auprc["low"], auprc["high"]) == pytest.approx(plain, abs=0.006)


def test_weights_undo_loss_to_follow_up_and_the_lost_still_raise_alerts():
    labels, risks = cohort(40_000)
    flagged, staying = risks > 0.3, np.where(labels == 1, 1, 1 - risks)
    lost = np.random.default_rng(4).random(40_000) > staying
    truth = evaluate(labels, risks, flagged)
    result = evaluate(np.where(lost, np.nan, labels), risks, flagged, np.where(lost, 0, 1 / staying))
    assert (result["rows"], result["lost"]) == (40_000, lost.sum())
    assert result["alerts_per_1000"] == truth["alerts_per_1000"]
    for measure in set(MEASURES) - {"auroc"}:
        assert result[measure]["low"] <= truth[measure]["value"] <= result[measure]["high"], measure


def test_a_share_keeps_its_coverage_when_the_hits_carry_the_weight():
    hits, chances = np.random.default_rng(5).random((2, 1000, 1000))
    hits = hits < 0.2
    staying = np.where(hits, 0.25, 1)
    found = [
        proportion(hit[kept], 1 / stay[kept], np.arange(kept.sum()))
        for hit, stay, kept in zip(hits, staying, chances < staying, strict=True)
    ]
    assert np.mean([share["low"] <= 0.2 <= share["high"] for share in found]) == pytest.approx(0.95, abs=0.02)


@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 0, 1, np.nan]), st.sampled_from([0, 1e-9, 0.2, 0.21, 0.9, 1]), st.integers(0, 30)
        ),
        max_size=60,
    )
)
def test_any_small_cohort_gives_an_interval_or_a_reason(rows):
    labels, risks, patients = np.array(rows, float).reshape(-1, 3).T
    result = evaluate(labels, risks, risks > 0.5, np.where(np.isnan(labels), 0, 1 + risks), patients)
    json.dumps([result, compare(labels, {"a": risks, "b": 1 - risks}, patients)], allow_nan=False)
    for measure in MEASURES:
        found = result[measure]
        assert found["reason"] if found["value"] is None else found["low"] <= found["value"] <= found["high"]


def test_a_site_without_outcomes_has_counts_and_no_auroc():
    result = evaluate(np.zeros(50), np.full(50, 0.1), np.zeros(50, bool))
    assert (result["rows"], result["cases"], result["specificity"]["value"]) == (50, 0, 1)
    assert result["auroc"] == {"value": None, "reason": "nobody had the outcome"}
    assert result["precision"]["value"] is None


def test_the_same_ranking_does_not_differ():
    labels, risks = cohort(200)
    (pair,) = compare(labels, {"a": risks, "b": risks / 2})
    assert (pair["difference"]["value"], pair["z"], pair["p"]) == (0, 0, 1)


@pytest.mark.parametrize("rows", [45, 3000])
def test_curves_describe_groups_of_rows(rows):
    labels, risks = cohort(rows)
    curves = evaluate(labels, risks, risks > 0.3)["curves"]
    caught = np.multiply(curves["roc"]["sensitivity"], labels.sum()).round()
    flagged = (caught + np.multiply(curves["roc"]["false_positive_rate"], rows - labels.sum())).round().astype(int)
    assert np.diff(flagged).min() >= 10
    assert list(caught[1:]) == list(np.cumsum(labels[np.argsort(-risks)])[flagged[1:] - 1])
    sizes = [each["rows"] for each in curves["calibration"]]
    assert min(sizes) >= 20
    assert sum(sizes) == rows
    assert curves["calibration"][0]["predicted"] == pytest.approx(np.sort(risks)[: sizes[0]].mean())
    assert curves["net_benefit"]["model"][0] == curves["net_benefit"]["flag_all"][0]


def test_equally_good_models_differ_one_time_in_twenty_even_with_repeated_patients():
    random, rejected = np.random.default_rng(6), []
    patients = np.repeat(np.arange(200), 3)
    for _ in range(1000):
        labels = (random.random(200) < 0.3)[patients] ^ (random.random(600) < 0.1)
        scores = {name: labels + random.normal(size=200)[patients] for name in "ab"}
        rejected.append(compare(labels, scores, patients)[0]["p"] < 0.05)
    assert np.mean(rejected) == pytest.approx(0.05, abs=0.02)
