"""What only a large cohort meets (shelves, batches, passes and thinning), brought down to a small one."""

import random

import numpy as np
import pyarrow.parquet as pq
import pytest
from records import CREATININE, OTHER_DRUG, STUDY, ULCER_BLEED, code, learnable
from scipy import sparse
from scipy.special import expit

import adverso
from adverso import scratch
from adverso.features import column_survey, tallies
from adverso.features.column_survey import ColumnSurvey
from adverso.features.settings import FeatureSettings
from adverso.features.windows import readings
from adverso.models import large_lasso, logistic
from adverso.models.contract import Examples
from adverso.runs import audit, thinning
from adverso.runs.thinning import thinned
from adverso.store import writer
from adverso.store.history import whole_histories

STUDIES = {
    "predict": STUDY | {"models": ["logistic", "boosting"], "evaluation": "holdout"},
    "forecast": {
        "kind": "forecast",
        "score": {"ids": [CREATININE]},
        "above": 1,
        "models": ["logistic"],
        "evaluation": "holdout",
    },
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """In several shards, with some results for each patient, and a drug that gives the outcome away."""
    export, chance = learnable(random.Random(0), 700), random.Random(1)
    for row in list(export.tables["condition_occurrence"]):
        if row["condition_concept_id"] == ULCER_BLEED and chance.random() < 0.6:
            export.subject = row["person_id"]
            export.drug(OTHER_DRUG, -1)
    for row in list(export.tables["person"]):
        export.subject = row["person_id"]
        for day in (-400, -300, -200):
            export.lab(CREATININE, day, round(chance.gauss(1, 0.3), 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "EVENTS_A_SHARD", 1500)
        store = export.store(tmp_path_factory.mktemp("large"))
    assert store.manifest["shards"] > 2
    return store


@pytest.mark.parametrize("kind", STUDIES)
def test_a_run_from_the_shelf_is_the_run_from_memory(kind, store, tmp_path, monkeypatch):
    def outcome(name):
        metrics = adverso.run(STUDIES[kind], store.path, tmp_path / name)
        adverso.score(tmp_path / name, store.path, tmp_path / f"{name}.parquet")
        files = tmp_path / name / "predictions.parquet", tmp_path / f"{name}.parquet"
        return metrics, np.concatenate([pq.read_table(file)["probability"].to_numpy() for file in files])

    whole, risks = outcome("whole")
    monkeypatch.setattr(scratch, "BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(tallies, "CELLS_A_BATCH", 700)
    monkeypatch.setattr(tallies, "ROWS_A_QUERY", 200)
    monkeypatch.setattr(readings, "EVENTS_A_BATCH", 4000)
    monkeypatch.setattr(readings, "_EVENTS_LIKE_A_ROW", 1)
    monkeypatch.setattr(column_survey, "_VALUES_FOR_A_SCALE", 10**6)
    monkeypatch.setattr(audit, "CELLS_SCREENED", 1500)
    shelved, shelved_risks = outcome("shelved")
    assert shelved_risks == pytest.approx(risks, abs=1e-5)
    assert shelved["audit"]["give_aways"] == whole["audit"]["give_aways"]
    assert shelved["audit"]["shared"] == whole["audit"]["shared"]
    assert shelved["cohort"] == whole["cohort"]
    if kind == "predict":
        assert [each["code"] for each in shelved["audit"]["give_aways"]] == [code(OTHER_DRUG)]


def test_a_model_of_thinned_rows_says_so_and_is_tested_on_all(store, tmp_path, monkeypatch):
    whole = adverso.run(STUDIES["predict"], store.path, tmp_path / "whole")
    monkeypatch.setattr(thinning, "MOST_CELLS", 3000)
    monkeypatch.setattr(thinning, "CELLS_ALWAYS_KEPT", 3000)
    thin = adverso.run(STUDIES["predict"], store.path, tmp_path / "thin")
    assert "weighted_sample" not in whole["models"]["logistic"]["details"]
    assert thin["models"]["logistic"]["details"]["weighted_sample"] in (tmp_path / "thin/report.html").read_text(
        "utf-8"
    )
    assert thin["evaluation"] == whole["evaluation"]
    aurocs = [each["models"]["logistic"]["test"]["auroc"]["value"] for each in (thin, whole)]
    assert aurocs[0] == pytest.approx(aurocs[1], abs=0.05)


@pytest.mark.parametrize(("cases", "kept_cases"), [(50, 50), (600, 100), (980, 180)])
def test_thinning_keeps_cases_first_and_the_totals_of_both_sides(cases, kept_cases):
    is_case = np.arange(1000) < cases
    rows, factors = thinned(np.arange(1000), np.full(1000, 3), is_case, 600, np.random.default_rng(0))
    assert (len(rows), is_case[rows].sum()) == (200, kept_cases)
    assert np.bincount(is_case[rows], factors) == pytest.approx([1000 - cases, cases])


def test_a_survey_in_batches_is_that_of_the_whole_columns():
    random = np.random.default_rng(0)
    values = (random.normal(size=(90, 5)) * (random.random((90, 5)) < 0.6)).astype(np.float32)
    values[:, 3], patients, survey = values[:, 1], np.arange(90) // 3, ColumnSurvey(5, scaled=True)
    for rows in np.split(np.arange(90), [30, 33]):
        keys = random.integers(2**64, size=len(rows), dtype=np.uint64)
        survey.add(sparse.csr_array(values[rows]), patients[rows], keys)
    assert survey.patients.tolist() == [len(set(patients[column != 0])) for column in values.T]
    assert len(set(survey.digests)) == 4 and survey.digests[1] == survey.digests[3]
    for place, *scale in zip([0, 2], *survey.scales(np.array([0, 2])), strict=True):
        own = values[values[:, place] != 0, place].astype(float)
        typical = np.clip(own, *np.quantile(own, [0.05, 0.95]))
        assert scale == pytest.approx([np.median(own), typical.mean(), typical.std()])


def test_a_column_that_varies_only_in_a_later_batch_has_a_spread():
    survey = ColumnSurvey(1, scaled=True)
    for values in (np.ones((600, 1)), np.full((1, 1), 5)):
        rows = np.arange(len(values))
        survey.add(sparse.csr_array(values, dtype=np.float32), rows, rows.astype(np.uint64))
    assert survey.scales(np.array([0]))[2] > 0


def test_one_patients_many_rows_do_not_make_a_scale():
    survey = ColumnSurvey(1, scaled=True)
    for values, patients in ((np.full(600, 77), np.zeros(600)), (np.arange(1, 1400) / 100, np.arange(1, 1400))):
        survey.add(sparse.csr_array(values[:, None], dtype=np.float32), patients, np.ones(len(values), np.uint64))
    assert survey.scales(np.array([0]))[0] == pytest.approx([10])


def test_passes_cut_each_shard_even_when_they_are_as_many_as_the_shards(store, monkeypatch):
    rows, shards = whole_histories(store.subjects), store.manifest["shards"]
    most = len(rows) // shards**2 + 1
    monkeypatch.setattr(tallies, "ROWS_A_QUERY", most)
    monkeypatch.setattr(tallies, "CELLS_A_BATCH", 0)
    codes = tallies.Tallies.of(store, rows, FeatureSettings()).codes
    assert max(map(len, codes.shelved.by_part(codes.rows))) <= most


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_a_large_matrix_gives_the_logistic_model_of_a_small_one(penalty, monkeypatch):
    random = np.random.default_rng(0)
    inputs = sparse.csr_array(random.random((3000, 300)) < 0.1, dtype=np.float32)
    labels = (random.random(3000) < expit(inputs @ (random.normal(size=300) * (np.arange(300) < 40)) - 1)).astype(float)
    examples = Examples(inputs, labels, random.uniform(0.5, 2, 3000))

    def risks():
        return logistic.LogisticModel(settings={"penalty": penalty, "C": 0.2}).fit(examples, examples).predict(inputs)

    whole = risks()
    monkeypatch.setattr(logistic, "_CELLS_COPIED", 0)
    monkeypatch.setattr(large_lasso, "_COLUMNS_ADDED", 5)
    assert risks() == pytest.approx(whole, abs=0.01)


def test_a_large_lasso_meets_the_conditions_of_its_optimum_at_every_penalty():
    random = np.random.default_rng(1)
    values = random.normal(size=(1500, 60)) * (random.random((1500, 60)) < 0.3)
    values[:, 1], values[:, 2], values[:, 3] = values[:, 0], 1, 0  # a twin, a constant and an empty column
    values[:, 4] = values[:, 5] + 0.5 * values[:, 6]
    labels = (random.random(1500) < expit(values[:, 0] - 2 * values[:, 5] + values[:, 4] - 2)).astype(float)
    examples = Examples(sparse.csr_array(values, dtype=np.float32), labels, random.uniform(0.5, 2, 1500))
    strengths = [1e-4, 0.02, 0.1, 1]
    for strength, (found, intercept) in zip(strengths, large_lasso.lasso_path(examples, strengths), strict=True):
        residuals = examples.weights * (labels - expit(values @ found + intercept))
        pulls = strength * (values.T @ residuals)
        assert pulls[found != 0] == pytest.approx(np.sign(found[found != 0]), abs=0.1)
        assert np.abs(pulls[found == 0]).max() < 1.05 and abs(residuals.mean()) < 1e-3
    assert found.any()
