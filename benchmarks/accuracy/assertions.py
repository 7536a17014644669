"""Negation, history and hypotheticals on the NegEx/ConText kit.

    python benchmarks/accuracy/assertions.py DATA [--errors]

DATA holds negex-context/annotations.tsv.
"""

import argparse
import csv
import hashlib
import re
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

import adverso

QUESTIONS = {
    "absent": (lambda row: row["negation"] == "Negated", lambda found: found["assertion"] == "absent"),
    "historical": (lambda row: row["time"] == "Historical", lambda found: found["historical"]),
    "hypothetical": (lambda row: row["time"] == "Not particular", lambda found: found["assertion"] == "hypothetical"),
}


def read_rows(data):
    """A row's half comes from its sentence, so that no sentence is in both."""
    with (data / "negex-context/annotations.tsv").open(encoding="utf-8", newline="") as file:
        lines = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    rows = [dict(zip(("condition", "sentence", "negation", "time"), line[1:5], strict=True)) for line in lines]
    for row in rows:
        digest = hashlib.sha256("".join(row["sentence"].lower().split()).encode()).digest()
        row["half"] = "held-out" if digest[0] % 2 else "development"
    return rows


def write(path, header, lines):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *lines])


def annotate(rows):
    """Give each row the mention that overlaps its condition most. Every condition of the kit is a term."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder / "notes.csv", ["note_id", "text"], enumerate(row["sentence"] for row in rows))
        terms = sorted({" ".join(row["condition"].lower().split()) for row in rows})
        lines = [(term, "KIT", code, "condition") for code, term in enumerate(terms)]
        write(folder / "terms.csv", ["term", "system", "code", "kind"], lines)
        adverso.annotate(folder / "notes.csv", out=folder / "out", dictionary=folder / "terms.csv")
        mentions = {}
        for mention in pq.read_table(folder / "out/mentions.parquet").to_pylist():
            mentions.setdefault(int(mention["note_id"]), []).append(mention)
    for number, row in enumerate(rows):
        pattern = r"\W*".join(re.findall(r"\w+", row["condition"].upper()))
        place = re.search(pattern, row["sentence"]) or re.search(pattern, row["sentence"], re.IGNORECASE)
        start, end = place.span() if place else (0, 0)
        overlapping = [each for each in mentions.get(number, []) if each["start"] < end and start < each["end"]]
        row["found"] = max(
            overlapping, key=lambda each: min(end, each["end"]) - max(start, each["start"]), default=None
        )


def report(rows, half, show_errors):
    """A condition that wasn't found counts as present and recent."""
    print(f"{half}: {len(rows)} rows, {sum(row['found'] is None for row in rows)} conditions not found")
    for question, (labelled, predicted) in QUESTIONS.items():
        answers = [(labelled(row), bool(row["found"] and predicted(row["found"]))) for row in rows]
        right, missed, extra = (answers.count(pair) for pair in [(True, True), (True, False), (False, True)])
        print(
            f"  {question:13} n {right + missed:3}  precision {right / (right + extra):.3f}"
            f"  recall {right / (right + missed):.3f}  F1 {2 * right / (2 * right + missed + extra):.3f}"
        )
        for row, (label, answer) in zip(rows, answers, strict=True):
            if show_errors and label != answer:
                cue = row["found"] and row["found"]["cue"]
                print(f"    {'missed' if label else 'extra'} [{row['condition']}] <{cue}> {row['sentence']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--errors", action="store_true", help="score the development half alone, and list its errors")
    options = parser.parse_args()
    kit = read_rows(options.data)
    annotate(kit)
    for part in ["development"] if options.errors else ["development", "held-out", "whole"]:
        report([row for row in kit if part in (row["half"], "whole")], part, options.errors)
