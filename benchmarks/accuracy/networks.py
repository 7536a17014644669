"""Accuracy and time of the document networks: python benchmarks/accuracy/networks.py DATA.jsonl.gz MODEL [MEMBERS]

The file has `split` (train or test), `label` and `text`. Each member learns from four fifths of the training part and
stops on the other fifth. Their scores are averaged, and the test part is used for nothing else.
"""

import gzip
import json
import sys
import time

import numpy as np

from adverso.features.documents.documents import Documents
from adverso.features.documents.words import language_of
from adverso.models.contract import Examples
from adverso.runs.notes.readers.contract import Setup
from adverso.runs.notes.readers.networks import CnnReader, GraphReader, GruReader
from adverso.runs.notes.settings import ReadingSettings

READERS = {"cnn": CnnReader, "gru": GruReader, "graph": GraphReader}


def main(file: str, model: str, members: str = "5") -> None:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    classes, labels = np.unique([row["label"] for row in rows], return_inverse=True)
    documents, split = Documents([row["text"] for row in rows]), np.array([row["split"] for row in rows])
    train, test = np.flatnonzero(split == "train"), np.flatnonzero(split == "test")
    folds, total = np.random.default_rng(0).permutation(len(train)) % 5, np.zeros((len(test), len(classes)))
    for fold in range(int(members)):
        own, held = (
            Examples(documents[at], labels[at], np.ones(len(at))) for at in (train[folds != fold], train[folds == fold])
        )
        setup, began = (
            Setup(ReadingSettings(), len(classes), None, language_of(own.inputs.texts), seed=fold),
            time.process_time(),
        )
        reader = READERS[model](setup).fit(own, held)
        seconds, accuracy = time.process_time() - began, np.mean(reader.scores(held.inputs).argmax(1) == held.labels)
        print(f"member {fold}: {seconds:.1f} s, validation accuracy {accuracy:.3f}, {reader.details()}", flush=True)
        total += reader.scores(documents[test])
    print(f"{model}: test accuracy {np.mean(total.argmax(axis=1) == labels[test]):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
