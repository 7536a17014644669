"""Find one deciding sentence in stays of 2,000 words of real prose, and time `key_sentences` beside `hierarchical`.

python benchmarks/accuracy/case_finding.py DATA accuracy [--wordings development] [--encoder NAME] [--study]
python benchmarks/accuracy/case_finding.py DATA speed [--encoder NAME]

DATA holds pmc-case-reports. Its narratives are reused between stays, so many words go with a class by chance.
"""

import argparse
import csv
import gzip
import json
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import yaml

import adverso
from adverso.features.documents.documents import Documents
from adverso.models.contract import Examples
from adverso.runs.notes.keywords import fit_keywords
from adverso.runs.notes.readers.contract import Setup
from adverso.runs.notes.readers.encoded import HierarchicalReader, uncached
from adverso.runs.notes.readers.key_sentences import KeySentencesReader
from adverso.runs.notes.readers.linear import LinearReader
from adverso.runs.notes.settings import ReadingSettings

WORDINGS = yaml.safe_load(Path(__file__).with_name("case_wordings.yaml").read_text(encoding="utf-8"))
CLASSES = ["none", *WORDINGS["reactions"]]
WORDS, TRAINING, TESTED = 2_000, 300, 150


def read_narratives(data):
    lines = gzip.decompress((data / "pmc-case-reports" / "patient-narratives.jsonl.gz").read_bytes()).splitlines()
    return [json.loads(line)["text"] for line in lines]


def write_stay(narratives, added, rng):
    sentences, words = [], 0
    for narrative in rng.sample(narratives, 30):
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", narrative):
            if words < WORDS:
                sentences.append(sentence)
                words += len(sentence.split())
    sentences.insert(rng.randrange(len(sentences)), added)
    return " ".join(sentences)


def write_stays(narratives, count, cases, denials, rng):
    """A third are cases, and half of the rest deny a reaction. Gives the texts, classes and wordings."""
    stays = []
    for number in range(count):
        reaction = rng.randrange(1, len(CLASSES))
        wording = rng.choice([WORDINGS["cases"][cases], WORDINGS["denials"][denials], [""]][number % 3])
        words = WORDINGS["reactions"][CLASSES[reaction]]
        drug = rng.choice(WORDINGS["drugs"][cases])
        added = wording.format(name=rng.choice(words["names"]), signs=rng.choice(words["signs"]), drug=drug)
        stays.append(
            (write_stay(narratives, added[:1].upper() + added[1:], rng), reaction * (number % 3 == 0), wording)
        )
    texts, labels, wordings = zip(*stays, strict=True)
    return list(texts), np.array(labels), wordings


def fitted(kind, texts, labels, settings):
    documents, rows = Documents(texts), np.arange(len(texts))
    parts = [Examples(documents[own], labels[own], np.ones(len(own))) for own in (rows[rows % 5 > 0], rows[::5])]
    return kind(Setup(settings, int(labels.max()) + 1, 0, "en")).fit(*parts)


def study_accuracy(texts, labels):
    """Of each model of a study with default settings."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        notes = (json.dumps({"note_id": f"n{row}", "text": text}) + "\n" for row, text in enumerate(texts))
        (folder / "notes.jsonl").write_text("".join(notes), encoding="utf-8")
        (folder / "mapping.yaml").write_text("tables: {notes: {file: notes.jsonl, note_id: note_id, text: text}}")
        names = CLASSES if labels.max() > 1 else ["0", "1"]
        with (folder / "labels.csv").open("w", newline="") as file:
            rows = [
                (f"n{row}", names[label], "train" if row < TRAINING else "test") for row, label in enumerate(labels)
            ]
            csv.writer(file).writerows([("note_id", "label", "split"), *rows])
        adverso.ingest(folder, folder / "store", mapping=folder / "mapping.yaml")
        adverso.run({"kind": "notes", "labels": str(folder / "labels.csv")}, folder / "store", folder / "run")
        metrics = json.loads((folder / "run" / "metrics.json").read_text(encoding="utf-8"))
    return {name: round(model["test"]["accuracy"]["value"], 3) for name, model in metrics["models"].items()} | {
        "selected": metrics["selected"]
    }


def accuracy(narratives, options):
    settings = ReadingSettings(encoder=options.encoder)
    for cases in ("training", options.wordings):
        for classes in (2, 5):
            results, missed = {KeySentencesReader: [], LinearReader: []}, Counter()
            for seed in range(options.seeds):
                rng = random.Random(seed)
                texts, labels, _ = write_stays(narratives, TRAINING, "training", "training", rng)
                tested, truth, wordings = write_stays(narratives, TESTED, cases, options.wordings, rng)
                if classes == 2:
                    labels, truth = np.minimum(labels, 1), np.minimum(truth, 1)
                if options.study:
                    print(study_accuracy(texts + tested, np.concatenate([labels, truth])))
                for kind, scores in results.items():
                    right = fitted(kind, texts, labels, settings).scores(Documents(tested)).argmax(axis=1) == truth
                    scores.append(right.mean())
                    if kind is KeySentencesReader:
                        missed.update(wording for wording, ok in zip(wordings, right, strict=True) if not ok)
            figures = (f"{kind.__name__} {np.mean(own):.3f} (least {min(own):.3f})" for kind, own in results.items())
            print(f"{classes} classes, {cases} wordings of cases:", ", ".join(figures))
            if options.errors:
                print(
                    *(f"  {count} {wording or '(nothing added)'}" for wording, count in missed.most_common()), sep="\n"
                )


def speed(narratives, options):
    rng, settings = random.Random(0), ReadingSettings(encoder=options.encoder or "default")
    texts, labels, _ = write_stays(narratives, TRAINING, "training", "training", rng)
    labels = np.minimum(labels, 1)
    keywords = fit_keywords(Documents(texts), labels, Setup(settings, 2, 0, "en"))
    quiet = [text for text, own in zip(narratives, keywords.sentences(Documents(narratives)), strict=True) if not own]
    added = "The patient developed anaphylaxis {} minutes after amoxicillin."
    stays = [write_stay(quiet, "" if row % 20 else added.format(row), rng) for row in range(2_000)]
    rates = {}
    # The weights of `hierarchical` don't bear on its speed, so it learns from few stays.
    for kind, learned, timed in ((KeySentencesReader, TRAINING, stays), (HierarchicalReader, 10, stays[:20])):
        reader = fitted(kind, texts[:learned], labels[:learned], settings)
        with uncached():
            start = time.process_time()
            reader.scores(Documents(timed))
            rates[kind] = len(timed) / (time.process_time() - start)
        print(f"{kind.__name__}: {rates[kind]:,.1f} stays a second of processor time, over {len(timed):,}")
    print(f"key_sentences is {rates[KeySentencesReader] / rates[HierarchicalReader]:.0f} times as fast")
    for name, timed in (("one stay in twenty has a keyword", stays), ("the training stays", texts)):
        start = time.process_time()
        found = keywords.sentences(Documents(timed))
        rate = sum(len(text.encode()) for text in timed) / 1e6 / (time.process_time() - start)
        print(f"Finding key sentences, {name}: {rate:.1f} MB/s; {np.mean([bool(own) for own in found]):.1%} have one")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measure", choices=["accuracy", "speed"])
    parser.add_argument("--wordings", choices=["development", "test"], default="test")
    parser.add_argument("--encoder")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--study", action="store_true", help="also run whole studies with default settings")
    parser.add_argument("--errors", action="store_true", help="list the wordings that key_sentences got wrong")
    options = parser.parse_args()
    {"accuracy": accuracy, "speed": speed}[options.measure](read_narratives(options.data), options)


if __name__ == "__main__":
    main()
