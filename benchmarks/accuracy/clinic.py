"""Run the published arthritis study at the simulated clinic, carry it to the second hospital, and print the AUROCs.

python benchmarks/accuracy/clinic.py [--patients FIRST SECOND] [--seed N] [--visits every] [--keep DIR]
"""

import argparse
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

import adverso
from adverso.evaluation.summary import evaluate

ADAPTATIONS = {"none": "reused", "finetune": "fine-tuned", "local": "local"}


def aurocs(run: Path, clinic: Path) -> dict[str, str]:
    """Of each model and of the true chances, on the same forecasts."""
    tested = pq.read_table(run / "predictions.parquet").filter(pc.field("split") == "test")
    tested = tested.append_column("date", tested["prediction_time"].cast(pa.date32()))
    truth = pq.read_table(clinic / "truth.parquet", columns=["subject_id", "date", "risk", "outcome"])
    joined = tested.join(truth, ["subject_id", "date"], join_type="inner").sort_by("subject_id")
    assert len(joined) == len(tested) and joined["label"].to_pylist() == joined["outcome"].to_pylist()
    found = {}
    for model in sorted(joined["model"].unique().to_pylist()):
        rows = joined.filter(pc.field("model") == model)
        found[model] = auroc(rows, "probability") + (" *" if rows["selected"][0].as_py() else "")
    return found | {"true chances": auroc(rows, "risk"), "forecasts": str(len(rows))}


def auroc(rows: pa.Table, column: str) -> str:
    risks = rows[column].to_numpy()
    measured = evaluate(rows["label"].to_numpy(), risks, risks >= 0.5, groups=rows["subject_id"].to_numpy())
    return "{value:.3f} ({low:.2f} to {high:.2f})".format(**measured["auroc"])


def measure(folder: Path, options: argparse.Namespace) -> dict[str, dict[str, str]]:
    for site, patients in zip(("first", "second"), options.patients, strict=True):
        adverso.simulate(folder / site, scenario="arthritis", site=site, patients=patients, seed=options.seed)
    study = yaml.safe_load(adverso.new("arthritis")) | {"importance": False, "learning_curve": False}
    adverso.run(study | {"visits": options.visits, "evaluation": "cross_validation"}, folder / "first", folder / "run")
    columns = {"first": aurocs(folder / "run", folder / "first")}
    for way, name in ADAPTATIONS.items():
        adverso.validate(folder / "run", folder / "second", folder / way, adapt=way, evaluation="cross_validation")
        columns[f"second, {name}"] = aurocs(folder / way, folder / "second")
    return columns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, nargs=2, default=[700, 300])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--visits", choices=["last", "every"], default="last")
    parser.add_argument("--keep", type=Path, help="a folder for the hospitals and runs")
    options, started = parser.parse_args(), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        columns = measure(options.keep or Path(folder), options)
    print(f"| Model | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for model in columns["first"]:
        print(f"| {model} | {' | '.join(column.get(model, '') for column in columns.values())} |")
    print(f"\n* Selected. {time.process_time() - started:.0f} s of processor time.")


if __name__ == "__main__":
    main()
