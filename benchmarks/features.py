"""A table of features, each timed as a command and as a Python call, beside a peer or a baseline."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.job import Job
from benchmarks.table import NONE, Table, cost
from benchmarks.timing import Measured, measure

COLUMNS = ["Feature", "Input", "Command, s", "Peak GB", "Python, s", "Peak GB"]
COLUMNS += ["Peer or baseline", "Seconds", "Peak GB", "Times as long"]
PEER_PROGRAMS = Path(__file__).with_name("peers")

Peer = tuple[str, Callable[[int], Measured]]


def time_feature(
    table: Table, name: str, sizes: Sequence[int], unit: str, job: Callable[[int], Job], peer: Peer | None = None
) -> None:
    """A row for each size. Without a peer, the large input stands beside the small one's time, scaled up."""
    table.columns, small = COLUMNS, None
    for size in sizes:
        label = f"{size:,} {unit}"
        with table.step(f"{name}, {label}"):
            own = job(size)
            command, call, beside = own.as_command(), None, [NONE] * 4
            with table.step(f"{name} in Python, {label}"):
                call = own.as_call()
            if peer:
                with table.step(f"{peer[0]} beside {name}, {label}"):
                    theirs = peer[1](size)
                    beside = [peer[0], *cost(theirs), theirs.seconds / command.seconds]
            elif small:
                scaled = small.seconds * size / sizes[0]
                beside = [f"Small input × {size / sizes[0]:g}", scaled, NONE, scaled / command.seconds]
            small = command
            table.add(name, label, *cost(command), *cost(call), *beside)


def merely_reading(folder: Callable[[int], Path]) -> Peer:
    """The baseline for work on files: DuckDB reads each cell of them, and checks, sorts and writes nothing."""
    return "DuckDB reads it", lambda size: measure([sys.executable, PEER_PROGRAMS / "read_files.py", folder(size)])
