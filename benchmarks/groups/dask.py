"""The hospital's import and study on two Dask workers, beside the same commands alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq
from distributed import Client

from benchmarks.bench import Bench
from benchmarks.groups import hospital
from benchmarks.job import Job, ingest, program
from benchmarks.table import Table, cost
from benchmarks.timing import free_port, running

_WORKERS = 2


@contextmanager
def _cluster(scratch: Path) -> Iterator[tuple[str, list[int]]]:
    """The scheduler's address, on loopback, and the ids of the cluster's processes."""
    port, local = free_port(), ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address, each = f"tcp://127.0.0.1:{port}", ["--nthreads", 1, "--local-directory", scratch]
    with (
        running([program("dask"), "scheduler", "--port", port, *local]) as scheduler,
        running([program("dask"), "worker", address, "--nworkers", _WORKERS, *each, *local]) as workers,
    ):
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(_WORKERS, timeout=60)
        yield address, [scheduler.pid, workers.pid]


def _same(first: Path, second: Path, pattern: str) -> bool:
    """Whether both folders have the same tables by these names, with the same rows in the same order."""
    names, others = (sorted(file.relative_to(folder) for file in folder.glob(pattern)) for folder in (first, second))
    equal = (pq.read_table(first / name).equals(pq.read_table(second / name)) for name in names)
    return bool(names) and names == others and all(equal)


def two_workers(bench: Bench, table: Table) -> None:
    table.columns = ["Command", "Events", "Alone, s", "Peak GB", "Two workers, s", "Peak GB", "Same result"]
    events, study = hospital.sizes(bench)[0], hospital.study(bench)

    def jobs(way: str, cluster: str | None) -> list[Job]:
        store, run = bench.work / f"{way}-store", bench.work / f"{way}-run"
        importing = ingest(hospital.source(bench, events), store, cluster=cluster)
        return [importing, Job("run", study, data=store, out=run, cluster=cluster)]

    alone = [(job, job.as_command()) for job in jobs("alone", None)]
    with _cluster(bench.work / "dask") as (address, pids):
        results = ("data/**/*.parquet", "predictions.parquet")
        for (local, measured), job, pattern in zip(alone, jobs("dask", address), results, strict=True):
            shared = job.as_command(beside=pids)
            same = _same(local.output(), job.output(), pattern)
            table.add(f"`{job.name}`", events, *cost(measured), *cost(shared), "yes" if same else "**no**")
