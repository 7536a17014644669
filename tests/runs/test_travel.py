"""Validation at another site and in later years, and export."""

import json
import random

import numpy as np
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from records import ASTHMA, BLEED, CONCEPTS, CREATININE, STUDY, TABLET, Export, code, day, learnable
from scipy.special import expit

import adverso
from adverso.errors import AdversoError

SMALL = STUDY | {"models": ["logistic"], "importance": False}


def scores(run, data, folder):
    return pq.read_table(adverso.score(run, data, folder / "scores.parquet")["out"])


@pytest.fixture(scope="module")
def exported(sites):
    adverso.export(sites / "run", sites / "model")
    return sites / "model"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    learnable(random.Random(0), 900, ids=lambda number: f"patient-{number}").store(folder)
    adverso.run(SMALL | {"evaluation": "holdout"}, folder / "store", folder / "run")
    return folder


def test_recalibration_finds_the_second_sites_risk_and_keeps_the_ranking(sites, exported, tmp_path):
    result = adverso.validate(exported, sites / "second", tmp_path / "run", adapt="recalibrate")
    before, after = (arm["test"] for arm in result["validation"]["arms"])
    assert before["observed_expected"]["value"] > 1.8
    assert 0.15 < result["validation"]["unseen_codes"]["share_of_codes"] < 0.3
    truth = pq.read_table(sites / "second-omop/truth.parquet", filters=[("study", "=", "nsaid-ulcer")])
    adapted, unchanged = (
        scores(run, sites / "second", tmp_path)["probability"] for run in (tmp_path / "run", exported)
    )
    assert np.mean(adapted) == pytest.approx(np.mean(truth["risk"]), rel=0.1)
    assert np.diff(adapted.to_numpy()[np.argsort(unchanged)]).min() > -1e-6
    assert after["rows"] == before["rows"]
    hypertension = next(each for each in result["validation"]["characteristics"] if "hypertension" in each["name"])
    assert abs(hypertension["standardised_difference"]) < 0.1  # the second site has it under a local code


def test_adapting_never_reads_a_test_label(small, tmp_path):
    def second(relabelled):
        export = learnable(random.Random(1), 600)
        for row in export.tables["drug_exposure"]:
            if row["person_id"] in relabelled:
                export.subject = row["person_id"]
                export.condition(BLEED, (row["drug_exposure_start_datetime"] - day(0)).days + 1)
        folder = tmp_path / str(len(relabelled))
        store = export.store(folder)
        adverso.validate(small / "run", store.path, folder / "run", adapt=ways, evaluation="holdout")
        runs = [folder / "run", folder / "run/variations/2", folder / "run/variations/3"]
        return store, [pq.read_table(run / "predictions.parquet") for run in runs]

    ways = ["recalibrate", "finetune", "local"]
    store, tables = second([])
    _, changed = second(store.subjects.filter(pc.field("split") == "test")["subject_id"].to_pylist()[::2])
    for table, other in zip(tables, changed, strict=True):
        assert table["label"] != other["label"]
        assert table["probability"].to_pylist() == pytest.approx(other["probability"].to_pylist(), abs=1e-6)


def test_on_its_own_store_a_run_is_tested_only_on_patients_that_it_never_saw(small, tmp_path):
    adverso.validate(small / "run", small / "store", tmp_path / "run")
    first = pq.read_table(small / "run/predictions.parquet").filter(pc.field("split") == "test")
    assert pq.read_table(tmp_path / "run/predictions.parquet")["subject_id"] == first["subject_id"]


def test_later_years_are_tested_by_a_model_of_earlier_ones(small, tmp_path):
    cut = day(150)
    adverso.run(SMALL | {"test_from": cut.date()}, small / "store", tmp_path / "run")
    rows = pq.read_table(tmp_path / "run/cohort.parquet").to_pylist()
    assert all((row["split"] == "test") == (row["prediction_time"] >= cut) for row in rows)
    later = adverso.validate(tmp_path / "run", small / "store", tmp_path / "later", since=day(175).date())
    assert later["cohort"]["rows"] == sum(row["prediction_time"] >= day(175) for row in rows)
    with pytest.raises(AdversoError, match="Move `test_from`"):
        adverso.run(SMALL | {"test_from": day(900).date()}, small / "store", tmp_path / "too-late")


def test_a_site_without_outcomes_gets_reasons_in_place_of_figures(small, tmp_path):
    export = Export()
    for _ in range(30):
        export.patient().drug(TABLET, 0)
    result = adverso.validate(small / "run", export.write(tmp_path / "omop"), tmp_path / "run")
    assert result["models"]["logistic"]["test"]["auroc"] == {"value": None, "reason": "nobody had the outcome"}
    with pytest.raises(AdversoError, match="too few cases"):
        adverso.validate(small / "run", tmp_path / "omop", tmp_path / "adapted", adapt="recalibrate")
    with pytest.raises(AdversoError, match="'none', 'recalibrate', 'finetune' or 'local'"):
        adverso.validate(small / "run", tmp_path / "omop", tmp_path / "adapted", adapt="retrain")


def test_an_export_gives_the_same_scores_and_names_no_patient(small, tmp_path):
    adverso.export(small / "run", tmp_path / "model")
    assert scores(tmp_path / "model", small / "store", tmp_path) == scores(small / "run", small / "store", tmp_path)
    files = [file for file in (tmp_path / "model").rglob("*") if file.is_file()]
    assert {file.suffix for file in files} == {".json", ".yaml", ".safetensors", ".html", ".csv"}
    assert not any(b"patient-" in file.read_bytes() for file in files)


def test_an_export_is_not_evaluated_where_it_came_from_even_in_a_later_extract(small, tmp_path):
    adverso.export(small / "run", tmp_path / "model")
    later = learnable(random.Random(0), 1100, ids=lambda number: f"patient-{number}").write(tmp_path / "later")
    for data in (small / "store", later):
        with pytest.raises(AdversoError, match="no longer knows which"):
            adverso.validate(tmp_path / "model", data, tmp_path / "run")


def test_a_rare_code_stays_at_home(tmp_path):
    export = learnable(random.Random(0), 300)
    for _ in range(4):
        export.patient().condition(987_654_321, -5).drug(TABLET, 0).condition(BLEED, 3)
    adverso.run(SMALL, export.write(tmp_path / "omop"), tmp_path / "run")
    adverso.export(tmp_path / "run", tmp_path / "model")
    assert not any(b"987654321" in file.read_bytes() for file in (tmp_path / "model").rglob("*.*"))


@pytest.mark.parametrize("adapt", ["none", "recalibrate", "local"])
def test_rare_matches_and_ancestors_of_either_site_stay_at_home(adapt, tmp_path, monkeypatch):
    rare_class, shared_class, children = 987_650, 876_540, range(1, 6)
    parents = {987_660: BLEED, 987_661: BLEED, rare_class: None, shared_class: None}
    parents |= {above + number: above for above in (rare_class, shared_class) for number in children}
    for concept, parent in parents.items():
        monkeypatch.setitem(CONCEPTS, concept, ("SNOMED", "Condition", f"Disease {concept}", parent))
    for site in (0, 1):
        export = learnable(random.Random(site), 500).patient().drug(TABLET, 0).condition(987_660 + site, 3)
        for number in children:
            export.condition(rare_class + number, -9)
        for number in children:
            export.patient().condition(shared_class + number, -9)
        export.store(tmp_path / str(site))
    adverso.run(SMALL | {"evaluation": "holdout"}, tmp_path / "0/store", tmp_path / "run")
    adverso.validate(tmp_path / "run", tmp_path / "1/store", tmp_path / "validated", adapt=adapt, evaluation="holdout")
    for run in ("run", "validated"):
        adverso.export(tmp_path / run, model := tmp_path / f"{run}-model")
        assert not any(b"c9876" in file.read_bytes() for file in model.rglob("*.*"))
        assert code(shared_class) in (model / "models/vocabulary.json").read_text(encoding="utf-8")
        assert scores(model, tmp_path / "1/store", tmp_path) == scores(tmp_path / run, tmp_path / "1/store", tmp_path)


def test_records_without_a_vocabulary_are_explained_under_the_models_names(small, tmp_path):
    data = Export().patient().condition(ASTHMA, -100).drug(TABLET, 0).write(tmp_path / "omop", vocabulary=False)
    explained = adverso.explain(small / "run", data, 1, out=tmp_path / "page.html")
    assert explained["contributions"][0]["name"] == "Asthma"


def test_a_model_that_keeps_rows_refuses(small, tmp_path):
    adverso.run(SMALL | {"models": ["neighbours"], "evaluation": "holdout"}, small / "store", tmp_path / "run")
    with pytest.raises(AdversoError, match="keeps rows"):
        adverso.export(tmp_path / "run", tmp_path / "model")


def test_the_equation_worked_by_hand_gives_the_score(small, tmp_path):
    terms = pyarrow.csv.read_csv(adverso.export(small / "run", tmp_path / "model")["equation"]).to_pylist()
    export = Export().patient().condition(ASTHMA, -100).lab(CREATININE, -5, 1.6).drug(TABLET, 0)
    [risk] = scores(tmp_path / "model", export.write(tmp_path / "omop"), tmp_path)["probability"].to_pylist()

    def x(term):
        if term["name"] == "Intercept":
            return 1
        if term["measure"] == "ordered":
            return term["code"] == code(TABLET)
        if term["measure"] in ("seen", "repeats"):
            ago = {code(ASTHMA): 100, code(CREATININE): 5}.get(term["code"], np.inf)
            return term["measure"] == "seen" and ago <= (term["days"] or 9999)
        value = {"age": (day(0) - day(0).replace(1960, 1, 1)).days / 365.25, code(CREATININE): 1.6}[term["code"]]
        return 2 * np.arcsinh((value - term["centre"]) / (2 * term["spread"]))

    assert expit(sum(term["coefficient"] * x(term) for term in terms)) == pytest.approx(risk, abs=1e-5)


def test_the_planted_factors_lead_the_importance_of_every_model(sites):
    planted = json.loads((sites / "first-omop/truth.json").read_text())["studies"]["nsaid-ulcer"]["factors"]
    codes = {factor["concept"]["code"] if "concept" in factor else "age" for factor in planted}
    metrics = json.loads((sites / "run/metrics.json").read_text(encoding="utf-8"))
    for lines in metrics["importance"]["permutation"]["models"].values():
        assert codes <= {each["code"] for line in lines[:10] for each in (line, *line["same_as"])}
    assert metrics["audit"]["give_aways"] == []
