"""Run a notes study on a public set with its published split, and print how each model does on the test part.

python benchmarks/accuracy/documents.py DATA SCRATCH ohsumed --models linear graph hierarchical
python benchmarks/accuracy/documents.py DATA SCRATCH tac2017 --models key_sentences --study "keywords: hypersensitivity"

DATA holds the folders textgcn-ohsumed, textgcn-r8, zh-cmedtc and tac2017-drug-labels.
"""

import argparse
import gzip
import json
import shutil
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import adverso

REACTIONS = ("anaphylaxis", "sjs_ten", "dress")


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(file)


def text_gcn(folder):
    return [json.loads(line) for line in lines(folder / "data.jsonl.gz")]


def cmedtc(data):
    parts = (("train", "train.txt.gz"), ("validation", "dev.txt"), ("test", "test.txt"))
    return [
        {"split": split, **dict(zip(("label", "text"), line.split("\t", 1), strict=True))}
        for split, name in parts
        for line in lines(data / "zh-cmedtc" / name)
    ]


def tac2017(data):
    """A drug takes the place of the patient, so its sections stay on one side of every split."""
    sections = map(json.loads, lines(data / "tac2017-drug-labels" / "sections.jsonl.gz"))
    return [
        {"patient_id": each["drug"], "split": each["split"], "text": each["text"]}
        | {reaction: int(each[reaction]) for reaction in REACTIONS}
        for each in sections
    ]


SETS = {
    "ohsumed": lambda data: text_gcn(data / "textgcn-ohsumed"),
    "r8": lambda data: text_gcn(data / "textgcn-r8"),
    "zh-cmedtc": cmedtc,
    "tac2017": tac2017,
}


def write_tables(rows, folder, every):
    """The notes as the folder `data`, and their labels beside it."""
    (folder / "data").mkdir(parents=True, exist_ok=True)
    table = pa.Table.from_pylist(
        [
            {"note_id": f"n{number}", "patient_id": f"p{number}"} | row | {"text": row["text"].strip()}
            for number, row in enumerate(rows)
        ]
    )
    table = table.filter(pc.is_in(table["patient_id"], pc.unique(table["patient_id"])[::every]))
    pq.write_table(table.select(["patient_id", "note_id", "text"]), folder / "data" / "notes.parquet")
    pq.write_table(table.drop_columns(["patient_id", "text"]), folder / "labels.parquet")


def print_results(out):
    """Accuracy and macro-F1 are worked out again from the predictions, over the classes of the test part."""
    predictions = pq.read_table(out / "predictions.parquet").filter(pc.field("split") == "test")
    for task, results in json.loads((out / "metrics.json").read_text(encoding="utf-8"))["tasks"].items():
        for name, model in results["models"].items():
            rows = predictions.filter((pc.field("task") == task) & (pc.field("model") == name))
            truth, predicted = rows["label"].to_pylist(), rows["predicted"].to_pylist()
            macro_f1 = f1_score(truth, predicted, labels=sorted(set(truth)), average="macro")
            auroc = (
                f"AUROC {roc_auc_score(truth, rows['probability'].to_pylist()):.3f}, " if len(set(truth)) == 2 else ""
            )
            print(
                f"{task:12} {name + '*' * (name == results['selected']):16} {len(rows):,} tested, "
                f"accuracy {accuracy_score(truth, predicted):.3f}, macro-F1 {macro_f1:.3f}, {auroc}"
                f"{model['documents_per_second']:,.1f} documents a second, {model['details']}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--models", nargs="+", default=["linear"])
    parser.add_argument("--study", type=yaml.safe_load, default={}, help="more keys of the study, as YAML")
    parser.add_argument("--every", type=int, default=1, help="use only every nth patient, or drug")
    options = parser.parse_args()
    folder = options.scratch / options.set
    write_tables(SETS[options.set](options.data), folder, options.every)
    shutil.rmtree(folder / "run", ignore_errors=True)
    study = {"kind": "notes", "labels": folder / "labels.parquet", "models": options.models, "learning_curve": False}
    start = time.perf_counter()
    adverso.run(study | options.study, folder / "data", folder / "run")
    print(f"{options.set}: {time.perf_counter() - start:.0f} s in all; * marks the selected model")
    print_results(folder / "run")


if __name__ == "__main__":
    main()
