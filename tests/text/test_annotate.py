"""The command: what it reads, and all that it writes but FHIR."""

import csv
import json
import subprocess
import sys
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from imported import end_of, write
from small_notes import TERMS, Annotation, write_csv

import adverso
from adverso.text.notes import open_notes

ROWS = [
    {"note_id": "007", "text": "Plan 😀:\r\nDenies rash.\r\n患者有皮疹。", "subject_id": "p1", "time": "2024-03-01"},
    {"note_id": "b", "text": "Bleed due to warfarin 5 mg daily.", "subject_id": "p2", "time": "2024-03-02 08:30"},
]
FOUND = [("007", 16, 20, "rash", "absent"), ("007", 26, 28, "皮疹", "present")]
FOUND += [("b", 0, 5, "Bleed", "present"), ("b", 13, 21, "warfarin", "present")]


def saved(folder, form):
    path = folder / f"letters.{form}"
    if form == "csv":
        write_csv(path, ROWS)
    elif form == "jsonl":
        path.write_text("\n".join(map(json.dumps, ROWS)))
    elif form == "parquet":
        pq.write_table(pa.Table.from_pylist(ROWS), path)
    elif form == "files":
        path.mkdir()
        for row in ROWS:
            (path / f"{row['note_id']}.txt").write_bytes(row["text"].encode("utf-8-sig"))
    else:
        source = write(folder / "source", {"subjects.csv": "subject_id\np1\np2"})
        write_csv(source / "notes.csv", ROWS)
        return source if form == "source" else adverso.ingest(source, path)["store"]
    return path


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "files", "source", "store"])
def test_every_input_gives_offsets_into_the_original_text(tmp_path, form):
    done = Annotation(tmp_path, saved(tmp_path, form))
    assert sorted(done.rows("note_id", "start", "end", "text", "assertion")) == FOUND
    assert done.rows("note_id", "drug_text", "reaction_code", "assertion", file="pairs") == [
        ("b", "warfarin", "K92.2", "present")
    ]
    if form != "files":
        known = {("p1", end_of(2024, 3, 1)), ("p2", datetime(2024, 3, 2, 8, 30))}
        assert set(done.rows("subject_id", "known_at")) == known


def test_a_workbook_with_omop_column_names(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Note ID", "note_text", "person_id", "note_date"], [12, "Asthma.", 3, datetime(2024, 3, 1)]):
        book.active.append(row)
    book.save(tmp_path / "export.xlsx")
    done = Annotation(tmp_path, tmp_path / "export.xlsx")
    assert done.rows("note_id", "subject_id", "time", "code") == [("12", "3", datetime(2024, 3, 1), "J45")]


def test_text_files_named_like_a_table_are_notes(tmp_path):
    folder = write(tmp_path / "in", {"note_1.txt": "Rash.", "ward/note_1.txt": "Asthma.", "scan.pdf": "x"})
    done = Annotation(tmp_path, folder)
    assert done.rows("note_id", "text") == [("note_1", "Rash"), ("ward/note_1", "Asthma")]
    assert "1 files of the folder were not read" in done.result["notes"][0]


def test_a_few_text_files_beside_tables(tmp_path):
    letters = write(tmp_path / "letters", {"a.txt": "Rash.", "index.csv": "file,ward\na,3", "README.txt": "Stroke."})
    assert Annotation(tmp_path, letters).rows("note_id", "text") == [("a", "Rash")]
    export = write(tmp_path / "export", {"notes.csv": "note_id,text\n1,Asthma", "about.txt": "Rash."})
    assert Annotation(tmp_path, export).rows("note_id", "text") == [("1", "Asthma")]


def test_another_encoding_is_refused_until_it_is_named(tmp_path):
    (tmp_path / "a.txt").write_bytes("Fièvre, rash".encode("cp1252"))
    with pytest.raises(adverso.AdversoError, match=r"a\.txt: this is not UTF-8 text"):
        Annotation(tmp_path, tmp_path / "a.txt")
    assert not list(tmp_path.glob("out*"))
    done = Annotation(tmp_path, tmp_path / "a.txt", TERMS.replace("皮疹", "exanthem"), encoding="cp1252")
    assert done.rows("start", "text") == [(8, "rash")]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_long_notes_and_line_ends_on_the_edge_of_a_block_come_whole(tmp_path, form):
    texts = ["x" + "\r\n" * 300_000, "\r\n" * 300_000, "xy" + "\r\n" * 400_000, "rash, " * 1_500_000, "end"]
    rows = [{"note_id": f"n{number}", "text": text} for number, text in enumerate(texts)]
    path = write_csv(tmp_path / "a.csv", rows) if form == "csv" else tmp_path / "a.jsonl"
    if form == "jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    with open_notes(path) as notes:
        assert [(len(note.text), hash(note.text)) for note in notes] == [(len(text), hash(text)) for text in texts]


def test_every_row_is_annotated_or_in_the_ledger(tmp_path):
    rows = [("a", "Rash"), ("a", "Rash"), ("a", "Asthma"), ("empty", ""), ("", ""), ("", "Stroke")]
    rows = [{"note_id": id, "text": text} for id, text in rows]
    with pytest.raises(adverso.AdversoError, match="'no note id', first at row 6"):
        Annotation(tmp_path, rows)
    done = Annotation(tmp_path, rows, keep_going=True)
    assert [bundle["identifier"]["value"] for bundle in done.bundles] == ["a", "a", "empty"]
    assert done.result["ledger"][0]["set_aside"] == {"empty row": 1, "exact repeat": 1, "no note id": 1}
    assert "1 notes have the id of an earlier, different note" in done.result["notes"][1]
    assert done.result["notes"][0] == "1 of the 3 notes have no text."


def test_notes_with_no_mention_give_tables_with_their_columns(tmp_path):
    done = Annotation(tmp_path, [{"note_id": 1, "text": "All is well."}])
    assert (done.result["mentions"], done.rows("note_id"), done.note_nlp(), len(done.bundles)) == (0, [], [], 1)
    assert "experiencer" in pq.read_schema(done.out / "mentions.parquet").names
    assert (done.out / "note_nlp.csv").read_text().startswith('"note_nlp_id"')


def test_no_text_leaves_the_words_out_of_every_file(tmp_path):
    text = "Mr Quillfeather DENIES RASHES. Family history: mother had ASTHMA.\nBLEED ATTRIBUTED TO WARFARIN."
    done = Annotation(tmp_path, [{"note_id": 1, "text": text}], no_text=True)
    tables = [str(pq.read_table(path).to_pylist()) for path in done.out.glob("*.parquet")]
    written = "".join([*tables, *(path.read_text() for path in done.out.iterdir() if path.suffix != ".parquet")])
    assert (done.result["mentions"], done.result["pairs"], done.result["view"]) == (4, 1, None)
    for word in ("quillfeather", "denies", "rashes", "attributed", "mother", '"data"'):
        assert word not in written.lower()
    assert "WARFARIN" not in written


def test_note_nlp_follows_the_common_data_model(tmp_path, shared_data):
    text = "=Denies rash.\nHistory of stroke. Her mother has asthma. Takes warfarin 5 mg. Allergic to penicillin."
    rows = Annotation(tmp_path, [{"note_id": 4, "text": text}]).note_nlp()
    with (shared_data / "omop-cdm-spec" / "OMOP_CDMv5.4_Field_Level.csv").open(errors="replace") as file:
        fields = [row for row in csv.DictReader(file) if row["cdmTableName"] == "note_nlp"]
    assert list(rows[0]) == [field["cdmFieldName"].strip('"') for field in fields]
    assert all(row[field["cdmFieldName"]] for row in rows for field in fields if field["isRequired"] == "Yes")
    assert [(row["offset"], row["term_exists"], row["term_temporal"]) for row in rows[:2]] == [
        ("8", "N", "present"),
        ("25", "Y", "past"),
    ]
    assert [row["term_exists"] for row in rows[2:]] == ["N", "Y", "N"]
    assert rows[0]["snippet"].startswith("'=Denies rash. History")
    assert "code=RxNorm/11289;dose=5.0;unit=mg" in rows[3]["term_modifiers"]


def test_the_view_keeps_text_as_text_and_shows_the_first_notes(tmp_path):
    rows = [{"note_id": f"<b>{number}", "text": '<script>x</script> Denies "rash".'} for number in range(60)]
    page = (Annotation(tmp_path, rows).out / "notes.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "<b>" not in page
    assert page.count('data-tags="absent">rash</mark>') == 50
    assert "the first 50 are shown" in page


def test_the_view_says_when_a_pair_is_not_about_the_patient_now(tmp_path):
    rows = [{"note_id": 1, "text": "Mother had a rash from warfarin. Rash due to warfarin."}]
    page = (Annotation(tmp_path, rows).out / "notes.html").read_text(encoding="utf-8")
    assert "<td>warfarin</td><td>rash (someone else" in page
    assert "<td>warfarin</td><td>rash</td>" in page


def test_workers_keep_the_order_in_a_script_with_no_main_guard(tmp_path):
    rows = [{"note_id": number, "text": "Well. " * (number % 7) + "No rash."} for number in range(300)]
    alone = Annotation(tmp_path, rows, workers=1)
    script = """
        import adverso, adverso.text.workers as workers
        workers.BATCH_CHARACTERS = 1000
        print("started")
        adverso.annotate("notes.csv", "parallel", dictionary="terms.csv", workers=2)
    """
    write(tmp_path, {"script.py": script})
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\n", "")
    assert alone.rows("note_id", "start") == [(str(number), 6 * (number % 7) + 3) for number in range(300)]
    assert pq.read_table(tmp_path / "parallel/mentions.parquet") == pq.read_table(alone.out / "mentions.parquet")
    assert (tmp_path / "parallel/bundles.ndjson").read_bytes() == (alone.out / "bundles.ndjson").read_bytes()


@pytest.mark.parametrize(
    ("notes", "options", "words"),
    [
        ("note_id,body\n1,Rash", {}, "there is no column text"),
        ("MRN,Progress note\n1,Rash", {}, "no column text. In the first row, head .* `note_id`.* --mapping"),
        ("MRN,text\n1,Rash", {}, "no column note_id. In the first row"),
        ("note_id,text", {}, "the table has no notes"),
        ("note_id,text,time\n1,Rash,01/02/2024", {}, "could be day or month first"),
        ("note_id,text\n1,Rash", {"add_to_store": True}, "needs a store"),
        ("note_id,text\n1,Rash", {"workers": 0}, "Give 1 or more"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(tmp_path, notes, options, words):
    with pytest.raises(adverso.AdversoError, match=words):
        Annotation(tmp_path, write(tmp_path, {"a.csv": notes}) / "a.csv", **options)
    assert not list(tmp_path.glob("out*"))
