"""Kind `labelled` with default settings on PhysioNet 2012: death in hospital, trained on set A and tested on set B.

python benchmarks/accuracy/physionet.py FOLDER [--only-a] [--recurrent]
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import adverso

MAPPING = Path(__file__).parents[2] / "examples/physionet-2012/mapping.yaml"


def write_labels(source, path, only_a):
    with path.open("w", newline="") as file:
        labels = csv.writer(file)
        labels.writerow(["subject_id", "prediction_time", "label", "split"])
        for name, part in {"a": ""}.items() if only_a else {"a": "train", "b": "test"}.items():
            for stay in csv.DictReader((source / f"Outcomes-{name}.txt").read_text().splitlines()):
                labels.writerow([stay["RecordID"], "2000-01-03 00:00", stay["In-hospital_death"], part])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help="the folder with both sets and their outcomes")
    parser.add_argument("--only-a", action="store_true", help="cross-validate within set A, as any tuning must")
    parser.add_argument("--recurrent", action="store_true", help="fit only that model, on eight windows of six hours")
    options = parser.parse_args()
    keys = {"models": ["recurrent"], "windows": {"count": 8, "hours": 6}} if options.recurrent else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        adverso.ingest(options.source, folder / "store", mapping=MAPPING)
        write_labels(options.source, folder / "labels.csv", options.only_a)
        started = time.perf_counter()
        study = {"kind": "labelled", "labels": folder / "labels.csv", **keys}
        result = adverso.run(study, folder / "store", folder / "run")
    for model, facts in result["models"].items():
        auroc = "{value:.4f} ({low:.3f} to {high:.3f})".format(**facts["test"]["auroc"])
        print(f"{model}{' (selected)' * (model == result['selected'])}: {auroc}")
    print(f"The run took {time.perf_counter() - started:.0f} s.")


if __name__ == "__main__":
    main()
