import csv
import io
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from serving import add_case, add_queue, add_user, client_for
from sqlalchemy import select

import adverso
from adverso.report.wording import RANK
from adverso.service.api.risk_assessment import risk_assessment
from adverso.service.database.tables import log
from adverso.service.live.model import LiveModel
from adverso.service.queues.from_records import record_tasks
from adverso.service.review.verdict import Verdict
from adverso.service.review.weights import sampling_weights
from adverso.service.review.workflow import save_verdict
from adverso.service.workbench import Workbench
from adverso.store.store import Store

AWKWARD_IDS = ["007", "7", "-5", "-x", "=1+1", "@a", "+3"]


def review(database, queue, *decisions, reaction="rash", **columns):
    case = add_case(database, queue, **columns)
    for name, decision in zip(("ann", "bo", "cy"), decisions, strict=False):
        save_verdict(database, case, add_user(database, name), Verdict(decision=decision, reaction=reaction), "form")
    return case


def export(database, queue):
    return client_for(Workbench(database), "root", "administrator").get(f"/queues/{queue}/labels.csv")


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def test_only_confirmed_and_rejected_cases_are_labels_and_the_log_names_them(database):
    queue = add_queue(database)
    assert export(database, queue).status_code == 400
    answers = {
        "yes": ["confirmed"] * 2,
        "no": ["rejected"] * 2,
        "settled": ["confirmed", "rejected", "rejected"],
        "unsure": ["unsure"] * 2,
        "disputed": ["rejected", "confirmed"],
        "pending": ["rejected"],
        "new": [],
    }
    cases = [review(database, queue, *decisions, key=key) for key, decisions in answers.items()]
    found = {row["visit_id"]: (row["label"], float(row["weight"])) for row in rows_of(export(database, queue))}
    assert found == {"yes": ("1", 1), "no": ("0", 1), "settled": ("0", 1)}
    with database.reading() as connection:
        assert sorted(connection.scalars(select(log.c.case_id).where(log.c.action == "exported labels"))) == cases[:3]
    assert client_for(Workbench(database), "ann").get(f"/queues/{queue}/labels.csv").status_code == 403
    assert export(database, 10**30).status_code == 404


def test_a_stay_flagged_twice_is_a_negative_only_when_both_are_rejected(database):
    queue = add_queue(database, reviewers=1)
    for stay, others in {"a": ["confirmed"], "b": ["rejected"], "c": ["unsure"], "d": []}.items():
        for decisions in (["rejected"], others):
            review(database, queue, *decisions, visit_id=stay, subject_id="p")
    assert [(row["visit_id"], row["label"]) for row in rows_of(export(database, queue))] == [("a", "1"), ("b", "0")]


def test_a_case_outside_any_stay_gets_no_label_and_is_counted(database):
    queue = add_queue(database, reviewers=1)
    for stay in (None, "a", None):
        review(database, queue, "confirmed", visit_id=stay)
    assert [row["visit_id"] for row in rows_of(export(database, queue))] == ["a"]
    page = client_for(Workbench(database), "root", "administrator").get(f"/queues/{queue}/summary")
    assert "they have no visit_id: 2" in page.text


@pytest.mark.parametrize(
    ("reviewed", "total"),
    [(slice(None), 200), (slice(0, 45), 45), (slice(3, None, 4), 200)],
    ids=["all", "top first", "throughout"],
)
def test_weights_stand_for_the_unflagged_and_for_the_alerts_that_review_reached(reviewed, total):
    sampled, labelled = np.arange(220) >= 200, np.arange(220) >= 210
    labelled[:200][reviewed] = True
    origins = np.where(sampled, "sample", "flagged")
    weights = sampling_weights(-np.arange(220.0), origins, labelled, 5000)
    assert set(weights[sampled & labelled]) == {500} and not weights[~labelled].any()
    assert weights[:200][reviewed] == pytest.approx(total / labelled[:200].sum())
    assert set(sampling_weights(-np.arange(220.0), origins, labelled & ~sampled, 5000)) == {0, 1}


@pytest.mark.parametrize(("unit", "sampled"), [("visit_id", 0), ("note_id", 20)])
def test_labels_train_a_notes_run_which_claims_a_risk_only_with_a_sample(tmp_path, database, unit, sampled):
    texts = {"-": "Slept well.", "+": "A faint rash.", "=severe": "Blisters spread."}
    ids = [*AWKWARD_IDS, *map(str, range(100, 153))]
    classes = [list(texts)[number % 3] for number in range(60)]
    notes = {"subject_id": ids, "visit_id": ids, "note_id": ids, "text": [texts[name] for name in classes]}
    pyarrow.csv.write_csv(pa.table(notes), tmp_path / "notes.csv")
    queue = add_queue(database, unit=unit, classes=list(texts), negative="-", reviewers=1, unflagged=1000)
    for number, (own, name) in enumerate(zip(ids, classes, strict=True)):
        columns = {
            "subject_id": own,
            "visit_id": own,
            "note_id": own,
            "origin": "sample" if number < sampled else "flagged",
        }
        review(database, queue, "rejected" if name == "-" else "confirmed", reaction=name, **columns)
    response = export(database, queue)
    assert not any(cell.startswith(("=", "@")) for row in rows_of(response) for cell in row.values())
    (tmp_path / "labels.csv").write_bytes(response.content)
    study = {"kind": "notes", "labels": tmp_path / "labels.csv", "models": "linear", "learning_curve": False}
    result = adverso.run(study, data=tmp_path / "notes.csv", out=tmp_path / "run")
    assert result["cohort"]["weighted"] == bool(sampled)
    learned = pq.read_table(tmp_path / "run" / "cohort.parquet").to_pydict()
    assert dict(zip(learned[unit], learned["label"], strict=True)) == dict(zip(ids, classes, strict=True))
    assert sum(learned["weight"]) == pytest.approx(1040 if sampled else 60)


@pytest.mark.parametrize(("sampled", "score_is"), [(0, "rank"), (20, "risk")])
def test_labels_at_times_train_a_labelled_run_which_claims_a_risk_only_with_a_sample(
    tmp_path, database, sampled, score_is
):
    ids = [*AWKWARD_IDS, *map(str, range(100, 213))]
    codes = ["ICD10CM/L27.0" if number % 2 else "ICD10CM/I10" for number in range(120)]
    pyarrow.csv.write_csv(
        pa.table({"subject_id": ids, "time": ["2020-01-01"] * 120, "code": codes}), tmp_path / "events.csv"
    )
    queue = add_queue(database, unit="prediction_time", reviewers=1, unflagged=1000)
    time = datetime(2020, 1, 1) + timedelta(1.5)
    for number, own in enumerate(ids):
        origin = "sample" if number < sampled else "flagged"
        review(database, queue, "confirmed" if number % 2 else "rejected", subject_id=own, time=time, origin=origin)
    (tmp_path / "labels.csv").write_bytes(export(database, queue).content)
    study = {"kind": "labelled", "labels": tmp_path / "labels.csv", "models": "logistic", "importance": False}
    run, store = tmp_path / "run", tmp_path / "store"
    adverso.ingest(tmp_path / "events.csv", store)
    said = " ".join(adverso.run(study, store, run)["conclusion"])
    learned = pq.read_table(tmp_path / "run" / "cohort.parquet").to_pydict()
    assert dict(zip(learned["subject_id"], learned["label"], strict=True)) == {own: n % 2 for n, own in enumerate(ids)}
    assert set(learned["prediction_time"]) == {time}

    is_rank = score_is == "rank"
    assert (RANK in said, "a risk of" in said) == (is_rank, not is_rank)
    scored = adverso.score(run, store, tmp_path / "scores.csv")
    assert (scored["score_is"], RANK in scored["warnings"]) == (score_is, is_rank)
    adverso.explain(run, store, "100", out=tmp_path / "one.html")
    assert ("A risk of" in (tmp_path / "one.html").read_text(encoding="utf-8")) != is_rank
    assert [task.score_is for task in record_tasks(run, Store(store))] == [score_is]
    model = LiveModel(run, Store(store))
    found = model.assess(Store(store).of_patient("100"), None, None)
    [prediction] = risk_assessment(model, found, "100", None, None)["prediction"]
    assert ("probabilityDecimal" in prediction) != is_rank
