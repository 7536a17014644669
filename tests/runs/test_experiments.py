import json
import logging
import random

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import yaml
from records import ASTHMA, BIOPSY, CREATININE, STUDY, code, learnable

import adverso
from adverso.errors import AdversoError
from adverso.evaluation.summary import compare
from adverso.runs.encoder import Encoder
from adverso.runs.study_file import load_study_file
from adverso.runs.templates import TEMPLATES
from adverso.runs.variations import load_variations

BASE = STUDY | {"models": ["logistic"], "evaluation": "holdout", "importance": False}
QUICK = {"models": ["trajectory"], "trajectory": {"pretraining_epochs": 1, "fine_tuning_epochs": 1}}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return learnable(random.Random(0), 800).store(tmp_path_factory.mktemp("hospital")).path


def predicted(folder):
    return pq.read_table(folder / "predictions.parquet").filter(pc.field("selected") & (pc.field("split") == "test"))


def test_a_variation_is_the_study_run_alone_and_the_test_between_them_is_delongs(store, tmp_path):
    hidden = {"features": {"exclude": {"ids": [ASTHMA]}}}
    result = adverso.run(BASE | {"variations": [{}, {"name": "no asthma", **hidden}]}, store, tmp_path / "both")
    adverso.run(BASE | hidden, store, tmp_path / "alone")
    first, second = predicted(tmp_path / "both"), predicted(tmp_path / "both/variations/2")
    assert second == predicted(tmp_path / "alone")
    risks = {"a": first["probability"].to_numpy(), "b": second["probability"].to_numpy()}
    [expected], [found] = compare(first["label"].to_numpy(), risks), result["variations"]["comparisons"]
    assert found["z"] == pytest.approx(expected["z"])
    assert found["p"] < 0.05
    saved = load_variations(tmp_path / "both/study.yaml")
    assert [bool(each.study.features.exclude) for each in saved] == [False, True]


def test_shared_steps_are_done_once_and_a_stopped_experiment_resumes(store, tmp_path, caplog):
    class Stop(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("Variation 3"):
                raise KeyboardInterrupt

    study = BASE | QUICK | {"variations": {"risk_days": [[1, 30], [1, 20]], "threshold": [0.2, 0.3]}}
    caplog.set_level(logging.INFO, "adverso")
    logging.getLogger("adverso").addHandler(stop := Stop())
    with pytest.raises(KeyboardInterrupt):
        adverso.run(study, store, tmp_path / "run")
    logging.getLogger("adverso").removeHandler(stop)
    assert len(adverso.run(study, store, tmp_path / "run")["variations"]["arms"]) == 4
    assert [caplog.messages.count(f"Holdout: {step}") for step in ("pretraining", "fitting trajectory")] == [1, 2]


def test_the_published_design_leaks_says_so_and_scores_nobody(store, tmp_path):
    result = adverso.run(BASE | {"design": "published"}, store, tmp_path / "run")
    assert result["models"]["logistic"]["test"]["auroc"]["value"] > 0.99
    assert "leaks the label" in result["conclusion"][0]
    for refused in (
        lambda: adverso.score(tmp_path / "run", store, tmp_path / "scores.csv"),
        lambda: adverso.explain(tmp_path / "run", store, 2, out=tmp_path / "page.html"),
        lambda: adverso.export(tmp_path / "run", tmp_path / "model"),
    ):
        with pytest.raises(AdversoError, match="can't score patients"):
            refused()


def test_the_three_transfer_types_are_compared_on_patients_that_none_saw(store, tmp_path):
    export = learnable(random.Random(1), 500, ids=lambda number: 10_000 + number)
    for row in export.tables["procedure_occurrence"]:
        row["procedure_concept_id"] = 777
    second = export.store(tmp_path).path
    adverso.pretrain(store, tmp_path / "type-1", epochs=1)
    assert adverso.pretrain(second, tmp_path / "type-2", from_=tmp_path / "type-1", epochs=1)["new_tokens"] == 1
    adverso.pretrain(second, tmp_path / "type-3", epochs=1)
    first, grown = (Encoder.load(tmp_path / name) for name in ("type-1", "type-2"))
    assert set(grown.tokenizer.vocabulary) == {*first.tokenizer.vocabulary, "OMOP/777"}
    assert code(BIOPSY) in grown.tokenizer.vocabulary
    assert set(first.seen) < set(grown.seen)
    with pytest.raises(AdversoError, match="Leave out --objective"):
        adverso.pretrain(second, tmp_path / "other", from_=tmp_path / "type-1", objective="masked")

    study = BASE | QUICK | {"variations": yaml.safe_load(adverso.new("transfer"))["variations"]}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    result = adverso.run(tmp_path / "study.yaml", second, tmp_path / "run")
    assert len(result["variations"]["comparisons"]) == 3
    folders = [tmp_path / "run" / arm["folder"] for arm in result["variations"]["arms"]]
    assert len({tuple(predicted(folder)["subject_id"].to_pylist()) for folder in folders}) == 1
    assert (tmp_path / "run/figures/pretraining_loss.svg").exists()
    assert [each.study.encoder.name for each in load_variations(tmp_path / "run/study.yaml")] == [
        "type-2",
        "type-1",
        "type-3",
    ]


def test_a_points_score_adds_up_what_was_known_and_is_never_selected(store, tmp_path):
    items = [{"concepts": {"ids": [ASTHMA]}, "points": 2}, {"concepts": {"ids": [CREATININE]}, "above": 1.2}]
    result = adverso.run(BASE | {"points": {"name": "AC", "items": items}}, store, tmp_path / "run")
    assert result["selected"] == "logistic"
    tables = learnable(random.Random(0), 800).tables
    asthma = {row["person_id"] for row in tables["condition_occurrence"] if row["condition_concept_id"] == ASTHMA}
    points = {
        row["person_id"]: 2 * (row["person_id"] in asthma) + (row["value_as_number"] > 1.2)
        for row in tables["measurement"]
    }
    rows = pq.read_table(tmp_path / "run/predictions.parquet", filters=[("model", "=", "points")])
    ranks = np.unique(rows["probability"], return_inverse=True)[1]
    assert ranks.tolist() == [points[subject] for subject in rows["subject_id"].to_pylist()]
    assert "AC" in (tmp_path / "run/tables/accuracy.csv").read_text(encoding="utf-8")


def test_a_learning_curve_has_the_sizes_asked_for(store, tmp_path):
    adverso.run(BASE | {"variations": {"training_patients": [200, 400]}}, store, tmp_path / "run")
    arms = json.loads((tmp_path / "run/metrics.json").read_text(encoding="utf-8"))["variations"]["arms"]
    assert [arm["training_patients"] for arm in arms] == [200, 400]
    assert (tmp_path / "run/figures/learning_curve.svg").exists()


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_template_loads(name):
    keys = yaml.safe_load(adverso.new(name))
    loaded = load_study_file(keys)
    assert (loaded[0].study if isinstance(loaded, list) else loaded).kind == keys["kind"]


def test_both_arms_of_the_domain_ablation_predict_over_the_whole_vocabulary():
    arms = load_variations(yaml.safe_load(adverso.new("pretraining")))
    assert [arm.study.trajectory.predicts_within_domain for arm in arms] == [False] * 4


@pytest.mark.parametrize(
    ("variations", "message"),
    [
        ({"seeds": [1, 2]}, "Did you mean 'seed'"),
        ({"seed": 1}, "can't be read"),
        ({"seed": [1, 1]}, "two are alike"),
        ({"seed": list(range(65))}, "2 to 64"),
        ({"min_age": [0, 120]}, "variation 'min age: 120': the cohort is empty"),
    ],
)
def test_a_bad_variation_is_named_before_any_work(variations, message, store, tmp_path):
    with pytest.raises(AdversoError, match=message):
        adverso.run(BASE | {"variations": variations}, store, tmp_path / "run")
