from datetime import date, datetime

import pytest
from imported import end_of, ingest

import adverso
from adverso import AdversoError

# The files that `adverso new mapping` describes.
FILES = {
    "patients.csv": """
        Patient No,born,gender,died
        1,03/02/1950,2.0,
        2,?,1,01/06/2024
    """,
    "stays.csv": """
        patient_no,stay_no,admitted,discharged,weight,ward,diagnosis_1,diagnosis_2,dialysis,fell_on,readmitted,bed
        1,10,01/03/2024 08:00,09/03/2024 11:00,70.5,surgery,N179,E11.9,Yes,04/03/2024,1,7
        2,11,01/04/2024,02/04/2024,unknown,,K92.2,,no,,0,8
    """,
    "labs-2023.csv": "patient_no,day,hour,test,result,unit\n1,02/03/2024,2:30 PM,hb,13.5,g/dL",
    "labs-2024.csv": "patient_no,day,hour,test,result,unit\n1,03/03/2024,,HB,0.0,g/dL\n3,03/03/2024,,K,4,",
    "drugs.csv": "stay_no,hours_in,atc,dose,route,state\n10,16:00,B01AA03,5,PO,given\n10,2,B01AA03,5,PO,Cancelled",
    "letters.csv": "patient_no,letter_no,written,body\n2,L1,02/04/2024,Melaena.",
}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return ingest(tmp_path_factory.mktemp("example"), FILES, adverso.new("mapping"))


def one_table(folder, text, keys, **options):
    return ingest(folder, {"t.csv": text}, f"tables: {{t: {{subject_id: id, {keys}}}}}", **options)


def test_the_ledger_counts_rows_whatever_the_layout(example):
    assert example.ledger == {
        "patients": (2, {}),
        "stays": (2, {}),
        "labs": (3, {"unknown person": 1}),
        "drugs": (2, {"left out by the mapping": 1}),
        "letters": (1, {}),
    }
    assert "These columns of stays were not read: bed." in example.told


def test_wide_columns(example):
    admitted, discharged = datetime(2024, 3, 1, 8), datetime(2024, 3, 9, 11)
    assert example.of("weight", "value", "unit", "known_at") == [(70.5, "kg", admitted)]
    for code in ("ward//surgery", "ICD10/N17.9", "ICD10/E11.9", "dialysis"):
        assert example.of(code, "patient", "known_at", "visit_id") == [("1", discharged, 10)]
    assert example.of("ICD10/K92.2", "known_at") == [(end_of(2024, 4, 2),)]
    assert example.of("fall", "time", "known_at") == [(datetime(2024, 3, 4), end_of(2024, 3, 4))]
    assert not any("readmitted" in code for code in example.codes)


def test_long_rows_people_and_notes(example):
    assert example.of("LOINC/718-7", "known_at", "value", "source_code") == [
        (datetime(2024, 3, 2, 14, 30), 13.5, "hb"),
        (end_of(2024, 3, 3), None, "HB"),
    ]
    midnight = datetime(2024, 3, 2)  # an offset that lands on midnight is still a time of day
    assert example.of("ATC/B01AA03", "patient", "known_at", "dose", "route") == [("1", midnight, 5, "oral")]
    assert example.people("birth", "sex", "death") == {
        "1": (date(1950, 2, 3), "female", None),
        "2": (None, "male", date(2024, 6, 1)),
    }
    assert example.notes("patient", "known_at") == {"L1": ("2", end_of(2024, 4, 2))}


@pytest.mark.parametrize(
    ("offset", "time", "happened", "known"),
    [
        ("48:00", "unit: hours", datetime(2000, 1, 3), datetime(2000, 1, 3)),
        ("-0:30", "unit: hours", datetime(1999, 12, 31, 23, 30), datetime(1999, 12, 31, 23, 30)),
        ("2", "unit: weeks, since: 2020-01-01", datetime(2020, 1, 15), end_of(2020, 1, 15)),
        ("-90", "unit: minutes, since: at", datetime(2024, 3, 1, 6, 30), datetime(2024, 3, 1, 6, 30)),
        ("3", "unit: hours, since: day", datetime(2024, 3, 1, 3), datetime(2024, 3, 2, 2, 59, 59, 999999)),
    ],
)
def test_offsets(offset, time, happened, known, tmp_path):
    text = f"id,at,day,gap,x\n1,2024-03-01 08:00,2024-03-01,{offset},5"
    store = one_table(tmp_path, text, f"time: {{offset: gap, {time}}}, columns: {{x: result}}")
    assert store.of("x", "time", "known_at") == [(happened, known)]


def test_an_order_is_by_number_within_each_patient(tmp_path):
    keys = "time: {order: n, days_apart: 7}, columns: {x: result, age: age}"
    store = one_table(tmp_path, "id,n,x,age\n1,10,3,61\n2,50,9,[70-80)\n1,9,2,60\n1,10,4,61", keys)
    assert store.of("x", "value", "time") == [
        (2, datetime(2000, 1, 1)),
        (3, datetime(2000, 1, 8)),
        (4, datetime(2000, 1, 8)),
        (9, datetime(2000, 1, 1)),
    ]
    assert store.people("birth") == {"1": (date(1940, 1, 1),), "2": (date(1924, 12, 31),)}
    assert "only an order" in store.told


def test_undated_facts_hold_from_the_first_record(tmp_path):
    files = {"people.csv": "id,age,smoker\n1,40,Y", "labs.csv": "id,on,hb\n1,2020-05-01,9\n1,2020-01-01 07:00,8"}
    mapping = """
        tables:
          people: {subject_id: id, time: first record, columns: {age: age, smoker: yes_no}}
          labs: {subject_id: id, time: on, columns: {hb: }}
    """
    store = ingest(tmp_path, files, mapping)
    assert store.people("birth") == {"1": (date(1980, 1, 1),)}
    assert store.of("smoker", "known_at") == [(datetime(2020, 1, 1, 7),)]


def test_a_wide_row_is_set_aside_once_and_lost_cells_are_told(tmp_path):
    rows = ["1,7,2024-01-01,1,yes"] * 2 + ["2,7,2024-01-01,,no", "3,7,soon,1,yes", "4,7,2024-01-01,2,maybe", ",,,,"]
    text, keys = "\n".join(["id,row,day,a,b", *rows]), "row_id: row, time: day, columns: {a: result, b: yes_no}"
    store = one_table(tmp_path, text, keys, keep_going=True)
    assert store.ledger["t"] == (6, {"exact repeat": 1, "no value": 1, "unreadable time": 1, "empty row": 1})
    assert (store.of("a", "patient"), store.of("b", "patient")) == ([("1",), ("4",)], [("1",)])
    assert "1 of the 3 cells in column b can't be used (neither yes nor no)" in store.told
    with pytest.raises(AdversoError, match=r"column b can't be used .* under `values` or `missing`"):
        one_table(tmp_path / "again", text.replace("soon", "2024-01-02"), keys)


def test_words_stay_words(tmp_path):
    text = "id;day;a;b;it's {c};position\n1;2024-01-01;No;00100;'); drop;supine\n2;2024-01-01;Up;1,5;{0};prone"
    columns = 'a: {values: {No: 0, Up: 2}}, b: {missing: [00100]}, "it\'s {c}": category, position: category'
    store = one_table(tmp_path, text.replace("');", "')"), f"time: day, columns: {{{columns}}}")
    assert (store.of("a", "value"), store.of("b", "value")) == ([(0,), (2,)], [(1.5,)])
    assert {"it's {c}//') drop", "it's {c}//{0}", "position//prone"} <= store.codes


def test_a_visit_may_be_repeated_on_each_of_its_rows(tmp_path):
    text = "id,in,out,dx\n1,2024-01-01,2024-01-05,8.45\n1,2024-01-01,2024-01-05,250.00"
    store = one_table(tmp_path, text, "visit_start: in, visit_end: out, code: dx, defaults: {system: ICD9}")
    assert store.of("Visit/IP", "end_time") == [(datetime(2024, 1, 5),)]
    assert store.of("ICD9/008.45", "known_at") == store.of("ICD9/250.00", "known_at") == [(end_of(2024, 1, 5),)]


def test_a_folder_for_each_patient(tmp_path):
    files = {f"{patient}/vitals.csv": "hour,hr\n1,80\n2,90" for patient in ("P1", "p2")}
    keys = "file: '*/vitals.csv', subject_id: folder name, time: {offset: hour, unit: hours}, columns: {hr: result}"
    store = ingest(tmp_path, files, f"tables: {{vitals: {{{keys}}}}}")
    assert sorted(store.of("hr", "patient", "value")) == [("P1", 80), ("P1", 90), ("p2", 80), ("p2", 90)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("time: day, colums: {x: result}", "mapping.yaml: in 'tables.t', unknown key 'colums'. Did you mean 'columns'"),
        ("time: day, columns: {x: categry}", "Did you mean 'category'"),
        ("time: dya, columns: {x: result}", "t.csv: there is no column 'dya'.* Did you mean 'day'"),
        ("time: {offset: x}, columns: {x: result}", "an offset needs a unit"),
        ("time: {offset: day, unit: days}, columns: {x: result}", "Write offsets as numbers"),
        ("columns: {x: result}", "its events have no time"),
        ("time: day, value: x", "'value' needs the key 'code'"),
        ("time: day", "nothing would be imported"),
        ("file: tt.csv, time: day, code: x", "no table file in it matches 'tt.csv'. Did you mean 't.csv'"),
        ("file: ../mapping.yaml, time: day, code: x", "no table file in it matches"),
    ],
)
def test_bad_mappings_are_refused(keys, message, tmp_path):
    with pytest.raises(AdversoError, match=message):
        one_table(tmp_path, "id,day,x\n1,2024-01-01,5", keys)


def test_a_category_is_one_whatever_its_case_and_a_dash_is_no_patient(tmp_path):
    text = "id,day,ward\n-,,\n1,2024-01-01,Surgery\n2,2024-01-01,SURGERY "
    store = one_table(tmp_path, text, "time: day, columns: {ward: category}", keep_going=True)
    assert store.of("ward//surgery", "patient") == [("1",), ("2",)]
    assert set(store.people()) == {"1", "2"}


def test_points_beside_decimal_commas_are_asked_about(tmp_path):
    with pytest.raises(AdversoError, match="column platelets: other columns have decimal commas"):
        one_table(tmp_path, "id;day;k;platelets\n1;2024-01-01;4,5;1.250", "time: day, columns: {k, platelets}")
