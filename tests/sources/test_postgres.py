import logging
import subprocess
import sys
from datetime import datetime

import postgres_server
import pyarrow.parquet as pq
import pytest
from postgres_server import PASSWORD

from adverso import AdversoError, cohort, describe, ingest
from adverso.sources.omop import postgres
from adverso.store import schema
from adverso.store.store import Store

SITE = """
create schema "Site"; create schema words; create schema results; create schema other;
create table other.person (person_id int);
create table "Site"."PERSON" as select 9007199254740993::numeric as "PERSON_ID", 1950 as year_of_birth;
create table public.labs as select timestamptz '2020-01-01 23:30Z' as taken, 1.1::real as result;
create view "Site".measurement as select "PERSON_ID" as person_id, 30 as measurement_concept_id,
    taken as measurement_datetime, result as value_as_number from "Site"."PERSON", public.labs;
create materialized view "Site".drug_exposure as select "PERSON_ID" as person_id, 5 as drug_concept_id,
    date '2020-01-01' as drug_exposure_start_date, date 'infinity' as drug_exposure_end_date from "Site"."PERSON";
create table "Site".note as select 1 as note_id, "PERSON_ID" as person_id, 'Fièvre' as note_text from "Site"."PERSON";
create table "Site".cost (cost_id int);
create table words.concept as select 30 as concept_id, 'LOINC' as vocabulary_id, '718-7' as concept_code;
create table results.cohort as select 4 as cohort_definition_id, "PERSON_ID" as subject_id,
    date '2020-01-01' as cohort_start_date from "Site"."PERSON";
create user reader password 'p@ss/word'; create user stranger password 'secret';
grant usage on schema "Site" to reader;
grant select on "Site"."PERSON", "Site".measurement, "Site".drug_exposure to reader;
"""


@pytest.fixture(scope="module")
def server():
    pytest.importorskip("adbc_driver_postgresql")
    if not postgres_server.programs():
        pytest.skip("PostgreSQL is not installed")
    with postgres_server.running() as server:
        server.sql(SITE)
        yield server


@pytest.fixture(autouse=True)
def no_password_from_outside(monkeypatch):
    monkeypatch.delenv("PGPASSWORD", raising=False)


def events(store, *columns):
    rows = pq.read_table(next(store.shards()).events).to_pylist()
    return [tuple(row[name] for name in columns) for row in rows if row["domain"] != "person"]


def test_gibleed_gives_the_same_cohort_from_the_database_and_from_files(server, shared_data, tmp_path):
    server.load("gibleed", shared_data / "omop-gibleed")
    ingest(server.url(), tmp_path / "live", schema="gibleed")
    ingest(shared_data / "omop-gibleed", tmp_path / "files")
    study = {"kind": "predict", "exposure": {"ids": [1118084, 1124300]}, "outcome": {"ids": [192671]}}
    for name in ("live", "files"):
        cohort(study | {"risk_days": [1, 90]}, tmp_path / name, tmp_path / f"{name}.parquet")
    live, files = (pq.read_table(tmp_path / f"{name}.parquet") for name in ("live", "files"))
    assert live == files
    assert live["label"].to_pylist().count(True) == 479
    assert Store(tmp_path / "live").id == Store(tmp_path / "files").id


def test_views_quoted_names_and_other_schemas(server, tmp_path):
    schemas = {"schema": "site", "vocabulary_schema": "words", "cohort_schema": "results"}
    result = ingest(server.url(), tmp_path / "store", timezone="Europe/Paris", **schemas)
    store = Store(tmp_path / "store")
    assert events(store, "subject_id", "code", "time", "end_time", "value") == [
        (2**53 + 1, "OMOP/5", datetime(2020, 1, 1), None, None),
        (2**53 + 1, "LOINC/718-7", datetime(2020, 1, 2, 0, 30), None, 1.1),
    ]
    assert next(store.shards()).read_notes()["text"].to_pylist() == ["Fièvre"]
    assert store.read(schema.COHORTS_FILE)["cohort_id"].to_pylist() == [4]
    assert store.manifest["source"] == "postgres.Site"
    assert result["notes"][-1].endswith("reaches a study: cost.")


def test_a_reader_needs_only_select_and_may_lack_the_notes(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "p@ss/word")
    result = ingest(server.url("reader"), tmp_path / "store", schema="Site")
    assert any("may not read" in note for note in result["notes"])
    assert {entry["table"] for entry in result["ledger"]} == {"person", "measurement", "drug_exposure"}


def test_all_tables_come_from_one_read_only_snapshot(server, tmp_path, monkeypatch):
    server.sql(
        """create schema busy; create table busy.person as select 1 as person_id;
        create table busy.measurement as select 1 as person_id, 30 as measurement_concept_id,
            date '2020-01-01' as measurement_date;
        create view busy.observation as select 1 as person_id, 1 as observation_concept_id,
            date '2020-01-02' as observation_date, current_setting('transaction_read_only') as value_as_string"""
    )
    copy = postgres._copy

    def copy_while_others_write(*arguments):
        table = copy(*arguments)
        server.sql("insert into busy.measurement values (1, 31, '2020-01-01')")
        with pytest.raises(subprocess.CalledProcessError):
            server.sql("set lock_timeout = 10; truncate busy.measurement")
        return table

    monkeypatch.setattr(postgres, "_copy", copy_while_others_write)
    ingest(server.url(), tmp_path / "store", schema="busy")
    assert events(Store(tmp_path / "store"), "code", "text_value") == [("OMOP/30", None), ("OMOP/1", "on")]


def test_the_password_is_neither_printed_nor_stored(server, tmp_path):
    command = [sys.executable, "-m", "adverso", "ingest", server.url(), tmp_path / "store", "--schema=Site", "--json"]
    done = subprocess.run(command, capture_output=True, check=True)
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert kept
    assert PASSWORD.encode() not in b"".join([done.stdout, done.stderr, *kept])


def test_unfinished_work_holds_no_password(server, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(postgres, "_copy", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ingest(server.url("owner") + f"?password={PASSWORD}", tmp_path / "store", schema="Site")
    assert PASSWORD not in (tmp_path / "store.partial/job").read_text()


@pytest.mark.parametrize(
    ("url", "options", "cause"),
    [
        (lambda server: server.url("owner:secret"), {}, "refused the user or the password"),
        (lambda server: server.url("owner"), {}, "PGPASSWORD"),
        (lambda server: server.url("owner:secret%zz"), {}, "rejects a setting"),
        (lambda server: server.url("owner:a@secret"), {}, "%40"),
        (lambda server: server.url("owner:a/secret"), {}, "%40"),
        (lambda server: server.url("owner:secret").replace("postgresql", "mysql"), {}, "not of the form"),
        (lambda server: server.url(database="absent"), {}, "no such database"),
        (lambda server: server.url(), {}, "Site.*other.*Choose one with --schema"),
        (lambda server: server.url(), {"schema": "othr"}, "Did you mean 'other'"),
        (lambda server: server.url(), {"schema": "other"}, "no table of events"),
        (lambda server: server.url("stranger:secret"), {"schema": "Site"}, r"Site\.PERSON: this user may not read"),
    ],
)
def test_failures_are_named_without_the_password(server, tmp_path, caplog, url, options, cause):
    with caplog.at_level(logging.DEBUG), pytest.raises(AdversoError, match=cause) as caught:
        ingest(url(server), tmp_path / "store", **options)
    error, said = caught.value, caplog.text
    while error:
        said, error = said + repr(error), error.__cause__ or error.__context__
    assert "secret" not in said
    assert PASSWORD not in said


def test_an_address_in_place_of_a_store_is_not_repeated(server, tmp_path):
    for command in (lambda: ingest(tmp_path, server.url()), lambda: describe(server.url())):
        with pytest.raises(AdversoError, match="first") as caught:
            command()
        assert PASSWORD not in str(caught.value)
