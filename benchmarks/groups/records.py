"""Importing each format, and the commands that only read a store."""

from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.features import merely_reading, time_feature
from benchmarks.groups import hospital
from benchmarks.job import Job, ingest
from benchmarks.sources import athena, fhir, meds, mimic, omop, plain, wide
from benchmarks.table import Table
from tests import postgres_server

_EVENTS = 100_000
_FORMATS = {"omop": omop, "fhir": fhir, "meds": meds, "mimic": mimic, "plain": plain, "wide": wide}


def formats(bench: Bench, table: Table) -> None:
    store, sizes = bench.work / "imported", bench.sizes(_EVENTS, smoke=10_000)

    def files(name: str, events: int) -> Path:
        return bench.generated(name, _FORMATS[name].write, events)

    def importing(name: str, events: int) -> Job:
        mapping = files(name, events) / "mapping.yaml"
        return ingest(files(name, events), store, mapping=mapping if mapping.exists() else None)

    for name in _FORMATS:
        own = bench.sizes(_EVENTS // 4, smoke=10_000) if name == "fhir" else sizes  # ten times the bytes
        reading = merely_reading(partial(files, name))
        time_feature(table, f"`ingest`, {name}", own, "events", partial(importing, name), reading)

    def refreshing(events: int) -> Job:
        ingest(files("omop", events), store).as_command()
        return Job("ingest", files("omop", events), store, refresh=True)

    reading = merely_reading(partial(files, "omop"))
    time_feature(table, "`ingest --refresh`, omop", sizes, "events", refreshing, reading)

    with table.step("PostgreSQL"), postgres_server.running() as server:

        def from_server(events: int) -> Job:
            server.load(f"cdm_{events}", files("omop", events))
            server.sql("vacuum analyze")
            return ingest(server.url(), store, schema=f"cdm_{events}")

        time_feature(table, "`ingest`, PostgreSQL", sizes, "events", from_server)


def vocabulary(bench: Bench, table: Table) -> None:
    files, source = partial(bench.generated, "athena", athena.write), hospital.source(bench, _EVENTS)

    def importing(concepts: int) -> Job:
        return ingest(source, bench.work / "imported", vocabulary=files(concepts))

    sizes = bench.sizes(30_000, smoke=5_000)
    time_feature(table, "`ingest --vocabulary`", sizes, "concepts", importing, merely_reading(files))


def queries(bench: Bench, table: Table) -> None:
    def store(events: int) -> Path:
        return hospital.importing(bench, events).output()

    jobs = {
        "`describe`": lambda events: Job("describe", store(events), out=bench.work / "profile.html"),
        "`concepts`": lambda events: Job("concepts", store(events), "Concept 1050"),
        "`cohort`": partial(hospital.selecting, bench),
    }
    sizes, reading = bench.sizes(1_000_000, smoke=50_000), merely_reading(lambda events: store(events) / "data")
    for name, job in jobs.items():
        time_feature(table, name, sizes, "events", job, reading)
