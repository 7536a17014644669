import json
import random

import numpy as np
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from records import ASTHMA, BLEED, DRUG, OTHER_DRUG, STUDY, TABLET, Export, code, day, learnable
from sklearn.metrics import roc_auc_score

import adverso
from adverso.errors import AdversoError

COUNTS = STUDY | {"models": ["logistic", "boosting"]}
HOLDOUT = STUDY | {"evaluation": "holdout", "trajectory": {"pretraining_epochs": 1, "fine_tuning_epochs": 1}}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return learnable(random.Random(0), 600).store(tmp_path_factory.mktemp("hospital"))


@pytest.fixture(scope="module")
def run(store):
    adverso.run(COUNTS, store.path, store.path.parent / "run")
    return store.path.parent / "run"


def score(run, data, folder, **options):
    result = adverso.score(run, data, folder / "scores.parquet", **options)
    skipped = {row["subject_id"]: row["reason"] for row in pq.read_table(result["skipped_file"]).to_pylist()}
    return {row["subject_id"]: row["probability"] for row in pq.read_table(result["out"]).to_pylist()}, skipped


def test_few_cases_are_cross_validated_and_the_metrics_follow_from_the_predictions(run):
    metrics = json.loads((run / "metrics.json").read_text(encoding="utf-8"))
    predictions = pq.read_table(run / "predictions.parquet")
    assert metrics["evaluation"]["method"] == "cross_validation"
    assert set(predictions["split"].to_pylist()) == {"test"}
    selected = predictions.filter(predictions["selected"])
    assert selected["subject_id"].to_pylist() == pq.read_table(run / "cohort.parquet")["subject_id"].to_pylist()
    followed = selected.filter(pc.is_valid(selected["label"])).to_pydict()
    test = metrics["models"][metrics["selected"]]["test"]
    assert test["auroc"]["value"] == pytest.approx(roc_auc_score(followed["label"], followed["probability"]))
    assert test["auroc"]["value"] > 0.7
    errors = np.subtract(followed["label"], followed["probability"])
    assert test["brier"]["value"] == pytest.approx(np.average(errors**2, weights=followed["weight"]))


def test_scoring_a_holdout_gives_the_tested_risks_which_no_test_label_has_shaped(store, tmp_path):
    adverso.run(HOLDOUT, store.path, tmp_path / "run")
    predictions = pq.read_table(tmp_path / "run/predictions.parquet")
    assert set(predictions["model"].to_pylist()) == {"logistic", "boosting", "trajectory", "blend", "age_and_sex"}
    risks, _ = score(tmp_path / "run", store.path, tmp_path)
    for row in predictions.filter(predictions["selected"]).to_pylist():
        assert risks[row["subject_id"]] == pytest.approx(row["probability"], abs=1e-5)

    changed = learnable(random.Random(0), 600)
    tested = set(store.subjects.filter(pc.field("split") == "test")["subject_id"].to_pylist())
    for row in changed.tables["drug_exposure"][::2]:
        if row["person_id"] in tested:
            changed.subject = row["person_id"]
            changed.condition(BLEED, (row["drug_exposure_start_datetime"] - day(0)).days + 5)
    adverso.run(HOLDOUT, changed.store(tmp_path / "changed").path, tmp_path / "again")
    again = pq.read_table(tmp_path / "again/predictions.parquet")
    assert again["label"] != predictions["label"]
    assert again["probability"].to_pylist() == pytest.approx(predictions["probability"].to_pylist(), abs=1e-6)


def test_a_given_encoder_is_never_tested_on_patients_that_it_saw(store, tmp_path):
    adverso.pretrain(store.path, tmp_path / "encoder", epochs=1)
    study = HOLDOUT | {"evaluation": None, "models": ["trajectory"], "encoder": tmp_path / "encoder"}
    # A later export of the same patients is another store.
    later = learnable(random.Random(0), 620).store(tmp_path / "later")
    adverso.run(study, later.path, tmp_path / "run")
    tested = set(pq.read_table(tmp_path / "run/predictions.parquet")["subject_id"].to_pylist())
    assert tested == set(range(1, 621)) - set(
        store.subjects.filter(pc.field("split") == "train")["subject_id"].to_pylist()
    )


def test_records_without_a_vocabulary_get_the_same_risks(store, run, tmp_path):
    bare = learnable(random.Random(0), 600).write(tmp_path / "bare", vocabulary=False)
    assert score(run, bare, tmp_path)[0] == pytest.approx(score(run, store.path, tmp_path)[0], abs=1e-6)


def test_records_in_unknown_codes_are_declined(run, tmp_path):
    export = Export().patient().drug(TABLET, 0)
    for concept in range(900, 910):
        export.condition(concept, -5)
    with pytest.raises(AdversoError, match="knows the codes of only 9%"):
        score(run, export.write(tmp_path / "omop"), tmp_path)


def test_a_missing_table_is_declined_and_another_unit_is_named(run, tmp_path):
    export = learnable(random.Random(0), 60)
    for row in export.tables["measurement"]:
        row["unit_source_value"] = "umol/L"
    [warning] = adverso.score(run, export.write(tmp_path / "units"), tmp_path / "scores.csv")["warnings"]
    assert "is in umol/L here, and the model knows mg/dL" in warning
    del export.tables["condition_occurrence"]
    with pytest.raises(AdversoError, match="there are no condition records"):
        score(run, export.write(tmp_path / "omop"), tmp_path)


@pytest.fixture
def ward(tmp_path):
    export = Export().patient("open").drug(TABLET, 0).condition(BLEED, 20).patient("closed").drug(TABLET, -21)
    export.patient("bled").drug(TABLET, 0).condition(BLEED, 5).patient("dead", died=3).drug(TABLET, 0)
    export.patient("later").condition(ASTHMA, -9).drug(TABLET, 10.5).patient("=1+1").drug(OTHER_DRUG, 0)
    return export.store(tmp_path).path


def test_at_keeps_those_whose_window_is_open_as_far_as_was_known(run, ward, tmp_path):
    risks, skipped = score(run, ward, tmp_path, at=day(10).date())
    assert list(risks) == ["open"]
    assert skipped == {
        "closed": "The risk window has closed",
        "bled": "Has had the outcome since the order",
        "dead": "Has died",
        "later": "No exposure to Painaway",
        "=1+1": "No exposure to Painaway",
    }


def test_an_assumed_order_gives_the_risk_of_the_real_one(run, ward, tmp_path):
    real, _ = score(run, ward, tmp_path)
    for drug in (code(TABLET), DRUG):
        risks, skipped = score(run, ward, tmp_path, at=str(day(10.5)), assume=drug)
        assert risks["later"] == real["later"] > risks["=1+1"]
        assert set(skipped.values()) == {"Already exposed to Painaway"}
    with pytest.raises(AdversoError, match="not in the study's exposure"):
        score(run, ward, tmp_path, assume=code(OTHER_DRUG))


def test_a_result_never_replaces_an_input(run, ward):
    with pytest.raises(AdversoError, match="among the command's input"):
        adverso.score(run, ward, run / "cohort.parquet")


def test_an_id_stays_text_in_a_spreadsheet_and_nobody_to_score_keeps_the_columns(run, ward, tmp_path):
    result = adverso.score(run, ward, tmp_path / "scores.csv", at="1999-01-01")
    columns = ["task", "model", "selected", "subject_id", "prediction_time", "predicted", "probability"]
    assert pyarrow.csv.read_csv(result["out"]).to_pydict() == {column: [] for column in columns}
    assert "'=1+1" in pyarrow.csv.read_csv(result["skipped_file"])["subject_id"].to_pylist()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exposure": {"ids": [999]}}, "in 'exposure', nobody in the store has OMOP/999"),
        ({"min_age": 120}, "empty after the step 'Younger than 120'"),
        ({"route": ["oral", "intravenus"]}, "Did you mean 'intravenous'"),
        ({"risk_days": [1, 1]}, "too few cases to learn from"),
    ],
)
def test_a_study_that_cannot_be_learned_is_refused_and_leaves_nothing(store, tmp_path, keys, message):
    with pytest.raises(AdversoError, match=message):
        adverso.run(COUNTS | keys, store.path, tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_gibleed_accounts_for_every_bleed_and_is_learned(shared_data, tmp_path):
    study = STUDY | {"exposure": {"ids": [1118084, 1124300]}, "outcome": {"ids": [192671]}, "risk_days": [1, 90]}
    metrics = adverso.run(study | {"models": ["logistic"]}, shared_data / "omop-gibleed", tmp_path / "run")
    assert metrics["cohort"]["cases"] + sum(line["cases_removed"] for line in metrics["cohort"]["attrition"]) == 479
    assert metrics["models"]["logistic"]["test"]["auroc"]["value"] > 0.64
