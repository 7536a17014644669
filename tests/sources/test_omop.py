import csv
import gzip
import shutil
from datetime import date, datetime

import pyarrow.parquet as pq
import pytest

from adverso import AdversoError, ingest
from adverso.sources.omop import recognises
from adverso.sources.omop.tables import SPECIFICATION
from adverso.store import schema
from adverso.store.store import Store

PERSON = "person_id,year_of_birth\n1,1950\n2,1960\n"
DRUGS = "person_id,drug_concept_id,drug_exposure_start_date\n"
ERAS = "person_id,drug_concept_id,drug_era_start_date,drug_era_end_date\n1,7,2020-01-01,2020-02-01\n"
BASE = {"person": PERSON, "drug_exposure": DRUGS + "1,5,2020-01-01\n2,6,2020-01-02\n"}


@pytest.fixture
def load(tmp_path_factory):
    def load(zipped=False, **files):
        folder = tmp_path_factory.mktemp("omop") / "export"
        folder.mkdir()
        for name, text in (BASE | files).items():
            if text is not None:
                (folder / f"{name}.csv").write_text(text, encoding="utf-8")
        source = shutil.make_archive(folder, "zip", folder.parent, folder.name) if zipped else folder
        return Store(ingest(source, folder.with_name("store"))["store"])

    return load


def events(store, *columns):
    rows = [row for shard in store.shards() for row in pq.read_table(shard.events).to_pylist()]
    return [tuple(row[name] for name in columns) for row in rows if row["domain"] != "person"]


def set_aside(store, table):
    return next(entry["set_aside"] for entry in store.ledger if entry["table"] == table)


def said(store, words):
    return any(words in note for note in store.manifest["notes"])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["PERSON.csv", "2b_measurement.csv"], True),
        (["drug_exposure_001.csv"], True),
        (["subjects.csv", "events.csv", "measurement.csv"], False),
        (["patients.csv", "admissions.csv", "note.csv"], False),
    ],
)
def test_only_omop_is_recognised(tmp_path, names, expected):
    for name in names:
        (tmp_path / name).touch()
    assert recognises(tmp_path) == expected


def test_notes_and_cohorts_are_stored(load):
    store = load(
        note='note_id,person_id,note_date,note_title,note_text,visit_occurrence_id\n8,1,2020-01-03,Letter,"A,\nb",4\n'
        "9,3,2020-01-03,,c,\n",
        cohort="cohort_definition_id,subject_id,cohort_start_date,cohort_end_date\n"
        "4,2,2020-01-01,\n4,3,2020-01-01,2020-01-02\n5,1,2020-01-05,2020-01-04\n",
    )
    known = datetime(2020, 1, 3, 23, 59, 59, 999999)
    [note] = next(store.shards()).read_notes().to_pylist()
    assert tuple(note.values()) == (1, "8", "4", datetime(2020, 1, 3), known, "Letter", "A,\nb")
    assert [tuple(row.values()) for row in store.read(schema.COHORTS_FILE).to_pylist()] == [
        (4, 2, date(2020, 1, 1), None)
    ]
    assert set_aside(store, "note") == {"unknown person": 1}
    assert set_aside(store, "cohort") == {"unknown person": 1, "ends before it starts": 1}


def test_notes_alone_make_a_store(load):
    store = load(drug_exposure=DRUGS, note="note_id,person_id,note_date,note_text\n8,1,2020-01-03,Rash\n")
    assert (store.manifest["clinical_notes"], events(store, "code")) == (1, [])


def test_notes_whose_text_was_withheld_do_not_stop_the_import(load):
    store = load(note="note_id,person_id,note_date\n8,1,2020-01-03\n")
    assert set_aside(store, "note") == {"table not used": 1}
    assert said(store, "no column note_text")


@pytest.mark.parametrize("detailed", [None, DRUGS])
def test_eras_stand_in_for_an_absent_or_empty_table(load, detailed):
    store = load(drug_exposure=detailed, drug_era=ERAS)
    end = datetime(2020, 2, 1, 23, 59, 59, 999999)
    assert events(store, "code", "domain", "end_known_at") == [("OMOP/7", "drug", end)]
    assert said(store, "drugs come from drug_era")


def test_eras_never_double_a_detailed_table(load):
    store = load(drug_era=ERAS)
    assert events(store, "code") == [("OMOP/5",), ("OMOP/6",)]
    assert set_aside(store, "drug_era") == {"table not used": 1}


def test_a_transfer_is_an_event_but_no_admission(load):
    store = load(
        visit_detail="person_id,visit_detail_concept_id,visit_detail_start_date,visit_detail_source_value\n"
        "1,32037,2020-02-01,stay 77\n1,9201,2020-02-01,\n",
        concept="concept_id,concept_name,vocabulary_id,concept_code\n32037,Intensive Care,Visit,OMOP4822460\n",
        concept_ancestor="ancestor_concept_id,descendant_concept_id\n9201,32037\n",
    )
    assert ("VisitDetail/32037", None, "observation") in events(store, "code", "source_code", "domain")
    [ward] = [row for row in store.codes.to_pylist() if row["code"].startswith("Visit")]
    assert (ward["description"], ward["ancestors"]) == ("Intensive Care", [])
    assert set_aside(store, "visit_detail") == {"says no more than its visit": 1}


def test_parts_in_an_archive_give_the_same_store(load):
    parts = {"drug_exposure_1": DRUGS + "1,5,2020-01-01\n", "drug_exposure_2": DRUGS + "2,6,2020-01-02\n"}
    assert load(zipped=True, drug_exposure=None, **parts).id == load().id


@pytest.mark.parametrize(
    "row", ["1,2,40,2020-01-01,,32821,,,,,,X,,\n", "1,2,40,2020-01-01,,,,32821,,,,,,X,,\n"], ids=["5.3", "5.4"]
)
def test_a_file_without_a_header_is_read_by_its_width(load, row):
    person = "2,8532,1960" + "," * 15 + "\n"
    store = load(person=person, drug_exposure=None, death="", procedure_occurrence=row)
    assert events(store, "subject_id", "code", "source_code", "billed") == [(2, "OMOP/40", "X", True)]
    assert store.subjects["sex"].to_pylist() == ["female"]


def test_a_file_without_a_header_and_of_another_width_is_refused(load):
    with pytest.raises(AdversoError, match="no header, and 4 columns where 14 or 16"):
        load(procedure_occurrence="1,2,40,2020-01-01\n")


def test_column_orders_are_those_of_the_specification(shared_data):
    for version, index in (("5.4", 0), ("5.3", -1)):
        with (shared_data / f"omop-cdm-spec/OMOP_CDMv{version}_Field_Level.csv").open(encoding="latin-1") as file:
            fields = [(row["cdmTableName"].lower(), row["cdmFieldName"].lower()) for row in csv.DictReader(file)]
        for table in {table for table, _ in fields}:
            if orders := SPECIFICATION[table]:
                assert orders[index] == [field for name, field in fields if name == table]


def rows_in(path):
    opened = gzip.open if path.suffix == ".gz" else open
    with opened(path, "rt", encoding="utf-8", newline="") as file:
        tabs = "\t" in file.readline() or path.parent.name == "omop-tab-100"
        return sum(1 for row in (file if tabs else csv.reader(file)) if row)


@pytest.mark.parametrize("name", ["omop-gibleed", "omop-mimic-iv-demo", "omop-synthea27nj", "omop-tab-100"])
def test_the_ledger_has_every_row_of_every_file(shared_data, tmp_path, name):
    result = ingest(shared_data / name, tmp_path / "store")
    files = {path.name.lower().split(".")[0]: rows_in(path) for path in (shared_data / name).glob("*.[ct]sv*")}
    files = {stem.removeprefix("2b_").replace("devices", "device"): rows for stem, rows in files.items() if rows}
    assert {entry["table"]: entry["read"] for entry in result["ledger"] if entry["read"]} == files
    if name == "omop-tab-100":
        stored = {entry["table"]: entry["stored"] for entry in result["ledger"]}
        assert (stored["death"], stored["measurement"], stored["observation"]) == (14, 507, 507)
        assert stored["device_exposure"] == files["device_exposure"]
