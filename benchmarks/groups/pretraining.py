"""An epoch of pretraining at the paper's size, beside a tuned BERT."""

from benchmarks.bench import Bench
from benchmarks.pretrain import PATIENTS, compare
from benchmarks.table import Table


def pretraining(bench: Bench, table: Table) -> None:
    table.columns = ["Command", "Patients", "Seconds", "Peak GB", "Real tokens a second", "Times as fast"]
    patients = bench.sizes(PATIENTS, smoke=60)[0]
    rows = compare(bench.work / "pretraining", patients)
    for name, seconds, gigabytes, tokens in rows:
        table.add(f"`{name}`", patients, seconds, gigabytes, round(tokens / seconds), rows[0][1] / seconds)
