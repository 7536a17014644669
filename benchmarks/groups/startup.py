"""How long the command and the package take to start."""

import sys

from benchmarks.bench import Bench
from benchmarks.job import program
from benchmarks.table import Table, cost
from benchmarks.timing import measure, median


def startup(bench: Bench, table: Table) -> None:
    table.columns = ["Command", "Seconds", "Peak GB"]
    commands = {
        "`adverso --help`": [program("adverso"), "--help"],
        "`adverso run --help`": [program("adverso"), "run", "--help"],
        '`python -c "import adverso"`': [sys.executable, "-c", "import adverso"],
        "Baseline: `python -c pass`": [sys.executable, "-c", "pass"],
    }
    for name, command in commands.items():
        with table.step(name):
            table.add(name, *cost(median([measure(command) for _ in range(2 if bench.smoke else 11)])))
