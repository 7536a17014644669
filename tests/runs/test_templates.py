import re

import pyarrow.parquet as pq
import pytest
import yaml

import adverso
from adverso.runs.kinds.forecast import ForecastStudy
from adverso.runs.kinds.predict import PredictStudy
from adverso.runs.notes.study import NotesStudy
from adverso.runs.study_file import load_study_file
from adverso.runs.templates import TEMPLATES
from adverso.runs.variations import load_study

STUDIES = ["nsaid-ulcer", "anticoagulant-bleed", "chemotherapy-fever"]


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    adverso.simulate(folder / "omop", patients=5000, lost=0.3, loss="risk")
    adverso.ingest(folder / "omop", folder / "store")
    return folder


def cohort_of(text, hospital, folder):
    (folder / "study.yaml").write_text(text, encoding="utf-8")
    adverso.cohort(folder / "study.yaml", data=hospital / "store", out=folder / "cohort.parquet")
    return pq.read_table(folder / "cohort.parquet").to_pylist()


@pytest.mark.parametrize("name", STUDIES)
def test_a_template_finds_exactly_the_planted_cohort(name, hospital, tmp_path):
    found = cohort_of(adverso.new(name), hospital, tmp_path)
    truth = pq.read_table(hospital / "omop" / "truth.parquet", filters=[("study", "=", name)]).to_pylist()
    assert len(found) == len(truth) > 500
    assert {(int(row["subject_id"]), row["prediction_time"], row["label"]) for row in found} == {
        (row["subject_id"], row["prediction_time"], None if row["lost"] else row["outcome"]) for row in truth
    }


def test_the_generic_template_runs_as_it_stands(hospital, tmp_path):
    assert len(cohort_of(adverso.new("predict"), hospital, tmp_path)) > 500


def test_the_generic_template_shows_every_key_and_each_can_be_switched_on():
    keys = yaml.safe_load(re.sub(r"^# (?= *[a-z_]+:)", "", adverso.new("predict"), flags=re.MULTILINE))
    assert set(keys) == {*PredictStudy.model_fields, "variations"}
    assert load_study(keys).washout_days == 365


def test_the_forecast_template_shows_every_key_and_each_can_be_switched_on():
    keys = yaml.safe_load(re.sub(r"^# (?= *[a-z_]+:|  - )", "", adverso.new("forecast"), flags=re.MULTILINE))
    assert set(keys) == {*ForecastStudy.model_fields, "variations"}
    assert len(load_study(keys).eligibility) == 2


def test_the_notes_template_shows_every_key_and_each_can_be_switched_on():
    keys = yaml.safe_load(re.sub(r"^# (?=[a-z_]+:)", "", adverso.new("notes"), flags=re.MULTILINE))
    assert set(keys) == set(NotesStudy.model_fields)
    assert load_study_file(keys).prevalence == 0.001


def test_only_the_hypersensitivity_template_names_an_encoder():
    studies = {name: load_study_file(yaml.safe_load(adverso.new(name))) for name in TEMPLATES}
    assert [name for name, study in studies.items() if isinstance(study, NotesStudy) and study.encoder] == [
        "hypersensitivity"
    ]
    assert (len(set(studies["obesity"].tasks)), len(studies["obesity"].fitted_models)) == (16, 8)


@pytest.mark.parametrize("name", STUDIES)
def test_every_id_is_named_once(name):
    lines = re.findall(r"^ +- (\d+)(.*)$", adverso.new(name), flags=re.MULTILINE)
    assert len({concept for concept, _ in lines}) == len(lines) > 10
    assert all(re.fullmatch(r" +# [a-z ]+", comment) for _, comment in lines)


def test_heparin_and_aspirin_are_no_oral_anticoagulants():
    assert not {1367571, 1301025, 1112807} & set(yaml.safe_load(adverso.new("anticoagulant-bleed"))["exposure"]["ids"])


@pytest.mark.parametrize(
    ("name", "words"),
    [(None, "name a template"), ("nsaid_ulcer", "Did you mean 'nsaid-ulcer'"), ("../x", "no template")],
)
def test_a_wrong_name_lists_the_choices(name, words):
    with pytest.raises(adverso.AdversoError, match=words) as raised:
        adverso.new(name)
    assert all(choice in str(raised.value) for choice in TEMPLATES)
