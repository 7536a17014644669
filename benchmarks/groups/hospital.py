"""A hospital's OMOP CSV through import, cohort and report, as whole commands."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.hardware import cores
from benchmarks.job import Job, ingest, remove
from benchmarks.sources import omop
from benchmarks.table import NONE, Table, cost
from benchmarks.timing import Measured, measure, median

_DRUGS, _OUTCOMES, _DAYS = range(105_000, 105_010), range(100_000, 100_010), 365


def sizes(bench: Bench) -> list[int]:
    return bench.sizes(10_000_000, smoke=1_000_000)


def source(bench: Bench, events: int) -> Path:
    return bench.generated("omop", omop.write, events)


def importing(bench: Bench, events: int) -> Job:
    return ingest(source(bench, events), bench.work / f"omop-store-{events}")


def study(bench: Bench) -> Path:
    """Outcomes are unrelated to histories, so only time and memory count."""
    keys = {"kind": "predict", "exposure": {"ids": list(_DRUGS), "descendants": False}, "risk_days": [1, _DAYS]}
    keys |= {"outcome": {"ids": list(_OUTCOMES), "descendants": False}, "models": ["logistic", "boosting"]}
    return bench.yaml_file("omop-study", keys | {"evaluation": "holdout"})


def selecting(bench: Bench, events: int) -> Job:
    return Job("cohort", study(bench), data=importing(bench, events).output(), out=bench.work / "cohort.parquet")


def _race(bench: Bench, table: Table, commands: dict[str, Callable[[], Measured]]) -> dict[str, Measured]:
    """Ours comes first. All run once, and then ours and the fastest peer twice more in turns, for a median of three."""
    rounds: dict[str, list[Measured]] = {}
    for name, command in commands.items():
        with table.step(name):
            rounds[name] = [command()]
    ours = next(iter(commands))
    if ours not in rounds:
        return {}
    fastest = sorted(rounds.keys() - {ours}, key=lambda name: rounds[name][0].seconds)[:1]
    for name in [ours, *fastest] * (0 if bench.smoke else 2):
        with table.step(name):
            rounds[name].append(commands[name]())
    return {name: median(own) for name, own in rounds.items()}


def import_beside_meds_etl(bench: Bench, table: Table) -> None:
    table.columns, events = ["Command", "Events", "Seconds", "Peak GB", "Times as long"], sizes(bench)[0]
    commands = {"`adverso ingest`": importing(bench, events).as_command}

    def meds_etl(options: str) -> Measured:
        remove(bench.work / "meds")
        program = bench.peer("meds_etl", "meds_etl_omop")
        return measure([program, source(bench, events), bench.work / "meds", *options.split()])

    # Its default is one process and 100 shards. Which of these is fastest depends on the machine.
    for backend, shards in (("polars", 100), ("polars", 4 * cores()), ("cpp", cores())):
        options = f"--num_proc {cores()} --num_shards {shards} --backend {backend}"
        commands[f"meds_etl 0.3.11 `{options}`"] = partial(meds_etl, options)
    results = _race(bench, table, commands)
    for name, each in results.items():
        table.add(name, events, *cost(each), each.seconds / results["`adverso ingest`"].seconds)


def _aces_task() -> dict[str, object]:
    """ACES has no rule for a first order, so it counts earlier ones. It drops no one for loss to follow-up."""
    codes = {"drug": [f"RxNorm/c{each - 100_000}" for each in _DRUGS]}
    codes["outcome"] = [f"SNOMED/c{each - 100_000}" for each in _OUTCOMES]
    before = {"start": None, "end": "trigger", "start_inclusive": True, "end_inclusive": True}
    after = {"start": "trigger", "end": f"start + {_DAYS}d", "start_inclusive": False, "end_inclusive": True}
    return {
        "predicates": {name: {"code": {"any": own}} for name, own in codes.items()},
        "trigger": "drug",
        "windows": {
            "history": before | {"has": {"drug": "(1, 1)", "outcome": "(None, 0)"}, "index_timestamp": "end"},
            "risk": after | {"label": "outcome"},
        },
    }


def cohort_beside_aces(bench: Bench, table: Table) -> None:
    table.columns, events = ["Command", "Events", "Rows kept", "Seconds", "Peak GB", "Times as long"], sizes(bench)[0]
    ours, task = selecting(bench, events), bench.yaml_file("aces-task", _aces_task())
    outputs = {"`adverso cohort`": ours.writes[0], "ACES 0.7.3": bench.work / "aces.parquet"}

    def aces() -> Measured:
        remove(outputs["ACES 0.7.3"])
        options = {"data.standard": "meds", "data.path": importing(bench, events).output() / "data"}
        options |= {"cohort_dir": task.parent, "cohort_name": task.stem, "output_filepath": outputs["ACES 0.7.3"]}
        return measure([bench.peer("aces", "aces-cli"), *(f"{key}={value}" for key, value in options.items())])

    results = _race(bench, table, dict(zip(outputs, (ours.as_command, aces), strict=True)))
    for name, each in results.items():
        rows = pq.read_metadata(outputs[name]).num_rows
        table.add(name, events, rows, *cost(each), each.seconds / results["`adverso cohort`"].seconds)


def csv_to_report(bench: Bench, table: Table) -> None:
    table.columns = ["Events", "Patients", "GB of CSV", "`ingest`, s", "Peak GB", "`run`, s", "Peak GB"]
    table.columns += ["CSV to report, s", "Times the first"]
    small, first = sizes(bench)[0], None
    for events in sizes(bench):
        with table.step(f"{events:,} events"):
            job, ran = importing(bench, events), None
            imported = job.as_command()
            with table.step(f"`run` on {events:,} events"):
                ran = Job("run", study(bench), data=job.output(), out=bench.work / "omop-run").as_command()
            seconds = ran and imported.seconds + ran.seconds
            first = seconds if events == small else first
            size = sum(file.stat().st_size for file in source(bench, events).iterdir()) / 1e9
            whole = [seconds or NONE, seconds / first if seconds and first else NONE]
            table.add(events, omop.patients_of(events), size, *cost(imported), *cost(ran), *whole)
