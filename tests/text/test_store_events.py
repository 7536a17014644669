"""Facts from notes as events of a store."""

from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from imported import Imported, end_of, ingest
from records import BLEED, DRUG, STUDY, Export, code
from small_notes import TERMS, Annotation

import adverso
from adverso.store.history import ROWS, open_history
from adverso.store.store import Store

SOURCE = {
    "subjects.csv": "subject_id,sex,birth_date\n" + "\n".join(f"{id},F,1950-01-01" for id in "abcdef"),
    "visits.csv": "visit_id,subject_id,start,end\nv1,a,2024-03-09,2024-03-12",
    "events.csv": "subject_id,code,time,domain\n"
    + "\n".join(
        f"{id},{event}"
        for id in "abcdef"
        for event in ("lab,2020-01-01,measurement", "RxNorm/11289,2024-03-01,drug", "lab,2025-01-01,measurement")
    ),
    "notes.csv": """note_id,subject_id,visit_id,time,text
        1,a,v1,2024-03-10 09:00,A bleed. The bleed goes on. Takes painaway 5 mg po.
        2,b,,2024-03-10,Denies bleed. Possible stroke.
        3,c,,2024-03-10,Her mother had a bleed.
        4,d,,2024-03-10,History of bleed. Painaway was stopped.
        5,e,,2024-03-10,Return if a bleed occurs. Allergies: penicillin
        6,f,,,A bleed.
        7,f,,2024-03-01,Started warfarin.""",
}
BLEEDS = {"kind": "predict", "exposure": {"codes": ["RxNorm/11289"]}, "outcome": {"codes": ["ICD10/K92"]}}


def add(folder, terms=TERMS):
    done = Annotation(folder, folder / "store", terms, add_to_store=True)
    return done, Imported(folder / "store", {"notes": [], "ledger": []})


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    folder = tmp_path_factory.mktemp("joined")
    ingest(folder, SOURCE)
    return folder, *add(folder)


def test_only_present_facts_about_the_patient_join(joined):
    _, done, store = joined
    nine, day = datetime(2024, 3, 10, 9), (datetime(2024, 3, 10), end_of(2024, 3, 10))
    columns = ("patient", "time", "known_at", "domain", "origin")
    assert store.of("ICD10/K92.2", *columns) == [("a", nine, nine, "condition", "note")]
    assert store.of("ICD10/K92.2", "visit_id") == store.of("Visit/IP", "visit_id")
    assert store.of("House list/p 1", "patient", "dose", "unit", "route") == [("a", 5, "mg", "oral")]
    assert store.of("History/ICD10/K92.2", *columns) == [("d", *day, "observation", "note")]
    assert store.of("Allergy/RxNorm/7980", *columns) == [("e", *day, "observation", "note")]
    assert done.result["store"] == {"events": 5, "drugs_already_recorded": 1, "undated_notes": 1}
    assert store.codes.isdisjoint({"RxNorm/7980", "SNOMED/230690007"})


def test_a_study_has_the_outcome_from_the_note(joined, tmp_path):
    adverso.cohort(BLEEDS | {"risk_days": [1, 30]}, joined[0] / "store", tmp_path / "rows.parquet")
    rows = pq.read_table(tmp_path / "rows.parquet").to_pylist()
    assert {row["subject_id"]: row["label"] for row in rows} == dict.fromkeys("bcdef", 0) | {"a": 1}


def test_no_model_sees_a_fact_before_its_note(joined):
    store = Store(joined[0] / "store")
    ids = dict(zip(*(store.subjects[name].to_pylist() for name in ("source_id", "subject_id")), strict=True))
    moments = [("a", 10, 8), ("a", 10, 9), ("d", 10, 23), ("d", 11, 0)]
    rows = [(row, ids[id], datetime(2024, 3, *moment), []) for row, (id, *moment) in enumerate(moments)]
    connection = next(store.shards()).connect()
    open_history(connection, pa.table(list(map(list, zip(*rows, strict=True))), schema=ROWS))
    assert connection.sql("select row from history where code like '%K92.2' order by row").fetchall() == [(1,), (3,)]


def test_adding_again_replaces_and_a_refresh_keeps(tmp_path):
    before = ingest(tmp_path, SOURCE)
    _, once = add(tmp_path)
    _, twice = add(tmp_path)
    assert before.id != once.id == twice.id
    assert len(ingest(tmp_path, SOURCE, refresh=True).of("ICD10/K92.2", "time")) == 1
    _, emptied = add(tmp_path, "term,system,code,kind\ngout,ICD10,M10,condition")
    assert emptied.id == before.id


def test_a_failure_leaves_the_store_and_the_folder_as_they_were(tmp_path):
    before = ingest(tmp_path, SOURCE)
    with pytest.raises(adverso.AdversoError):
        add(tmp_path, "no,terms\n1,2")
    assert Store(before.path).id == before.id
    assert sorted(path.name for path in tmp_path.iterdir()) == ["source", "store", "terms.csv"]


def test_facts_take_the_vocabularys_concepts(tmp_path):
    export = Export()
    export.patient()._add("note", note_date="2020-03-01", note_text="Started painaway.")
    export._add("note", note_date="2020-03-05", note_text="A bleed.")
    export.patient().drug(DRUG, 0).condition(BLEED, 200)
    export.store(tmp_path)
    done, store = add(tmp_path)
    assert store.of(code(BLEED), "source_code", "origin")[0] == ("ICD10/K92.2", "note")
    assert [row["note_nlp_concept_id"] for row in done.note_nlp()] == [str(DRUG), str(BLEED)]
    assert adverso.cohort(STUDY, store.path, tmp_path / "rows.csv")["cases"] == 1


def test_facts_take_the_local_codes_of_the_same_name_however_often_they_are_added(tmp_path):
    adverso.simulate(tmp_path / "hospital", patients=60)
    ingest(tmp_path, tmp_path / "hospital")
    terms = "term,system,code,kind\nsertraline,ATC,N06AB06,drug\ndyspepsia,ICD10,K30,condition"
    (done, once), (_, twice) = add(tmp_path, terms), add(tmp_path, terms)
    assert not twice.of("Synthetic/sertraline", "origin")  # each is the order of a tablet on that day
    assert done.result["store"]["drugs_already_recorded"] == done.rows("kind").count(("drug",)) > 0
    assert ("ICD10/K30", "note") in twice.of("Synthetic/dyspepsia", "source_code", "origin")
    assert once.id == twice.id


def test_a_fact_from_a_note_is_no_coded_diagnosis_to_detect(tmp_path):
    events = SOURCE["events.csv"] + "\nb,ICD10/K92.2,2024-04-01,condition\nc,ICD10/K92.1,2024-04-01,condition"
    ingest(tmp_path, SOURCE | {"events.csv": events})
    add(tmp_path)
    adverso.cohort({"kind": "detect", "events": ["ICD10/K92.2"]}, tmp_path / "store", tmp_path / "rows.parquet")
    rows = pq.read_table(tmp_path / "rows.parquet").to_pylist()
    assert {row["subject_id"]: row["label"] for row in rows} == {"b": 1, "c": 0}
