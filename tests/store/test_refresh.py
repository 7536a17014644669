import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from records import ASTHMA, BLEED, CREATININE, GEL, TABLET, ULCER_BLEED, Export, code, day

import adverso
from adverso.store import writer
from adverso.store.refresh import rows
from adverso.store.store import Store

FIRST_EXTRACT = 5
DAYS = st.sampled_from([0, 1, 1.5, 3, 4, 6, 8])
LENGTHS = st.sampled_from([None, 1, 4, 7])
RECORDS = st.one_of(
    st.tuples(st.just("drug"), DAYS, st.sampled_from([TABLET, GEL]), LENGTHS),
    st.tuples(st.just("lab"), DAYS, st.sampled_from([1.0, 2.0]), st.sampled_from(["mg/dL", "umol/L"])),
    st.tuples(st.just("bill"), DAYS, st.sampled_from([ASTHMA, ULCER_BLEED]), st.sampled_from(["", 100, 130, 160])),
    st.tuples(st.just("note"), DAYS, st.sampled_from(["Rash.", "Well."]), st.none()),
)
PATIENTS = st.tuples(st.dictionaries(st.sampled_from([0, 3, 6]), LENGTHS), st.lists(RECORDS, min_size=2, max_size=10))


def note(export, number, when, text):
    export.tables["note"].append(
        {"note_id": number, "person_id": export.subject, "note_date": day(when).date(), "note_text": text}
    )
    return export


def exported(patients, first, last, seen_again_from=0):
    """What began from `first` to `last`, as it stood then. What began before `seen_again_from` was only seen early."""

    def end(start, length):
        last_seen = last if start >= seen_again_from else FIRST_EXTRACT
        return start + length if length and start + length <= last_seen else None

    export = Export().patient(99, observed=()).lab(CREATININE, 4, 1)
    for subject, (stays, records) in patients.items():
        stays = {start: length for start, length in stays.items() if first <= start <= last}
        own = [(number, *record) for number, record in enumerate(records) if first <= record[1] <= last]
        if stays or own:
            export.patient(subject, observed=())
        for start, length in stays.items():
            export.stay(100 + 10 * start, start, end(start, length))
        for number, what, when, detail, more in own:
            if what == "drug":
                export.drug(detail, when, end(when, more))
            elif what == "lab":
                export.lab(CREATININE, when, detail, more)
            elif what == "bill":
                export.condition(detail, when, billed=True, visit=more)
            else:
                note(export, f"{subject}-{number}", when, detail)
    return export


def content(path):
    store = Store(path)
    tables = {
        name: pq.read_table(store.path / name).to_pylist() for name in ("data", "notes") if (path / name).exists()
    }
    tables |= {"subjects": store.subjects.drop_columns("shard").to_pylist(), "periods": store.periods.to_pylist()}
    tables["codes"] = store.codes.to_pylist()
    return {"id": store.id} | {name: sorted(lines, key=str) for name, lines in tables.items()}


def files(folder):
    """The vocabulary's rows are in no order."""
    found = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return found | {name: pq.read_table(folder / name).sort_by("code") for name in found if "concepts.parquet" in name}


def refreshed(folder, *exports, vocabulary=True):
    for number, export in enumerate(exports):
        source = export.write(folder / f"export-{number}", vocabulary)
        result = adverso.ingest(source, folder / "store", refresh=number > 0)
    return Store(folder / "store"), result


def events(store, columns, where="domain <> 'person'"):
    [shard] = store.shards()
    return shard.connect().sql(f"select {columns} from events where {where} order by all").fetchall()


@settings(max_examples=3)  # an import is slow beside a patient, so each example has many
@given(st.lists(PATIENTS, min_size=30, max_size=30), st.sampled_from([3, 0, 4]))
def test_overlapping_exports_merge_into_the_import_of_their_union(people, start):
    patients = dict(enumerate(people, 1)) | {"x7": ({8: 1}, [])}  # the first id that is no integer comes late
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "ROWS_A_PILE", 150)
        patch.setattr(writer, "EVENTS_A_SHARD", 1000)
        store, _ = refreshed(Path(scratch), exported(patients, 0, FIRST_EXTRACT), exported(patients, start, 20))
        union = exported(patients, 0, 20, seen_again_from=start).store(Path(scratch) / "union")
        assert content(store.path) == content(union.path)


def test_ends_and_bills_are_updated_and_a_second_refresh_changes_nothing(tmp_path):
    before = (
        Export().patient().stay(1, 0, None).condition(BLEED, 0, billed=True, visit=1).drug(TABLET, 1).drug(TABLET, 1)
    )
    after = Export().patient().stay(7, 0, 9).drug(TABLET, 1, 5).drug(TABLET, 1).drug(GEL, 20)
    store, result = refreshed(
        tmp_path, note(before, 1, 0, "Pale."), note(note(after, 1, 0, "Pale; melaena."), 2, 3, "Well.")
    )
    assert result["refresh"]["events"] == {"added": 1, "updated": 2, "known": 1}
    assert result["refresh"]["clinical_notes"] == {"added": 1, "updated": 1, "known": 0}
    assert events(store, "known_at::date, visit_id", "billed") == [(day(9).date(), 7)]
    assert events(store, "end_time", f"code = '{code(TABLET)}'") == [(day(5),), (None,)]
    assert pq.read_table(store.path / "notes")["text"].to_pylist() == ["Pale; melaena.", "Well."]
    assert {line["export"] for line in store.ledger} == {"export-0", "export-1"}
    once = files(store.path)
    adverso.ingest(tmp_path / "export-1", store.path, refresh=True)
    assert files(store.path) == once
    adverso.ingest(tmp_path / "export-0", store.path, refresh=True)
    assert events(Store(store.path), "end_time", "domain = 'visit'") == [(day(9),)]


def test_a_patient_whom_only_the_store_lists_keeps_their_new_records_and_their_part(tmp_path):
    before = Export().patient(2, observed=()).stay(1, 0, 9)
    after = Export().patient(2, observed=(), died=12).condition(BLEED, 1, billed=True, visit=1)
    after.patient("A-1", observed=()).drug(GEL, 0).tables["person"].pop(0)
    store, _ = refreshed(tmp_path, before, after)
    patient = store.of_patient("2")
    assert patient.subjects.select(["split", "sex", "death"]).to_pylist() == [
        {"split": "test", "sex": "female", "death": day(12).date()}
    ]
    assert events(patient, "known_at::date", "billed") == [(day(9).date(),)]
    assert sorted(store.with_own_ids(store.periods)["subject_id"].to_pylist()) == ["2", "A-1"]


def test_exports_of_other_formats_need_not_list_the_stores_patients(tmp_path):
    store = Export().patient(1, observed=()).drug(GEL, 0).store(tmp_path)
    coded = {"coding": [{"system": "http://hl7.org/fhir/sid/icd-10-cm", "code": "K92.2"}]}
    bleed = {"resourceType": "Condition", "id": "c", "subject": {"reference": "Patient/1"}, "code": coded}
    exports = {
        "fhir/Condition.ndjson": json.dumps(bleed | {"onsetDateTime": "2020-03-05"}),
        "plain/events.csv": "subject_id,code,time,domain\n1,ICD10/K922,2020-03-05,condition\n"
        "1,ATC/N02BE01,2020-03-06,drug",
    }
    for name, text in exports.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
        adverso.ingest((tmp_path / name).parent, store.path, vocabulary=tmp_path / "omop", refresh=True)
    assert events(Store(store.path), "time, code") == [
        (day(0), code(GEL)),
        (day(4), "ICD10/K92.2"),
        (day(5), "ATC/N02BE01"),
    ]
    assert Store(store.path).subjects["sex"].to_pylist() == ["female"]


def test_the_later_export_says_when_a_period_ends(tmp_path):
    before, after = Export(), Export()
    for export, ends in ((before, [50, 50, 50]), (after, [90, 20])):
        for last in ends:
            export.patient(observed=[(0, last)]).drug(GEL, 1)
    before.tables["observation_period"][2]["observation_period_end_date"] = ""
    store, _ = refreshed(tmp_path, before, after.drug(TABLET, 15).patient(4, observed=()).drug(GEL, 80))
    assert store.periods["end_date"].to_pylist() == [day(last).date() for last in (90, 20, 80, 80)]


def test_a_vocabulary_can_be_added_but_not_left_out(tmp_path):
    first = Export().patient().drug(TABLET, 0).drug(GEL, 1)
    second = Export().patient().drug(GEL, 1).condition(ULCER_BLEED, 2)
    store = first.store(tmp_path, vocabulary=False)
    adverso.ingest(second.write(tmp_path / "second"), store.path, refresh=True)
    assert events(Store(store.path), "code") == [(code(TABLET),), (code(GEL),), (code(ULCER_BLEED),)]
    with pytest.raises(adverso.AdversoError, match="Give --vocabulary"):
        adverso.ingest(tmp_path / "omop", store.path, refresh=True)


def test_another_hospitals_patients_and_a_folder_that_is_no_store_are_refused(tmp_path):
    ours, theirs = Export(), Export()
    for year in range(1950, 1956):
        ours.patient(born=f"{year}-01-01").drug(GEL, 0)
        theirs.patient(born=f"{year + 20}-01-01").drug(GEL, 5)
    with pytest.raises(adverso.AdversoError, match="they are other patients"):
        refreshed(tmp_path, ours, theirs)
    kept = files(tmp_path / "export-0")
    with pytest.raises(adverso.AdversoError, match="no Adverso store"):
        adverso.ingest(tmp_path / "export-1", tmp_path / "export-0", refresh=True)
    assert files(tmp_path / "export-0") == kept


DIES = """
import os, sys, pathlib, adverso
rename = pathlib.Path.rename
pathlib.Path.rename = lambda path, to: os._exit(9) if path.name == sys.argv[3] else rename(path, to)
adverso.ingest(sys.argv[1], sys.argv[2], refresh=True)
"""


@pytest.mark.parametrize("before_moving", ["store", "result"])
def test_a_killed_refresh_loses_nothing(tmp_path, before_moving):
    store = Export().patient().drug(GEL, 0).store(tmp_path)
    whole, source = files(store.path), Export().patient().drug(GEL, 5).write(tmp_path / "second")
    assert subprocess.run([sys.executable, "-c", DIES, source, store.path, before_moving]).returncode == 9
    assert files(store.path if before_moving == "store" else tmp_path / "store.partial" / "replaced") == whole
    adverso.ingest(source, store.path, refresh=True)
    assert events(Store(store.path), "time") == [(day(0),), (day(5),)]
