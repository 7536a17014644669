import random
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from records import ASTHMA, BIOPSY, BLEED, Export, code, day

import adverso
from adverso.errors import AdversoError

HEADER = "subject_id,prediction_time,label"


def hospital(seed=0, patients=400):
    """Asthma raises the chance of the label. Every case has a biopsy on day 0, and is billed for a bleed."""
    chance, export, labels = random.Random(seed), Export(), {}
    for number in range(1, patients + 1):
        asthma = chance.random() < 0.4
        labels[number] = int(chance.random() < 0.1 + 0.6 * asthma)
        export.patient().stay(1000 + number, -2, 6)
        if asthma:
            export.condition(ASTHMA, -30)
        if labels[number]:
            export.procedure(BIOPSY, 0).condition(BLEED, -2, billed=True, visit=1000 + number)
    return export, labels


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return hospital()[0].store(tmp_path_factory.mktemp("hospital")).path


@pytest.fixture
def study(tmp_path):
    def write(lines, **keys):
        (tmp_path / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
        return {"kind": "labelled", "labels": tmp_path / "labels.csv", "models": ["logistic"], **keys}

    return write


def at_day_zero(labels):
    return [HEADER, *(f"{number},2020-03-01,{label}" for number, label in labels.items())]


def rows_of(study, store, folder):
    summary = adverso.cohort(study, store, folder / "rows.parquet")
    return pq.read_table(summary["out"]).to_pylist(), summary


def auroc(result):
    return result["models"]["logistic"]["test"]["auroc"]["value"]


def test_a_date_is_the_start_of_its_day_and_a_visit_is_predicted_at_its_end(store, study, tmp_path):
    labels = hospital()[1]
    result = adverso.run(study(at_day_zero(labels)), store, tmp_path / "early")
    assert 0.7 < auroc(result) < 0.85
    assert result["importance"]["permutation"]["models"]["logistic"][0]["code"] == code(ASTHMA)
    assert "follow-up" not in " ".join(result["conclusion"])
    by_visit = ["visit_id,label", *(f"{1000 + number},{label}" for number, label in labels.items())]
    assert auroc(adverso.run(study(by_visit), store, tmp_path / "late")) == 1


def test_a_given_split_is_kept_and_validation_comes_from_its_training_rows(store, study, tmp_path):
    lines = [
        f"{line},{'split' if not n else 'Test' if n > 300 else 'train'}"
        for n, line in enumerate(at_day_zero(hospital()[1]))
    ]
    assert adverso.run(study(lines), store, tmp_path / "run")["evaluation"]["method"] == "holdout"
    predictions = pq.read_table(tmp_path / "run/predictions.parquet").to_pydict()
    assert (set(predictions["subject_id"]), set(predictions["split"])) == (set(range(301, 401)), {"test"})


def test_a_model_of_facts_in_notes_scores_only_records_that_have_them(study, tmp_path):
    export, labels = hospital(patients=150)
    export._add("note", note_date="2020-02-01", note_text="Has asthma.")
    store, bare = export.store(tmp_path).path, tmp_path / "bare"
    shutil.copytree(store, bare)
    adverso.annotate(store, tmp_path / "facts", add_to_store=True, workers=1)
    adverso.run(study(at_day_zero(labels), importance=False), store, tmp_path / "run")
    assert adverso.score(tmp_path / "run", store, tmp_path / "scores.csv")["scored"] == 150
    with pytest.raises(AdversoError, match=r"learned from facts in notes.*--add-to-store"):
        adverso.score(tmp_path / "run", bare, tmp_path / "scores.csv")


def test_sampling_weights_give_the_risk_of_the_population(store, study, tmp_path):
    labels = hospital()[1]
    lines = [f"{HEADER},weight", *(f"{n},2020-03-01,{label},{1 if label else 10}" for n, label in labels.items())]
    result, cases = adverso.run(study(lines), store, tmp_path / "run"), sum(labels.values())
    risk = cases / (cases + 10 * (400 - cases))
    assert result["cohort"]["risk"] == pytest.approx(risk)
    assert result["models"]["logistic"]["test"]["mean_predicted"]["value"] == pytest.approx(risk, rel=0.05)


@pytest.mark.parametrize(
    ("lines", "keys"),
    [
        (
            ["Labels, March", "", "Label;Subject ID;Prediction Time", "YES;1.0;01.03.2020", ";;", "no;2;01.03.2020"],
            {"reading": {"dates": "day-first"}},
        ),
        ([HEADER, "1,2020-03-01,1.0", "1,2020-03-01,1", "2,2020-03-01 00:00,0.0", "3,2020-03-01,"], {}),
        ([HEADER, "1,2020-03-01,Poor", "2,2020-03-01,good"], {"positive": "poor"}),
        ([HEADER, "1,2020-03-01,0", "2,2020-03-01,1"], {"positive": 0}),
    ],
)
def test_labels_as_users_save_them(lines, keys, store, study, tmp_path):
    rows, _ = rows_of(study(lines, **keys), store, tmp_path)
    assert [(row["subject_id"], row["prediction_time"], row["label"]) for row in rows] == [
        (1, day(0), 1),
        (2, day(0), 0),
    ]


def test_a_meds_label_file_works_and_unknown_patients_are_counted(store, tmp_path):
    table = {"subject_id": [1, 2, 9999], "prediction_time": [day(0.5)] * 3, "boolean_value": [True, False, True]}
    pq.write_table(pa.table(table), tmp_path / "labels.parquet")
    rows, summary = rows_of({"kind": "labelled", "labels": tmp_path / "labels.parquet"}, store, tmp_path)
    assert [row["label"] for row in rows] == [1, 0]
    assert summary["attrition"][1]["patients_removed"] == 398
    assert "1 rows of labels.parquet are not used" in summary["warnings"][0]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["subject_id,label", "1,1"], "needs the columns subject_id and prediction_time"),
        (["subject_id,prediction_time", "1,2020-03-01"], "no column label"),
        ([HEADER, "1,2020-03-01,1", "2,soon,0"], "row 2 under the header: its prediction_time"),
        ([HEADER, "1,2020-03-01,2"], "`positive`"),
        ([HEADER, "1,2020-03-01,1", "1,2020-03-01,0"], "another label"),
        ([f"{HEADER},split", "1,2020-03-01,1,train", "1,2020-04-01,0,test"], "same patient in another split"),
        ([f"{HEADER},split", "1,2020-03-01,1,train", "2,2020-04-01,0,"], "not train, validation or test"),
        ([HEADER, "x,2020-03-01,1"], "no row's subject_id is in the store"),
    ],
)
def test_labels_that_cannot_be_trusted_are_refused(lines, message, store, study, tmp_path):
    with pytest.raises(AdversoError, match=message):
        rows_of(study(lines), store, tmp_path)


def test_scoring_and_validation_never_take_another_sites_times_or_labels(store, study, tmp_path):
    labels = hospital()[1]
    del labels[400]
    adverso.run(study(at_day_zero(labels), evaluation="holdout"), store, run := tmp_path / "run")
    scores = pq.read_table(adverso.score(run, store, tmp_path / "scores.parquet")["out"]).to_pylist()
    assert [row["prediction_time"].date() for row in scores] == [day(0).date()] * 399 + [day(6).date()]
    tested = pq.read_table(run / "predictions.parquet", filters=[("selected", "=", True)]).to_pylist()
    assert np.allclose(
        [scores[row["subject_id"] - 1]["probability"] for row in tested], [r["probability"] for r in tested]
    )
    assert adverso.explain(run, store, 1, out=tmp_path / "page.html")["risk"] == pytest.approx(scores[0]["probability"])

    export, theirs = hospital(seed=1)
    for person in export.tables["person"]:
        person["year_of_birth"] = 1970
    second = export.store(tmp_path / "second").path
    assert (
        day(0)
        not in pq.read_table(adverso.score(run, second, tmp_path / "scores.parquet")["out"])[
            "prediction_time"
        ].to_pylist()
    )
    with pytest.raises(AdversoError, match="--labels"):
        adverso.validate(run, second, tmp_path / "there")
    assert auroc(adverso.validate(run, second, tmp_path / "there", labels=study(at_day_zero(theirs))["labels"])) > 0.7


def test_none_is_a_class_beside_words_and_an_empty_cell_beside_numbers(store, study, tmp_path):
    for labels, keys, expected in (("Severe", {"positive": "severe"}, [1, 0]), ("1", {}, [1])):
        rows, _ = rows_of(study(at_day_zero({1: labels, 2: "None"}), **keys), store, tmp_path)
        assert [row["label"] for row in rows] == expected


def test_an_infinite_weight_is_refused(store, study, tmp_path):
    with pytest.raises(AdversoError, match="its weight is no number"):
        rows_of(study([f"{HEADER},weight", "1,2020-03-01,1,inf"]), store, tmp_path)


def test_a_note_that_waits_for_a_discharge_has_no_time(study, tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / "visits.csv").write_text("visit_id,subject_id,start,end\n1,1,2020-01-01,2020-01-03\n2,2,2020-01-01,\n")
    (source / "notes.csv").write_text("note_id,text,subject_id,visit_id\na,Rash,1,1\nb,Well,2,2\n")
    rows, _ = rows_of(study(["note_id,label", "a,1", "b,0"]), source, tmp_path)
    assert [row["subject_id"] for row in rows] == [1]


def test_rows_to_score_that_the_store_lacks_are_counted(store, study, tmp_path):
    adverso.run(study(at_day_zero(hospital()[1]), importance=False), store, tmp_path / "run")
    (tmp_path / "times.csv").write_text("subject_id,prediction_time\n1,2020-03-01\n9999,2020-03-01\n")
    [warning] = adverso.score(tmp_path / "run", store, tmp_path / "risks.csv", rows=tmp_path / "times.csv")["warnings"]
    assert warning.startswith("1 rows of times.csv are not used")
