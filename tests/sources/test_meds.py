import json
import shutil
from datetime import date, datetime

import duckdb
import meds
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from records import CREATININE, STUDY, TABLET, ULCER_BLEED, Export

import adverso
from adverso import AdversoError
from adverso.store.concept_sets import ConceptSet
from adverso.store.store import Store

DEMOS = ("mimic-iv-demo", "meds-mimic-iv-demo")
TYPES = {"subject_id": pa.int64(), "time": pa.timestamp("us"), "code": pa.string(), "numeric_value": pa.float32()}


def at(day, hour=0):
    return datetime(2150, 3, day, hour)


def row(subject, time, code, value=None, **more):
    return {"subject_id": subject, "time": time, "code": code, "numeric_value": value, **more}


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    names = dict.fromkeys(name for each in rows for name in each)
    pq.write_table(pa.table({n: pa.array([each.get(n) for each in rows], TYPES.get(n)) for n in names}), path)


def query(store, sql):
    with duckdb.connect() as database:
        for name, files in {"events": "data/*", "subjects": "metadata/subjects", "notes": "notes/*"}.items():
            if name in sql:
                database.read_parquet(str(store / f"{files}.parquet")).create_view(name)
        return database.sql(sql).fetchall()


def event(store, original, columns):
    [found] = query(store, f"select {columns} from events where source_code = '{original}'")
    return found


SPELLINGS = {
    "DIAGNOSIS//ICD//10//K922": ("ICD10/K92.2", "condition", None),
    "DIAGNOSIS//ICD//9//0389": ("ICD9/038.9", "condition", None),
    "PROCEDURE//ICD//9//4513": ("ICD9Proc/45.13", "procedure", None),
    "PROCEDURE//ICD//10//0DJD8ZZ": ("ICD10PCS/0DJD8ZZ", "procedure", None),
    "DRG//HCFA//378//G.I. HEMORRHAGE W CC": ("DRG/HCFA-378", "observation", None),
    "LAB//50912//mg/dL": ("LOINC/2160-0", "measurement", "mg/dL"),
    "LAB//50912//UNK": ("LOINC/2160-0", "measurement", None),
    "LAB//51491///hpf": ("ITEM/51491", "measurement", "/hpf"),
    "LAB//urea/creatinine//ratio": ("LAB//urea/creatinine", "measurement", "ratio"),
    "LOINC//718-7//g/dL": ("LOINC/718-7", "measurement", "g/dL"),
    "SNOMED/74474003": ("SNOMED/74474003", "condition", None),
    "RxNorm//140587//start": ("RxNorm/140587", "drug", None),
    "RxNorm//140587//end": ("RxNorm//140587//end", "observation", None),
    "MEDICATION//START//Metoprolol  Tartrate": ("DRUG/metoprolol tartrate", "drug", None),
    "MEDICATION//STOP//Metoprolol Tartrate": ("MEDICATION//STOP//Metoprolol Tartrate", "observation", None),
    "MEDICATION//Ampicillin/Sulbactam//Administered": ("DRUG/ampicillin/sulbactam", "drug", None),
    "MEDICATION//Painaway": ("DRUG/painaway", "drug", None),
    "INFUSION_START//225975": ("RxNorm/1857598", "drug", None),
    "INFUSION_END//225975": ("INFUSION_END//225975", "observation", None),
    "it's local": ("it's local", "observation", None),
}
PARENTS = {
    "LAB//50912//mg/dL": ["LOINC/2160-0"],
    "INFUSION_START//225975": ["RxNorm/1857598"],
    "INFUSION_END//225975": ["RxNorm/1857598"],
    "MEDICATION//Painaway": ["ATC/M01AH01"],
    "SNOMED/74474003": ["SNOMED/131148009", None],
    "SNOMED/131148009": ["SNOMED/404684003"],
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    source, store = tmp_path_factory.mktemp("meds"), tmp_path_factory.mktemp("stores") / "store"
    first = [
        row(1, None, "GENDER//F"),
        row(1, None, "HEIGHT", 170),
        row(1, datetime(2100, 5, 4), "MEDS_BIRTH//x"),
        row(1, at(1, 8), "HOSPITAL_ADMISSION//URGENT", hadm_id=7, race="ASIAN"),
        row(1, at(1, 9), "ICD10CM/N17.9", hadm_id=7),
        row(1, at(2, 9), "CREATININE", 1.2),
        row(1, at(2, 9), "TROPONIN", text_value="<0.01"),
        row(1, at(2, 9), "REPORT", text_value="No bleeding. " * 50),
        row(1, at(3, 9), "MEDICATION//Heparin//Not Given"),
        row(1, at(3, 9), "MEDICATION//Heparin//Stopped"),
        row(1, at(9, 15), "HOSPITAL_DISCHARGE//HOME", hadm_id=7),
        row(1, at(20, 6), "MEDS_DEATH//cardiac"),
    ]
    stays = [(1, "ADMISSION//a"), (3, "ADMISSION//b"), (5, "ADMISSION//c"), (5, "DISCHARGE"), (8, "DISCHARGE")]
    write(source / "data/train/0.parquet", first)
    write(source / "data/train/more/1.parquet", [row(2, at(1, 9), code) for code in SPELLINGS])
    write(source / "data/held_out/0.parquet", [row(3, at(day, 9), code) for day, code in stays])
    write(source / "data/.logs/0.parquet", [row(9, at(1), "never read")])
    write(source / "metadata/codes.parquet", [{"code": c, "parent_codes": p} for c, p in PARENTS.items()])
    write(source / "metadata/subject_splits.parquet", [{"subject_id": 1, "split": "held_out"}])
    return store, adverso.ingest(source, store)


def test_a_birth_may_have_a_suffix_and_a_subject_may_have_none(imported):
    store, result = imported
    assert query(store, "select source_id, birth, death, sex, race from subjects") == [
        ("1", date(2100, 5, 4), date(2150, 3, 20), "female", "ASIAN"),
        ("2", None, None, None, None),
        ("3", None, None, None, None),
    ]
    assert any("2 of 3 subjects have no MEDS_BIRTH" in note for note in result["notes"])


@pytest.mark.parametrize("original", SPELLINGS)
def test_codes_are_spelled_as_from_other_sources(imported, original):
    assert event(imported[0], original.replace("'", "''"), "code, domain, unit") == SPELLINGS[original]


@pytest.mark.parametrize(
    ("listed", "found"),
    [
        ("SNOMED/404684003", "SNOMED/74474003"),
        ("ATC/M01", "DRUG/painaway"),
        ("DRUG/metoprolol", "DRUG/metoprolol tartrate"),
        ("ITEM/50912", "LAB//50912//mg/dL"),
    ],
)
def test_parents_give_descendants(imported, listed, found):
    assert found in ConceptSet(codes=[listed]).resolve(Store(imported[0])).codes


def test_a_bill_is_known_when_its_stay_ends(imported):
    assert event(imported[0], "HOSPITAL_ADMISSION//URGENT", "code, end_time") == ("Visit/IP", at(9, 15))
    assert query(imported[0], "select time, known_at from events where code = 'ICD10/N17.9'") == [(at(1, 9), at(9, 15))]


def test_stays_without_ids_end_before_the_next_begins(imported):
    ends = query(imported[0], "select end_time from events where subject_id = 3 and domain = 'visit' order by time")
    assert ends == [(None,), (at(5, 9),), (at(8, 9),)]
    assert any("1 admissions have no discharge" in note for note in imported[1]["notes"])


def test_values_static_rows_and_long_texts(imported):
    store = imported[0]
    assert event(store, "CREATININE", "value, domain") == (1.2, "measurement")
    assert event(store, "TROPONIN", "operator, value, text_value") == ("<", 0.01, None)
    assert event(store, "HEIGHT", "time, value") == (at(1, 8), 170)
    assert query(store, "select subject_id, title, text from notes") == [(1, "REPORT", "No bleeding. " * 50)]


def test_the_ledger_counts_every_row_and_the_notes_name_the_unused_split(imported):
    data, _, splits = imported[1]["ledger"]
    assert (data["read"], data["stored"], splits["read"], splits["stored"]) == (37, 35, 1, 0)
    assert data["set_aside"] == {"a drug stopped or checked, with no dose": 1, "dose not given": 1}
    assert any("own subject_splits are not used" in note for note in imported[1]["notes"])


def test_a_bare_dataset_from_omop_in_the_layout_of_0_3(tmp_path):
    rows = [
        row(5, datetime(2100, 1, 1), "Gender/M"),
        row(5, at(1, 8), "Visit/IP", visit_id=3, end=at(4, 8), table="visit"),
        row(5, at(2, 8), "SNOMED/73761001", table="procedure", known_at=at(3, 8)),
        row(5, at(2, 8), "ICD9CM/578.9", visit_id=3, table="condition"),
    ]
    write(tmp_path / "in/data/0.parquet", [{"patient_id": each.pop("subject_id")} | each for each in rows])
    adverso.ingest(tmp_path / "in/data", tmp_path / "store")
    assert query(tmp_path / "store", "select code, domain, known_at from events order by code") == [
        ("GENDER//male", "person", None),
        ("ICD9/578.9", "condition", at(4, 8)),
        ("SNOMED/73761001", "procedure", at(3, 8)),
        ("Visit/IP", "visit", at(1, 8)),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (None, "no Parquet file"),
        ([{"patient_id": 1, "events": [{"time": at(1)}]}], "MEDS 0.1 or 0.2"),
        ([{"subject_id": 1, "time": at(1)}], "no column code"),
        ([row(1, at(1), "MEDS_BIRTH")], "no timed events"),
        ([row(None, at(1), "X")], "no row with a subject_id"),
    ],
)
def test_a_broken_dataset_is_named(tmp_path, rows, cause):
    (tmp_path / "in/metadata").mkdir(parents=True)
    (tmp_path / "in/metadata/dataset.json").write_text("{}")
    if rows:
        write(tmp_path / "in/data/0.parquet", rows)
    with pytest.raises(AdversoError, match=cause):
        adverso.ingest(tmp_path / "in", tmp_path / "store")


def assert_follows_meds(store):
    codes = pq.read_table(store / meds.code_metadata_filepath)
    splits = pq.read_table(store / meds.subject_splits_filepath)
    meds.CodeMetadataSchema.validate(codes)
    meds.SubjectSplitSchema.validate(splits)
    meds.DatasetMetadataSchema.validate(json.loads((store / meds.dataset_metadata_filepath).read_text()))
    assert set(splits["split"].to_pylist()) <= {meds.train_split, meds.tuning_split, meds.held_out_split}
    runs = []
    for path in (store / meds.data_subdirectory).rglob("*.parquet"):
        data = pq.read_table(path)
        meds.DataSchema.validate(data)
        assert set(data["code"].unique().to_pylist()) <= set(codes["code"].to_pylist())
        subjects, times = data["subject_id"].to_numpy(), data["time"].cast(pa.int64()).fill_null(-(2**62)).to_numpy()
        same = subjects[1:] == subjects[:-1]
        assert (np.diff(times)[same] >= 0).all()
        runs += [subjects[0], *subjects[1:][~same]]
    assert len(runs) == len(set(runs)) > 0  # so each subject is contiguous, and in one file
    assert set(runs) <= set(splits["subject_id"].to_pylist())


def test_stores_from_meds_follow_meds(imported):
    assert_follows_meds(imported[0])


def test_a_store_from_omop_follows_meds_and_reads_back_whole(tmp_path):
    export = Export().patient("ann", died=40.5).stay(1, 0.25, 8.5).condition(ULCER_BLEED, 0, billed=True, visit=1)
    export.drug(TABLET, 1.25, 5, route=4132161).lab(CREATININE, 2.5, 1.23456789, operator=4172704)
    export.patient("bob", born=None, female=False).stay(2, 3, None).condition(ULCER_BLEED, 3, billed=True, visit=2)
    export.patient("cy", born=None).tables["person"][-1]["gender_concept_id"] = 0
    export.tables["note"].append({"note_id": "n1", "person_id": "ann", "note_date": "2020-03-02", "note_text": "Well."})
    export.store(tmp_path)
    first, bare, second = (tmp_path / name for name in ("store", "bare", "second"))
    shutil.copytree(first, bare, ignore=shutil.ignore_patterns("adverso.json"))
    adverso.ingest(bare, second)
    for name in ("events", "subjects", "notes"):
        rows = f"select columns(lambda c: c not like 'own_%') from {name} order by all"
        assert query(second, rows) == query(first, rows) != []
    assert ConceptSet(**STUDY["exposure"]).resolve(Store(second)) == ConceptSet(**STUDY["exposure"]).resolve(
        Store(first)
    )
    assert Store(second).id == Store(first).id
    assert_follows_meds(first)


@pytest.fixture(scope="module")
def demos(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    return {name: (folder / name, adverso.ingest(shared_data / name, folder / name)) for name in DEMOS}


@pytest.mark.parametrize("name", DEMOS)
def test_each_demo_gives_100_patients_and_a_ledger_of_all_its_rows(shared_data, demos, name):
    store, result = demos[name]
    files = [*(shared_data / name).glob("*/*.csv.gz"), *(shared_data / name).rglob("*.parquet")]
    rows = sum(duckdb.sql(f"select count(*) from '{path}'").fetchall()[0][0] for path in files)
    assert (result["patients"], sum(entry["read"] for entry in result["ledger"])) == (100, rows)
    assert query(store, "select count(death) from subjects") == [(31,)]
    injured = "select count(distinct visit_id) from events where code like 'ICD9/584%' or code like 'ICD10/N17%'"
    assert query(store, injured) == [(70,)]
    assert_follows_meds(store)


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        (
            "select subject_id, visit_id, code, known_at from events where code like 'ICD%' and domain = 'condition'",
            4506,
        ),
        ("select subject_id, visit_id, code, time, known_at from events where code similar to 'ICD(9P|10P).*'", 722),
        ("select subject_id, visit_id, code from events where code like 'DRG/%'", 454),
        ("select subject_id, visit_id, time, end_time from events where code = 'Visit/IP'", 275),
        ("select source_id, birth, death, sex, race, split from subjects", 100),
    ],
)
def test_the_two_demos_agree(demos, sql, rows):
    native, converted = (query(store, f"{sql} order by all") for store, _ in demos.values())
    assert native == converted
    assert len(native) == rows
