import csv
import html
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from sqlalchemy import select

import adverso
from adverso.errors import AdversoError
from adverso.service.database import tables
from adverso.service.record import marks, timeline
from adverso.service.record.reader import Note, read_record
from adverso.service.workbench import Workbench
from adverso.store import note_files, shard_file
from adverso.store.store import Store

NOTE = "😀 <script>alert(1)</script> Denies chest pain.\nA rash began\n after amoxicillin. Mother had asthma."
CASE = {"subject_id": "p1", "visit_id": "v1", "note_id": None, "reasons": []}
CASE |= {"time": datetime(2020, 3, 1), "end_time": datetime(2020, 3, 9)}


def make_store(folder, patients=("p1", "p2", "病人", "busy", "empty")):
    events = [
        (each, "LOCAL/amoxicillin", "2020-03-02 08:00", "", "mg", "drug", "2020-03-05", 500) for each in patients[:3]
    ]
    events += [("p1", "LOCAL/old", "2001-01-01 08:00", "", "", "condition", "", "")]
    events += [("p1", "LOCAL/warfarin", "2010-01-01 08:00", "", "", "drug", "2021-01-01", "")]
    for n in range(6000):
        time = datetime(2020, 3, 1) + timedelta(minutes=n + 1)
        events.append(("busy", f"LOCAL/lab{n % 15}", time, 999 if n == 3000 else n % 7, "g", "measurement", "", ""))
    notes = [("n1", NOTE, "p1", "v1", "2020-03-03"), ("n0", "Long ago.", "p1", "v0", "2001-01-01")]
    notes += [("long", "Slept well. " * 20_000 + "Hives after vancomycin.", "busy", "v2", "2020-03-03")]
    (folder / "source").mkdir(exist_ok=True)
    for name, header, rows in (
        ("subjects", "subject_id,birth_date,sex", [(each, "1960-05-04", "F") for each in patients]),
        ("events", "subject_id,code,time,value,unit,domain,end_time,dose", events),
        ("notes", "note_id,text,subject_id,visit_id,time", notes),
    ):
        with (folder / "source" / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header.split(","), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shard_file, "_ROW_GROUP", 700)  # so that a patient crosses row groups
        patch.setattr(note_files, "_ROW_GROUP", 1)
        adverso.ingest(folder / "source", folder / "store", force=True)
    return Store(folder / "store")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("case"))


@pytest.fixture
def bench(database, store):
    return Workbench(database, store)


def test_one_patient_is_what_a_scan_finds_in_any_thread(store):
    def check(subject):
        [shard] = store.of_patient(subject["source_id"]).shards()
        for folder, found in (("data", shard.events), ("notes", shard.read_notes())):
            whole = pq.read_table(store.path / folder / "0.parquet")
            assert found.equals(whole.filter(pc.field("subject_id") == subject["subject_id"]))

    with ThreadPoolExecutor(4) as threads:
        assert len(list(threads.map(check, store.subjects.to_pylist() * 4))) == 20
    assert not any(map(store.has_patient, ("", "p", "p10", "😀")))


def test_a_store_that_was_replaced_is_not_read_with_the_old_index(tmp_path):
    opened = make_store(tmp_path)
    opened.of_patient("p1")
    make_store(tmp_path, ("p1", "p2", "p3", "busy"))
    with pytest.raises(AdversoError, match="imported again"):
        opened.of_patient("p1")


def test_a_record_keeps_a_course_that_began_earlier_and_counts_the_rest(store):
    record = read_record(store, CASE, 14)
    assert [(each.code, each.dose) for each in record.events] == [("LOCAL/warfarin", None), ("LOCAL/amoxicillin", 500)]
    assert (record.events_outside, record.notes_outside, record.person.sex) == (1, 1, "female")
    assert len(read_record(store, CASE, None).events) == 3


def test_a_crowded_timeline_is_bounded_and_keeps_the_peak(store):
    line = timeline.timeline(
        read_record(store, CASE | {"subject_id": "busy"}), CASE["time"], CASE["end_time"], ["lab0"]
    )
    assert (len(line.lanes), line.left_out) == (10, {"Results": 5})
    assert max(len(lane.marks) for lane in line.lanes) < 100
    [peak] = [mark for mark in line.lanes[0].marks if mark.height == 1]
    assert peak.title == "2020-03-03 02:01: 999 g"


@pytest.mark.parametrize(
    ("text", "reason", "key", "said"),
    [
        (NOTE, "A rash began after amoxicillin.", "A rash began\n after amoxicillin.", {"chest pain": ("denied",)}),
        (NOTE, "Blamed: rash. “…began after amox…”", "began\n after amox", {"asthma": ("someone else",), "rash": ()}),
        (
            "😀𠀀否认高血压。用药后出现皮疹。",
            "用药后出现皮疹。",
            "用药后出现皮疹。",
            {"高血压": ("denied",), "皮疹": ()},
        ),
        (NOTE, "No longer in the note.", "", {}),
    ],
)
def test_marks_fall_on_the_right_characters(text, reason, key, said):
    [part] = marks.parts_of([Note("n", None, None, None, text, True)], [{"text": reason}])
    stretches = marks.marked(part).stretches
    runs = [run for stretch in stretches for run in stretch.runs]
    assert "".join(run.text for run in runs) == text
    assert "".join(run.text for stretch in stretches if stretch.key is not None for run in stretch.runs) == key
    found = {run.text: tuple(tag for tag in run.tags if tag != "past") for run in runs if run.mention}
    assert said.items() <= found.items()


def test_a_long_note_shows_its_key_sentence_and_the_rest_is_on_other_pages(bench, add_queue, add_case, client_for):
    reasons = [{"text": "Hives after vancomycin.", "note_id": "long"}]
    case = add_case(bench.database, add_queue(bench.database), subject_id="busy", reasons=reasons)
    client = client_for(bench, "first")
    page = client.get(f"/cases/{case}").text
    assert 'class="key stop"' in page and "1 more not shown here" in page and "5 more under Results" in page
    assert page.count("Slept") < 4000
    count = int(re.search(r"Page 1 of (\d+)", client.get(f"/cases/{case}/notes").text)[1])
    assert sum(client.get(f"/cases/{case}/notes?page={n + 1}").text.count("Slept") for n in range(count)) == 20_000
    assert "Page 12 of 12" in client.get(f"/cases/{case}/record?page=99").text


def test_a_refused_form_keeps_all_that_was_typed(bench, add_queue, add_case, client_for):
    case = add_case(bench.database, add_queue(bench.database), subject_id="p1", visit_id="v1")
    typed = {"decision": "confirmed", "reaction": '"<b>', "onset": "soon", "seriousness": ["death"], "outcome": "fatal"}
    typed |= {"drugs": ["ticked"], "other_drugs": "a; b", "who_umc": "probable", "naranjo.placebo": "no"}
    response = client_for(bench, "first").submit(f"/cases/{case}/verdict", typed | {"comment": "</textarea>"})
    assert response.status_code == 400 and "Write the onset as a date" in response.text
    chosen = re.findall(r'value="([^"]+)"[^>]* (?:checked|selected)>', response.text)
    assert chosen == ["confirmed", "ticked", "death", "fatal", "probable", "no"]
    assert all(f'value="{each}"' in html.unescape(response.text) for each in ('"<b>', "soon", "a; b"))
    assert "&lt;/textarea&gt;</textarea>" in response.text and "<script>alert" not in response.text


def test_a_pending_verdict_is_hidden_and_a_late_one_is_told(bench, add_queue, add_case, client_for):
    queue = add_queue(bench.database)
    case, other = (add_case(bench.database, queue, subject_id="p1", score=score) for score in (0.9, 0.1))
    first, second, third = (client_for(bench, name) for name in ("first", "second", "third"))
    url = f"/cases/{case}"
    assert first.submit(f"{url}/verdict", {"decision": "rejected", "comment": "secret"}).url.path == f"/cases/{other}"
    assert "secret" in first.get(url).text and "secret" not in second.get(url).text
    second.submit(f"{url}/verdict", {"decision": "rejected"})
    page = third.submit(f"{url}/verdict", {"decision": "unsure", "stage": "blind"}).text
    assert "doesn't count" in html.unescape(page) and "secret" in page and "This case is decided" in page
    with bench.database.reading() as connection:
        viewed = select(tables.log.c.user_id).where(
            tables.log.c.case_id == case, tables.log.c.action == "viewed a case"
        )
        assert len(set(connection.scalars(viewed))) == 3


@pytest.mark.parametrize("ending", ["", "/record", "/notes"])
def test_a_missing_patient_an_empty_record_and_a_missing_case(bench, add_queue, add_case, client_for, ending):
    queue, client = add_queue(bench.database), client_for(bench, "first")
    gone, empty = (add_case(bench.database, queue, subject_id=name, time=None) for name in ("gone", "empty"))
    assert "does not hold this patient" in client.get(f"/cases/{gone}{ending}").text
    assert "on record" in client.get(f"/cases/{empty}{ending}").text
    assert client.get(f"/cases/999{ending}").status_code == 404


@pytest.mark.parametrize(
    ("name", "suspect", "found"),
    [
        ("Iron sucrose 20 MG/ML", "iron", True),
        ("spironolactone 25 MG", "iron", False),
        ("Essential hypertension", "ten", False),
        ("注射用头孢曲松钠", "头孢曲松", True),
    ],
)
def test_a_suspect_is_found_by_whole_words(name, suspect, found):
    assert timeline.is_suspected(name, [suspect]) == found
