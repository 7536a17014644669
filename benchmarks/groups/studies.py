"""Studies of each kind on synthetic hospitals, and what is then done with a run."""

import sys
from functools import partial
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import yaml

import adverso
from benchmarks.bench import Bench
from benchmarks.features import time_feature
from benchmarks.job import Job, ingest
from benchmarks.table import Table
from benchmarks.timing import Measured, measure

# For each kind: the scenario of its hospital, and the usual number of patients. Fewer would have too few cases.
_KINDS = {
    "predict": ("planted", 800),
    "labelled": ("planted", 800),
    "detect": ("miscoded", 400),
    "forecast": ("arthritis", 300),
    "notes": ("hypersensitivity", 400),
}
_REACTION = "G62.0"  # one of the four in the scenario `miscoded`


def patients_for(bench: Bench, kind: str) -> list[int]:
    _, usual = _KINDS[kind]
    return bench.sizes(usual, smoke=usual)


def template(name: str) -> dict:
    return yaml.safe_load(adverso.new(name))


def simulating(bench: Bench, kind: str, patients: int, site: str = "first") -> Job:
    scenario = _KINDS[kind][0]
    out = bench.work / f"{scenario}-{site}-{patients}"
    return Job("simulate", out, writes=[out], scenario=scenario, patients=patients, site=site)


def store_for(bench: Bench, kind: str, patients: int, site: str = "first") -> Path:
    files = simulating(bench, kind, patients, site).output()
    return ingest(files, files.with_name(f"{files.name}-store")).output()


def _study(bench: Bench, kind: str, patients: int) -> dict:
    files, counts = simulating(bench, kind, patients).output(), {"models": ["logistic", "boosting"]}
    if kind == "labelled":
        labels = str(bench.work / f"labels-{patients}.csv")
        visits = duckdb.read_csv(str(files / "visit_occurrence.csv"))
        last = "max(visit_occurrence_id) as visit_id, (hash(person_id) % 40 < count(*))::int as label"
        visits.aggregate(last, "person_id").write_csv(labels)
        return {"kind": kind, "labels": labels}
    if kind == "notes":
        return {"kind": kind, "labels": str(files / "labels.csv"), "keywords": "hypersensitivity"}
    if kind == "forecast":
        return template("arthritis") | counts
    if kind == "detect":
        return {"kind": kind, "events": [_REACTION]} | counts
    return template("nsaid-ulcer") | counts


def running(bench: Bench, kind: str, patients: int, name: str = "", **keys: object) -> Job:
    name = f"{name or kind}-{patients}"
    evaluation = "cross_validation" if kind == "detect" else "holdout"
    study = bench.yaml_file(name, _study(bench, kind, patients) | {"evaluation": evaluation} | keys)
    return Job("run", study, data=store_for(bench, kind, patients), out=bench.work / f"{name}-run")


def cache_dictionary(bench: Bench) -> None:
    """Otherwise the first command to read a note would build it, and the Python call after it would not."""
    notes = bench.work / "one-note.csv"
    notes.write_text("note_id,text\n1,No rash.\n", encoding="utf-8")
    Job("annotate", notes, out=bench.work / "annotated").as_command()


def kinds(bench: Bench, table: Table) -> None:
    with table.step("the dictionary"):
        cache_dictionary(bench)
    time_feature(table, "`simulate`", patients_for(bench, "predict"), "patients", partial(simulating, bench, "predict"))
    for kind in _KINDS:
        time_feature(table, f"`run`, {kind}", patients_for(bench, kind), "patients", partial(running, bench, kind))


def uses_of_a_run(bench: Bench, table: Table) -> None:
    store = partial(store_for, bench, "predict")

    def run(patients: int) -> Path:
        return running(bench, "predict", patients).output()

    def explaining(patients: int) -> Job:
        subject = pq.read_table(run(patients) / "cohort.parquet")["subject_id"][0].as_py()
        return Job("explain", run(patients), data=store(patients), subject=subject, out=bench.work / "patient.html")

    jobs = {
        "`score`": lambda n: Job("score", run(n), data=store(n), out=bench.work / "scores.parquet"),
        "`validate`": lambda n: Job("validate", run(n), data=store(n, "second"), out=bench.work / "validated"),
        "`explain`": explaining,
        "`export`": lambda n: Job("export", run(n), out=bench.work / "exported"),
    }
    for name, job in jobs.items():
        time_feature(table, name, patients_for(bench, "predict"), "patients", job)


def transformer(bench: Bench, table: Table) -> None:
    """Sizes and epochs are fixed, so that the work follows the input and not the stopping rule."""
    sizes, store = patients_for(bench, "predict"), partial(store_for, bench, "predict")
    tuning = {"models": ["trajectory"], "trajectory": {"size": "small", "pretrain": False, "fine_tuning_epochs": 1}}
    run = partial(running, bench, "predict", name="trajectory", importance=False, **tuning)

    def pretraining(patients: int) -> Job:
        return Job("pretrain", store(patients), out=bench.work / "encoder", size="small", epochs=1)

    def scoring(patients: int) -> Job:
        return Job("score", run(patients).output(), data=store(patients), out=bench.work / "scores.parquet")

    time_feature(table, "`pretrain`", bench.sizes(300, smoke=300), "patients", pretraining)
    time_feature(table, "`run`, `trajectory`", sizes, "patients", run)
    time_feature(table, "`score`", sizes, "patients", scoring)


def selection(bench: Bench, table: Table) -> None:
    keys = template("detect-selection") | {"events": [_REACTION], "comparison": {"folds": 2, "repeats": 1}}
    study = bench.yaml_file("selection", keys | {"variations": {"features.keep": [1.0, 0.7, 0.4, 0.1]}})
    store = partial(store_for, bench, "detect")

    def ours(patients: int) -> Job:
        return Job("run", study, data=store(patients), out=bench.work / "selection-run")

    def theirs(patients: int) -> Measured:
        return measure([sys.executable, "-m", "benchmarks.peers.select_with_sklearn", study, store(patients)])

    time_feature(table, "`run`, selection", patients_for(bench, "detect"), "patients", ours, ("scikit-learn", theirs))
