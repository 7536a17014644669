import random

import pyarrow.parquet as pq
import pytest
from records import ASTHMA, BIOPSY, BLEED, CREATININE, STUDY, TABLET, Export, code, day, learnable

import adverso
from adverso.errors import AdversoError

NAME = "<b>one</b>"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    study = STUDY | {"evaluation": "holdout", "trajectory": {"pretraining_epochs": 1}}
    return adverso.run(study, learnable(random.Random(0), 900).write(folder / "omop"), folder / "run")


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    export = Export().patient(NAME).condition(ASTHMA, -40).lab(CREATININE, -5, 0.7).drug(TABLET, 0).procedure(BIOPSY, 2)
    export.patient("no asthma").lab(CREATININE, -5, 0.7).drug(TABLET, 0).patient("bled").condition(BLEED, -9).drug(
        TABLET, 0
    )
    return export.patient("candidate").condition(ASTHMA, -3).store(tmp_path_factory.mktemp("ward")).path


@pytest.fixture
def explain(run, ward, tmp_path):
    return lambda subject, **options: adverso.explain(run["out"], ward, subject, out=tmp_path / "page.html", **options)


def test_the_risk_is_that_of_score_and_the_page_shows_only_what_was_known(run, ward, explain, tmp_path):
    scores = pq.read_table(adverso.score(run["out"], ward, tmp_path / "scores.parquet")["out"]).to_pylist()
    explained = explain(NAME)
    assert explained["risk"] == pytest.approx(next(row["probability"] for row in scores if row["subject_id"] == NAME))
    assert [event["code"] for event in explained["events"]] == [code(ASTHMA), code(CREATININE), code(TABLET)]
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Asthma" in page
    assert NAME not in page


@pytest.mark.parametrize("model", ["logistic", "boosting"])
def test_exact_contributions_add_up(explain, model):
    explained = explain(NAME, model=model)
    effects = [part["effect"] for part in explained["contributions"]]
    assert explained["baseline"] + sum(effects) == pytest.approx(explained["log_odds"], abs=1e-4)
    assert (explained["contributions"][0]["name"], effects[0] > 0) == ("Asthma", True)


def test_the_transformers_effect_is_that_of_a_record_without_the_event(explain):
    having, lacking = (explain(subject, model="trajectory") for subject in (NAME, "no asthma"))
    asthma = having["events"][0]
    assert asthma["effect"] == pytest.approx(having["log_odds"] - lacking["log_odds"], abs=1e-4)
    assert 0 < sum(event["attention"] for event in having["events"]) <= 1


def test_every_model_relies_on_asthma_and_attention_is_listed_by_domain(run):
    importance = run["importance"]
    assert {lines[0]["name"] for lines in importance["permutation"]["models"].values()} == {"Asthma"}
    assert importance["attention"]["domains"]["condition"][0]["code"] == code(ASTHMA)


def test_a_candidate_is_explained_with_an_assumed_order(explain):
    assert explain("candidate", at=day(0), assume=code(TABLET))["events"][-1]["ordered"]


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        ("nobody-at-all", {}, "no patient has that id"),
        ("bled", {}, "Bleed before the risk window opens"),
        (NAME, {"model": "logistics"}, "Did you mean 'logistic'"),
    ],
)
def test_what_cannot_be_explained_gets_its_reason(explain, subject, options, message):
    with pytest.raises(AdversoError, match=message) as raised:
        explain(subject, **options)
    assert subject not in str(raised.value)
