import pyarrow.parquet as pq
import pytest
from records import ASTHMA, BLEED, GEL, ORAL, STUDY, TABLET, TOPICAL, TRAUMATIC_BLEED, ULCER_BLEED, Export, code, day

import adverso
from adverso.runs.question import Question
from adverso.runs.variations import load_study

# What happens to a patient whose order is on day 0 and whose risk window is days 1 to 30.
PATIENTS = {
    "outcome on the first day": (1, lambda e: e.patient().drug(TABLET, 0).condition(BLEED, 1)),
    "outcome late on the last day": (1, lambda e: e.patient().drug(TABLET, 0.25).condition(ULCER_BLEED, 30.75)),
    "outcome after the window": (0, lambda e: e.patient().drug(TABLET, 0).condition(BLEED, 31)),
    "outcome on the day of the order": ("prior_outcome", lambda e: e.patient().drug(TABLET, 0).condition(BLEED, 0.5)),
    "follow-up of exactly the window": (0, lambda e: e.patient(observed=[(-9, 30)]).drug(TABLET, 0)),
    "follow-up one day short": (None, lambda e: e.patient(observed=[(-9, 29)]).drug(TABLET, 0)),
    "outcome, then lost": (1, lambda e: e.patient(observed=[(-9, 5)]).drug(TABLET, 0).condition(BLEED, 5)),
    "a gap in observation": (None, lambda e: e.patient(observed=[(-9, 9), (11, 99)]).drug(TABLET, 0)),
    "periods that touch": (0, lambda e: e.patient(observed=[(-9, 9), (10, 99)]).drug(TABLET, 0)),
    "death in the window": (0, lambda e: e.patient(observed=[(-9, 9)], died=9).drug(TABLET, 0)),
    "death before the window": ("died", lambda e: e.patient(observed=[(-9, 0)], died=0).drug(TABLET, 0)),
    "order outside observation": ("observation", lambda e: e.patient(observed=[(1, 99)]).drug(TABLET, 0)),
    "never exposed": ("exposure", lambda e: e.patient().condition(BLEED, 5)),
    "billed, stamped at admission": (
        "billed_outcome",
        lambda e: e.patient().stay(1, -2, 7).drug(TABLET, 0).condition(BLEED, -2, billed=True, visit=1),
    ),
    "billed, stamped at discharge": (
        "billed_outcome",
        lambda e: e.patient().stay(2, -2, 7).drug(TABLET, 0).condition(BLEED, 7, billed=True, visit=2),
    ),
    "billed, and charted too": (
        1,
        lambda e: e.patient().stay(3, -2, 7).drug(TABLET, 0).condition(BLEED, -2, True, 3).condition(BLEED, 4),
    ),
    "billed to a later stay with a smaller id": (
        1,
        lambda e: e.patient().stay(5, -2, 2).stay(4, 9, 40).drug(TABLET, 0, visit=5).condition(BLEED, 9, True, 4),
    ),
    "billed to an earlier stay": (
        "prior_outcome",
        lambda e: e.patient().stay(6, -9, -1).drug(TABLET, 0).condition(BLEED, -9, billed=True, visit=6),
    ),
    "three orders at once": (0, lambda e: e.patient().drug(TABLET, 0.5).drug(GEL, 0.5).drug(TABLET, 0.5, 9)),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    export = Export()
    for _, add in PATIENTS.values():
        add(export)
    return export.store(tmp_path_factory.mktemp("patients"))


def fates(store, **keys):
    study = load_study(STUDY | keys)
    lines = study.cohort(store, Question.of(study, store)).candidates.to_pylist()
    return [line["step"] or line["label"] for line in lines]


def test_each_patient_gets_one_row_and_the_right_label_or_reason(store):
    assert dict(zip(PATIENTS, fates(store), strict=True)) == {name: fate for name, (fate, _) in PATIENTS.items()}


def test_a_setting_counts_billed_outcomes_as_cases(store):
    expected = [1 if fate == "billed_outcome" else fate for fate, _ in PATIENTS.values()]
    assert fates(store, billed_outcome="case") == expected


def test_attrition_accounts_for_every_patient_and_case(store, tmp_path):
    result = adverso.cohort(STUDY, store.path, tmp_path / "cohort.parquet")
    removed = {line["step"]: (line["patients_removed"], line["cases_removed"]) for line in result["attrition"][1:]}
    assert removed == {
        "exposure": (1, 0),
        "observation": (1, 0),
        "prior_outcome": (2, 0),
        "billed_outcome": (2, 2),
        "died": (1, 0),
    }
    assert (result["rows"], result["cases"], result["lost"], result["deaths"]) == (12, 5, 2, 1)
    assert result["attrition"][-1]["cases"] == 5
    assert pq.read_table(result["attrition_file"]).to_pylist() == result["attrition"]
    assert result["matched"]["exposure"][0] == {"code": code(TABLET), "name": "Painaway tablet", "patients": 12}
    assert sum(pq.read_table(result["out"])["weight"].to_pylist()) == pytest.approx(12)


def test_an_exposure_that_nobody_has_gives_an_empty_table_with_its_columns(store, tmp_path):
    result = adverso.cohort(STUDY | {"exposure": {"ids": [999]}}, store.path, tmp_path / "cohort.parquet")
    table = pq.read_table(result["out"])
    assert table.num_rows == 0
    assert table.schema.names == ["task", "subject_id", "prediction_time", "label", "weight", "split"]
    assert (result["attrition"][1]["step"], result["attrition"][1]["patients"]) == ("exposure", 0)
    assert "OMOP/999" in result["warnings"][0]


def test_an_outcome_known_before_the_order_is_never_a_case_of_day_zero(tmp_path):
    export = (
        Export().patient().drug(TABLET, 0.5).condition(BLEED, 0.25).patient().drug(TABLET, 0.5).condition(BLEED, 0.75)
    )
    assert fates(export.store(tmp_path), risk_days=[0, 30]) == ["prior_outcome", 1]


def test_the_first_order_by_the_route_is_the_index_and_excluded_concepts_are_no_outcome(tmp_path):
    export = Export().patient().drug(GEL, -50, route=TOPICAL).drug(TABLET, 0, route=ORAL).condition(TRAUMATIC_BLEED, 3)
    study = STUDY | {"route": "PO", "outcome": {"codes": [code(BLEED)], "exclude": {"ids": [TRAUMATIC_BLEED]}}}
    adverso.cohort(study, export.store(tmp_path).path, tmp_path / "cohort.parquet")
    (row,) = pq.read_table(tmp_path / "cohort.parquet").to_pylist()
    assert (row["prediction_time"], row["label"]) == (day(0), 0)


def test_where_observation_ends_at_last_contact_the_risk_to_the_extract_date_is_given_too(tmp_path):
    export = Export().patient(observed=()).drug(TABLET, 0).condition(BLEED, 10)
    export.patient(observed=()).drug(TABLET, 0).condition(ASTHMA, 400)
    export.patient(observed=()).drug(TABLET, 0).patient(observed=()).drug(TABLET, 0)
    result = adverso.cohort(STUDY, export.store(tmp_path).path, tmp_path / "cohort.csv")
    assert (result["lost"], result["risk"], result["risk_to_extract_date"]) == (2, 0.5, 0.25)
