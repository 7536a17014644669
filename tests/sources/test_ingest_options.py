"""Archives, and the options of `ingest` that say how files are written."""

import json
import shutil
import tarfile
import zipfile
from datetime import datetime

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from adverso import AdversoError, ingest
from adverso.cli.main import app
from adverso.sources.files import archives
from adverso.store.store import Store

HEADER = "person_id,measurement_concept_id,measurement_datetime,measurement_source_value\n"


@pytest.fixture
def export(tmp_path):
    def export(rows="1,30,2020-03-25 20:30,K\n", encoding="utf-8"):
        (folder := tmp_path / "wrapper" / "omop").mkdir(parents=True)
        (folder / "person.csv").write_text("person_id,year_of_birth\n1,1950\n")
        (folder / "measurement.csv").write_text(HEADER + rows, encoding=encoding)
        return folder

    return export


def labs(store, *columns):
    rows = pq.read_table(next(Store(store).shards()).events).to_pylist()
    return [tuple(row[name] for name in columns) for row in rows if row["domain"] == "measurement"]


@pytest.mark.parametrize("format", ["zip", "gztar"])
def test_an_archive_is_a_source_or_a_vocabulary(export, tmp_path, format):
    source = shutil.make_archive(tmp_path / "export", format, export().parent)
    with zipfile.ZipFile(tmp_path / "athena.zip", "w") as vocabulary:
        vocabulary.writestr("CONCEPT.csv", "concept_id\tvocabulary_id\tconcept_code\n30\tLOINC\tµ\nx\tLOINC\ty\n")
        vocabulary.writestr("__MACOSX/._CONCEPT.csv", b"\0")
    result = ingest(source, tmp_path / "store", vocabulary=tmp_path / "athena.zip", encoding="cp1252")
    assert any("1 (unreadable concept id)" in note for note in result["notes"])
    assert labs(tmp_path / "store", "code") == [("LOINC/µ",)]
    assert not list(tmp_path.glob("*.partial"))


def test_a_message_names_the_archive(export, tmp_path):
    source = shutil.make_archive(tmp_path / "export", "zip", export("1,30,soon,K\n").parent)
    with pytest.raises(AdversoError, match=r"export\.zip.omop.measurement\.csv"):
        ingest(source, tmp_path / "store")


@pytest.mark.parametrize("name", ["../../../../outside.csv", "..\\outside.csv", "C:outside.csv"])
def test_a_path_that_leaves_the_archive_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(name, "x")
    with pytest.raises(AdversoError, match="leads outside"):
        ingest(tmp_path / "export.zip", tmp_path / "a" / "b" / "store")
    assert not list(tmp_path.rglob("*outside*"))


def test_links_damage_and_size_are_refused(export, tmp_path, monkeypatch):
    folder = export()
    with tarfile.open(tmp_path / "link.tar", "w") as archive:
        link = tarfile.TarInfo("person.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(folder / "person.csv")
        archive.addfile(link)
    whole = tmp_path / shutil.make_archive(tmp_path / "whole", "gztar", folder)
    (tmp_path / "cut.tgz").write_bytes(whole.read_bytes()[:-6])
    for name, cause in (("link.tar", "a link"), ("cut.tgz", "cut short")):
        with pytest.raises(AdversoError, match=cause):
            ingest(tmp_path / name, tmp_path / "store")
    monkeypatch.setattr(archives, "MOST_BYTES", 50)
    with pytest.raises(AdversoError, match="limits for an archive"):
        ingest(whole, tmp_path / "store")


def test_the_command_passes_on_how_files_are_written(export, tmp_path):
    source = export("1,30,01/02/2020 08:00 +00:00,Urée\n1,30,soon,K\n", "cp1252").parent
    options = ["--encoding", "cp1252", "--dates", "day-first", "--timezone", "Europe/Paris", "--keep-going", "--json"]
    result = CliRunner().invoke(app, ["ingest", str(source), str(tmp_path / "store"), *options], catch_exceptions=False)
    assert labs(tmp_path / "store", "time", "source_code") == [(datetime(2020, 2, 1, 9), "Urée")]
    [entry] = (each for each in json.loads(result.stdout)["ledger"] if each["table"] == "measurement")
    assert entry["examples"] == {"unreadable time": [{"file": "measurement.csv", "row": 2}]}


def test_only_unreadable_rows_count_towards_the_limit(export, tmp_path):
    rows = "1,30,2020-03-25 08:00Z,K\n" * 19 + "1,30,soon,K\n" + "9,30,2020-03-25,K\n" * 100
    result = ingest(export(rows), tmp_path / "store")
    assert len(labs(tmp_path / "store")) == 19
    assert any("--timezone" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("time", "options", "cause"),
    [
        ("soon", {}, "--keep-going"),
        ("43915.85", {}, "measurement_datetime holds numbers like"),
        ("3/25/20 20:30", {}, "years of two digits"),
        ("25-MAR-20", {}, "years of two digits"),
        ("2020-03-25", {"encoding": "ansi-ish"}, "no encoding"),
        ("2020-03-25", {"timezone": "Paris"}, "no time zone"),
        ("2020-03-25", {"dates": "european"}, "day-first"),
    ],
)
def test_the_message_names_the_cause(export, tmp_path, time, options, cause):
    with pytest.raises(AdversoError, match=cause):
        ingest(export(f"1,30,{time},K\n"), tmp_path / "store", **options)
