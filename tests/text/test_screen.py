import csv
import json
import zipfile

import openpyxl
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import adverso
from adverso import AdversoError
from adverso.cli.main import app
from adverso.report import screen_list


def write(path, *rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def screened(source, **options):
    """The result, the stays and the evidence."""
    out = source.parent / "run"
    result = adverso.screen(source, out, **options)
    return result, *(pq.read_table(out / name).to_pylist() for name in ("stays.parquet", "evidence.parquet"))


def sheet(result, name):
    heading, *rows = openpyxl.load_workbook(result["list"])[name].iter_rows()
    return [dict(zip((cell.value for cell in heading), row, strict=True)) for row in rows]


NOTES = {  # the text, and its points worked out by hand
    "pair": ("Seen today. She has a rash due to amoxicillin. Home tomorrow.", 10),
    "two": ("Rash due to amoxicillin. Rash due to amoxicillin. Now nausea, and headache.", 10 + 1 / 2 + 1 / 4),
    "possible": ("Rash, possibly due to amoxicillin.", 6),
    "severe": ("Admitted with Stevens-Johnson syndrome.", 5),
    "history": ("History of rash due to amoxicillin.", 2.5),
    "allergy": ("Allergies: penicillin (rash)", 2.5),
    "chinese": ("服用阿莫西林后出现皮疹。", 10),
    "near": ("She takes metformin and has nausea.", 2),
    "typical": ("She has nausea.", 1),
    "denied": ("Denies rash or nausea.", 0),
    "unrelated": ("The rash is not related to amoxicillin.", 0),
    "advice": ("Amoxicillin can cause rash. Call if nausea occurs.", 0),
    "family": ("Her mother had a rash due to amoxicillin.", 0),
    "indication": ("Metformin for diabetes.", 0),
    "empty": ("", 0),
}


def test_a_spreadsheet_of_ids_and_texts_is_ranked_as_worked_by_hand(tmp_path):
    notes = write(tmp_path / "ward.csv", ("id", "text"), *((name, text) for name, (text, _) in NOTES.items()))
    result, stays, evidence = screened(notes)
    assert {stay["note_id"]: stay["points"] for stay in stays} == {name: n for name, (_, n) in NOTES.items() if n}
    assert [stay["rank"] for stay in stays] == list(range(1, 10))
    assert [stay["points"] for stay in stays] == sorted((stay["points"] for stay in stays), reverse=True)
    assert (result["stays"], result["listed"]) == (len(NOTES), 9)
    [row] = [row for row in evidence if row["note_id"] == "pair"]
    text = NOTES["pair"][0]
    assert (text[row["start"] : row["end"]], text[row["drug_start"] : row["drug_end"]]) == ("rash", "amoxicillin")
    assert row["sentence"] == "She has a rash due to amoxicillin."
    first = sheet(result, "Stays")[0]
    assert (first["Note"].value, first["Suspected drugs"].value.lower()) == ("two", "amoxicillin")
    assert first["What the notes say"].value == "Rash due to amoxicillin.\nNow nausea, and headache."
    assert json.loads((tmp_path / "run/metrics.json").read_text(encoding="utf-8"))["listed"] == 9


@pytest.fixture
def hospital(tmp_path):
    folder = tmp_path / "hospital"
    visits = [("A-1", "p1"), ("A-2", "p1"), ("A-3", "p2"), ("44", "p3"), ("45", "p3")]
    write(
        folder / "visits.csv",
        ("visit_id", "subject_id", "start", "end"),
        *((*each, "2024-03-01", "2024-03-09") for each in visits),
    )
    write(
        folder / "events.csv",
        ("subject_id", "visit_id", "code", "time"),
        ("p1", "A-1", "ICD10/L27.0", ""),
        ("p1", "A-2", "ICD10/I10", ""),
        ("p2", "A-3", "ICD10/Y44.2", ""),
        ("p3", "44", "ICD9/E934.2", ""),
        ("p3", "45", "ICD10/T38.3X6A", ""),  # underdosing
        ("p3", "", "ICD10/T78.4", "2024-05-05"),
    )
    return folder


def test_codes_and_notes_of_one_visit_come_together(hospital):
    write(
        hospital / "notes.csv",
        ("note_id", "subject_id", "visit_id", "time", "text"),
        ("n1", "p1", "A-1", "2024-03-02", "Rash due to amoxicillin."),
        ("n2", "p1", "A-1", "2024-03-03", "Still has a rash."),
        ("n3", "p1", "A-2", "2024-03-03", "Well."),
    )
    result, stays, evidence = screened(hospital)
    assert [(stay["subject_id"], stay["visit_id"], stay["points"]) for stay in stays] == [
        ("p1", "A-1", 10 + 8 / 2),
        ("p2", None, 8),  # the store has only a hash of A-3
        ("p3", "44", 8),
        ("p3", None, 3),
    ]
    assert (stays[0]["codes"], stays[0]["start"].day, stays[0]["end"].day) == ("ICD10/L27.0", 1, 9)
    assert [(row["kind"], row["visit_id"]) for row in evidence[:3]] == [
        (kind, "A-1") for kind in ("pair", "code", "typical")
    ]
    assert (result["stays"], result["patients"], result["without_visit_id"]) == (6, 3, 1)


def test_a_store_without_notes_is_screened_by_its_codes(hospital, tmp_path):
    adverso.ingest(hospital, tmp_path / "store")
    result, stays, _ = screened(tmp_path / "store")
    assert sorted(stay["codes"] for stay in stays) == ["ICD10/L27.0", "ICD10/T78.4", "ICD10/Y44.2", "ICD9/E934.2"]
    assert "only diagnosis codes" in result["notes"][0]


def test_the_edges_of_code_ranges(tmp_path):
    listed = {
        "ICD10/T36.0X5A": 8,
        "ICD10/T50.9": 8,
        "ICD10/T45.515S": 2,
        "ICD10/Y59.9": 8,
        "ICD9/E949.9": 8,
        "T88.7": 8,
    }
    listed |= {"ICD9/995.29": 8, "ICD10/T39.015A": 8, "ICD10/T36.6X5A": 8, "Y40.0": 8}
    others = ["ICD10/T35.0", "ICD10/T51.0", "ICD10/Y60.0", "ICD9/E950.0", "ICD9/E929.9", "ICD10/T36.96XA", "ICD9/980.0"]
    rows = [(place, code, "2024-01-01") for place, code in enumerate([*listed, *others])]
    _, stays, _ = screened(write(tmp_path / "codes.csv", ("subject_id", "code", "time"), *rows))
    assert {stay["codes"]: stay["points"] for stay in stays} == listed


def test_diagnoses_of_other_systems_are_said_to_be_missed(tmp_path):
    codes = ["ICD10/I10", "SNOMED/62014003", "SNOMED/38341003", "LOCAL/rash"]
    rows = [(place, code, "2024-01-01", "condition") for place, code in enumerate(codes)]
    result, [stay], _ = screened(write(tmp_path / "codes.csv", ("subject_id", "code", "time", "domain"), *rows))
    assert stay["codes"] == "SNOMED/62014003"
    assert "75% of the diagnoses have no ICD code" in result["notes"][1]


def test_a_source_with_nothing_to_screen_is_refused(tmp_path):
    labs = write(tmp_path / "labs.csv", ("subject_id", "code", "time"), (1, "LOINC/718-7", "2024-01-01"))
    with pytest.raises(AdversoError, match="nothing to screen"):
        screened(labs)
    assert [path.name for path in tmp_path.iterdir()] == ["labs.csv"]


def test_a_mapping_and_a_dictionary_of_ones_own(tmp_path):
    notes = write(tmp_path / "export.csv", ("Nr", "Fall", "Befund"), (1, "F7", "Wobbles due to zorbex."))
    (tmp_path / "map.yaml").write_text("tables:\n  export: {note_id: Nr, visit_id: Fall, text: Befund}\n")
    terms = [("wobbles", "LOCAL", "1", "condition"), ("zorbex", "LOCAL", "2", "drug")]
    dictionary = write(tmp_path / "terms.csv", ("term", "system", "code", "kind"), *terms)
    _, [stay], [row] = screened(notes, mapping=tmp_path / "map.yaml", dictionary=dictionary)
    assert (stay["visit_id"], stay["points"], row["code"], row["drug_code"]) == ("F7", 10, "LOCAL/1", "LOCAL/2")


def test_the_mapping_that_the_error_suggests_works(tmp_path):
    notes = write(tmp_path / "export.csv", ("MRN", "Progress note"), ("007", "Rash due to amoxicillin."))
    with pytest.raises(AdversoError) as error:
        screened(notes)
    (tmp_path / "map.yaml").write_text(str(error.value).split("`")[-2])
    _, [stay], _ = screened(notes, mapping=tmp_path / "map.yaml")
    assert (stay["subject_id"], stay["points"]) == ("007", 10)


def test_a_patient_column_that_is_not_read_is_named(tmp_path):
    result, _, _ = screened(write(tmp_path / "export.csv", ("id", "MRN", "text"), (1, 7, "Rash.")))
    assert result["notes"][0].startswith("These columns were not read: mrn. If one is the patient")


def test_text_stays_text_in_excel(tmp_path):
    texts = {
        "=1+1": "=SUM(A1) rash due to amoxicillin",
        "007": "<r>rash \x07 & nausea</r>",
        "9" * 40_000: "Rash.",
    }
    result, _, _ = screened(write(tmp_path / "notes.csv", ("note_id", "text"), *texts.items()))
    cells = {row["Note"].value[:4]: row["What the notes say"] for row in sheet(result, "Stays")}
    assert (cells["=1+1"].value, cells["=1+1"].data_type) == (texts["=1+1"], "s")
    assert cells["007"].value == "<r>rash _x0007_ & nausea</r>"  # Excel's own spelling of a control character
    assert max(len(str(cell.value)) for row in sheet(result, "Stays") for cell in row.values()) <= 32_767
    with zipfile.ZipFile(result["list"]) as book:
        assert not any(b"<f>" in book.read(name) for name in book.namelist())


def test_many_buckets_of_stays_give_the_same_tables(hospital, monkeypatch):
    def tables():
        return screened(hospital, force=True), pq.read_table(hospital.parent / "run/unlisted.parquet")

    whole = tables()
    monkeypatch.setattr("adverso.runs.screen.stays._ROWS_A_BUCKET", 2)
    assert len(whole[0][1]) > 1 and tables() == whole


def test_a_sheet_that_is_cut_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(screen_list, "MOST_ROWS", 2)
    monkeypatch.setattr("adverso.runs.screen.command.MOST_ROWS", 2)
    result, stays, _ = screened(write(tmp_path / "notes.csv", ("id", "text"), *((n, "Rash.") for n in range(3))))
    assert (len(stays), len(sheet(result, "Stays"))) == (3, 2)
    assert "ends at 2 rows" in result["notes"][-1]


def test_the_report_shows_no_patient_and_no_small_count(tmp_path):
    rows = [(f"n{n}", f"Zed{n}", "Rash due to amoxicillin.") for n in range(7)]
    rows += [(f"m{n}", "Zed0", "Anaphylaxis.") for n in range(6)]  # six stays, but of one patient
    rows += [(f"w{n}", f"Zed{n}", "Well.") for n in range(9)]
    screened(write(tmp_path / "notes.csv", ("note_id", "subject_id", "text"), *rows))
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8").lower()
    assert "13 of 22 stays" in page
    assert "amoxicillin" in page
    assert not any(words in page for words in ("zed", "anaphyl", ">6<", "due to"))


def test_the_command_and_its_folder(tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a.txt").write_text("No complaints.")
    run, arguments = tmp_path / "run", ["screen", str(tmp_path / "texts"), "--out", str(tmp_path / "run")]
    assert "Listed 0 of 1 stays" in CliRunner().invoke(app, arguments).output
    assert "--force" in str(CliRunner().invoke(app, arguments).exception)
    assert json.loads(CliRunner().invoke(app, [*arguments, "--force", "--json"]).stdout)["stays"] == 1
    assert pq.read_table(run / "stays.parquet").schema.field("sentences").type == "string"
    for refused in (
        lambda: adverso.score(run, tmp_path / "texts", tmp_path / "scores.csv"),
        lambda: adverso.validate(run, tmp_path / "texts", tmp_path / "other"),
        lambda: adverso.export(run, tmp_path / "other"),
        lambda: adverso.explain(run, tmp_path / "texts", "1"),
    ):
        with pytest.raises(AdversoError, match=r"an Adverso screen.*has no model"):
            refused()
