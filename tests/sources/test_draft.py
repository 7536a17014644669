from datetime import datetime

import pytest
import yaml
from imported import end_of, ingest, write

import adverso
from adverso import AdversoError

COHORT = """
    MRN,Patient Name,DOB,Sex,index_date,creatinine,ward,on_warfarin,bleed_30d,LOS,bleed_date
    84117,Quill,1951-07-19,F,2024-03-01,1.37,Osprey,yes,1,12,2024-03-20
    84118,Zebedee,1962-08-23,M,2024-03-02,0.91,Osprey,no,0,3,
"""


def test_a_draft_imports_and_holds_no_cell_and_no_outcome(tmp_path):
    file = write(tmp_path, {"cohort.csv": COHORT}) / "cohort.csv"
    draft = adverso.new("mapping", file)
    cells = [cell for row in COHORT.split("\n")[2:] for cell in row.strip().split(",") if len(cell) > 3]
    assert len(cells) > 10
    assert not [cell for cell in cells if cell.lower() in draft.lower()]
    assert yaml.safe_load(draft)["tables"]["cohort"]["leave_out"] == ["patient_name", "bleed_30d", "los"]
    store = ingest(tmp_path, file, draft)
    assert store.of("creatinine", "patient", "value") == [("84117", 1.37), ("84118", 0.91)]
    assert store.of("bleed_date", "known_at") == [(end_of(2024, 3, 20),)]
    assert store.people("sex") == {"84117": ("female",), "84118": ("male",)}


def test_a_folder_of_usual_tables(tmp_path):
    files = {
        "patients.csv": "patient_id,birthdate,gender,smoker\n1,1950-01-01,F,yes",
        "admissions.csv": "patient_id,encounter_id,admit_time,discharge_time\n1,7,2024-03-01 08:00,2024-03-09 11:00",
        "diagnoses.csv": "encounter_id,icd10\n7,N17.9",
        "labs.csv": "patient_id,date,time,test_name,result,units\n1,2024-03-02,06:15,INR,>6,",
        "orders.csv": "patient_id,start_date,stop_date,drug,dose\n1,2024-03-02,2024-03-04,warfarin,5",
        "letters.csv": "patient_id,date,note_text\n1,2024-03-09,She was discharged without a rash.",
    }
    source = write(tmp_path / "source", files)
    store = ingest(tmp_path, source, adverso.new("mapping", source))
    assert list(store.ledger.values()) == [(1, {})] * 6
    assert store.of("ICD10/N17.9", "known_at") == [(datetime(2024, 3, 9, 11),)]
    assert store.of("INR", "time", "operator") == [(datetime(2024, 3, 2, 6, 15), ">")]
    assert store.of("warfarin", "domain", "dose", "end_time") == [("drug", 5, datetime(2024, 3, 4))]
    assert "smoker" not in store.codes  # it has no date, and may have been written later


def test_files_named_after_patients_are_not_named(tmp_path):
    source = write(tmp_path / "source", {f"{9100 + n}.txt": f"Time,Parameter,Value\n25:10,HR,{n}" for n in range(12)})
    draft = adverso.new("mapping", source)
    assert "910" not in draft
    assert ("9103", datetime(2000, 1, 2, 1, 10), 3) in ingest(tmp_path, source, draft).of(
        "HR", "patient", "time", "value"
    )


@pytest.mark.parametrize("text", ["84117,Quill,1951-07-19\n84118,Zebedee,1962-08-23", "Quill,Osprey\nZebedee,Heron"])
def test_a_first_row_is_never_taken_for_a_header(text, tmp_path):
    with pytest.raises(AdversoError, match="does not look like a header") as raised:
        adverso.new("mapping", write(tmp_path, {"t.csv": text}) / "t.csv")
    assert "quill" not in str(raised.value).lower()


def test_an_offset_of_unknown_unit_is_asked_about(tmp_path):
    file = write(tmp_path, {"t.csv": "id,time,hr\n1,0,80\n1,5,90"}) / "t.csv"
    with pytest.raises(AdversoError, match="an offset needs a unit"):
        ingest(tmp_path, file, adverso.new("mapping", file))
