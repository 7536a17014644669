import json
from datetime import date, datetime

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from imported import end_of, ingest, write

import adverso
from adverso import AdversoError

TABLES = {
    "subjects": """
        subject_id,birth_date,sex,race,death_date
        1,1950-02-03,F,Asian,
        2,,male,,2024-06-01
        2,,male,,2024-06-01
    """,
    "visits": """
        visit_id,subject_id,start,end
        A,1,2024-03-01 08:00,2024-03-09 11:00
        B,2,2024-04-01,
        A,1,2024-03-01 08:00,2024-03-09 11:00
    """,
    "events": """
        subject_id,code,time,value,unit,domain,end_time,visit_id
        1,ICD10/N17.9,,,,,,A
        ,icd10/e119,,,,,,A
        2,ICD10/K92.2,,,,,,B
        1,RxNorm/140587,2024-03-02 09:00,,,,2024-03-05,A
        1,RxNorm/140587,2024-03-02 09:00,,,,2024-03-05,A
        1,INR,2024-03-02,>6,,,,
        1,INR,2024-03-03,<=6,,,,
        1,NA,2024-03-04,141.5,mmol/L,,,gone
        1,culture,2024-03-05,positive,,,,
        1,walks,2024-03-06,,,,,
        1,dialysis,2024-03-07,,,Procedure,,
        9,INR,2024-03-02,1,,,,
    """,
    "notes": """
        note_id,subject_id,visit_id,time,text
        1,,,,Denies rash.
        2,,A,,Discharged well.
        3,2,,2024-04-02 10:00,Melaena.
    """,
}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    return ingest(tmp_path_factory.mktemp("plain"), {f"{name}.csv": text for name, text in TABLES.items()})


def test_the_ledger_adds_up_and_events_keep_their_repeats(hospital):
    assert hospital.ledger == {
        "subjects": (3, {"exact repeat": 1}),
        "visits": (3, {"exact repeat": 1}),
        "events": (12, {"unknown person": 1}),
        "notes": (3, {}),
    }
    assert len(hospital.of("RxNorm/140587")) == 2
    assert len(hospital.of("Visit/IP")) == 2


def test_people(hospital):
    assert hospital.people("birth", "sex", "race", "death") == {
        "1": (date(1950, 2, 3), "female", "Asian", None),
        "2": (None, "male", None, date(2024, 6, 1)),
        "note 1": (None, None, None, None),
    }


def test_an_event_with_a_visit_and_no_time_is_known_at_its_end(hospital):
    discharge = datetime(2024, 3, 9, 11)
    for code in ("ICD10/N17.9", "ICD10/E11.9"):
        assert hospital.of(code, "patient", "time", "known_at", "billed") == [("1", discharge, discharge, True)]
    [(known,)] = hospital.of("ICD10/K92.2", "known_at")
    assert known.year == 9999
    assert "1 visits have no usable end" in hospital.told


def test_times_and_results(hospital):
    ordered = datetime(2024, 3, 2, 9)
    assert hospital.of("RxNorm/140587", "known_at", "end_known_at")[0] == (ordered, end_of(2024, 3, 5))
    assert hospital.of("INR", "operator", "value", "known_at") == [
        (">", 6, end_of(2024, 3, 2)),
        ("<=", 6, end_of(2024, 3, 3)),
    ]
    assert hospital.of("NA", "value", "unit") == [(141.5, "mmol/L")]
    assert hospital.of("culture", "value", "text_value") == [(None, "positive")]


def test_a_missing_domain_follows_from_the_system_or_the_value(hospital):
    domains = {"ICD10/N17.9": "condition", "RxNorm/140587": "drug", "INR": "measurement", "culture": "measurement"}
    for code, domain in (domains | {"walks": "observation", "dialysis": "procedure"}).items():
        assert hospital.of(code, "domain")[0] == (domain,)


def test_a_note_belongs_to_its_visit_or_to_itself(hospital):
    assert hospital.notes("patient", "known_at") == {
        "1": ("note 1", None),
        "2": ("1", datetime(2024, 3, 9, 11)),
        "3": ("2", datetime(2024, 4, 2, 10)),
    }


@pytest.mark.parametrize("form", ["parquet", "jsonl", "xlsx"])
def test_every_form_gives_the_same_store(form, hospital, tmp_path):
    write(tmp_path / "csv", {f"{name}.csv": text for name, text in TABLES.items()})
    options = pa.csv.ConvertOptions(null_values=[""], strings_can_be_null=True)
    tables = {name: pa.csv.read_csv(tmp_path / "csv" / f"{name}.csv", convert_options=options) for name in TABLES}
    (source := tmp_path / "source").mkdir()
    if form == "xlsx":
        book = pytest.importorskip("openpyxl").Workbook()
        for name, table in tables.items():
            sheet = book.create_sheet(name.title())
            for row in (table.column_names, *(list(row.values()) for row in table.to_pylist())):
                sheet.append(row)
        book.save(source := tmp_path / "hospital.xlsx")
    for name, table in tables.items():
        if form == "parquet":
            pq.write_table(table, source / f"{name}.parquet")
        elif form == "jsonl":
            (source / f"{name}.jsonl").write_text("\n".join(json.dumps(row, default=str) for row in table.to_pylist()))
    assert ingest(tmp_path, source).id == hospital.id


@pytest.mark.parametrize(("name", "patients"), [("subjects", 2), ("visits", 2), ("notes", 3)])
def test_one_table_is_a_source(name, patients, tmp_path):
    store = ingest(tmp_path, {f"{name}.csv": TABLES[name]})
    assert adverso.describe(store.path)["patients"] == patients


def test_a_file_given_alone_is_known_by_its_columns(tmp_path):
    write(
        tmp_path, {"letters.csv": "note_id,text\n7,Rash.\n8,No rash.", "x.csv": "subject_id,code,time\n5,a,2024-01-01"}
    )
    assert ingest(tmp_path / "a", tmp_path / "letters.csv").notes("patient") == {"7": ("7",), "8": ("8",)}
    assert ingest(tmp_path / "b", tmp_path / "x.csv").of("a", "patient") == [("5",)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"events.csv": "subject_id,code\n1,a"}, "events.csv: there is no column time"),
        ({"events.csv": "subject_id,code,time"}, "no usable rows"),
        ({"events.csv": "subject_id,code,time\n1,a,soon"}, "'unreadable time', first at row 1"),
        ({"events.csv": "subject_id,code,time\n,a,2024-01-01"}, "'no person id'"),
        ({"events.csv": "subject_id,code,time\n1,,2024-01-01"}, "'no code'"),
        ({"events.csv": "subject_id,code,visit_id\n1,a,7"}, "a visit_id that the table of visits has"),
        ({"subjects.csv": "subject_id,sex\n1,F\n2,F\n1,M"}, "rows 1 and 3 .* differ in sex"),
        ({"subjects.csv": "subject_id\n1", "events.csv": "subject_id,code,time\n2,a,2024-01-01"}, "none of its pat"),
    ],
)
def test_bad_tables_are_refused(files, message, tmp_path):
    with pytest.raises(AdversoError, match=message):
        ingest(tmp_path, files)
