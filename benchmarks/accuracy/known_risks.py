"""Run the default study on synthetic hospitals whose truth is known, and print how close each model comes.

python benchmarks/accuracy/known_risks.py [--patients N] [--seed N] [--only NAME ...]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml
from sklearn.metrics import roc_auc_score

import adverso

HOSPITALS = {
    "null": {"scenario": "null"},
    "planted": {},
    "lost-at-random": {"lost": 0.4, "loss": "random"},
    "lost-by-risk": {"lost": 0.4, "loss": "risk"},
    "order": {"scenario": "order"},
}


def measure(name: str, folder: Path, options: argparse.Namespace) -> None:
    adverso.simulate(folder / "omop", patients=options.patients, seed=options.seed, **HOSPITALS[name])
    study = yaml.safe_load(adverso.new("nsaid-ulcer")) | ({"models": options.models} if options.models else {})
    started = time.perf_counter()
    metrics = adverso.run(study, folder / "omop", folder / "run")
    seconds = time.perf_counter() - started
    truth = pq.read_table(folder / "omop/truth.parquet").filter(pc.field("study") == "nsaid-ulcer")
    tested = pq.read_table(folder / "run/predictions.parquet").filter(pc.field("split") == "test")
    tested = tested.join(truth.select(["subject_id", "risk"]), "subject_id")
    for model in metrics["models"]:
        rows = tested.filter(pc.field("model") == model)
        followed = rows.filter(pc.field("label").is_valid())
        auroc, best = (roc_auc_score(followed["label"], followed[score]) for score in ("probability", "risk"))
        ratio = np.mean(rows["probability"]) / np.mean(rows["risk"])
        shown = f"{model} (selected)" if model == metrics["selected"] else model
        method = metrics["evaluation"]["method"]
        print(f"| {name} | {method} | {shown} | {auroc:.3f} | {best:.3f} | {ratio:.3f} | {seconds:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=12_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=HOSPITALS, default=list(HOSPITALS))
    parser.add_argument("--models", nargs="+")
    options = parser.parse_args()
    print("| Hospital | Evaluation | Model | AUROC | AUROC of the true risks | Predicted / true risk | Run, s |")
    print("|---|---|---|---|---|---|---|")
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder), options)


if __name__ == "__main__":
    main()
