"""Drug and reaction pairs, and the screen's recall, on PHEE; and how many ordinary note sections the screen lists.

    python benchmarks/accuracy/pairs.py DATA [--part train|dev|test] [--errors]

DATA holds the folders `phee` and `mts-dialog-sections`.
"""

import argparse
import csv
import gzip
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import adverso
from adverso.text.annotator import Annotator
from adverso.text.details import add_details
from adverso.text.pairs import find_pairs

PHEE = {"train": "train.json.gz", "dev": "dev.json", "test": "test.json"}


def opened(path):
    return (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="")


def spans(argument):
    """Each entity, as the pieces of text that it has."""
    entities = zip(argument.get("start", []), argument.get("text", []), strict=True)
    return [tuple((at, at + len(piece)) for at, piece in zip(*entity, strict=True)) for entity in entities]


def adverse_events(sentence):
    events = sentence["annotations"][0]["events"]
    return [
        each for each in events if each["event_type"] == "Adverse_event" and not each.get("Negated", {}).get("value")
    ]


def true_pairs(sentence):
    """Every drug of an adverse event with every effect of it."""
    return {
        (drug, effect)
        for event in adverse_events(sentence)
        for drug in spans(event.get("Treatment", {}).get("Drug", {}))
        for effect in spans(event.get("Effect", {}))
    }


def overlaps(mention, pieces):
    return any(mention.start < end and start < mention.end for start, end in pieces)


def measure_pairs(sentences, annotator, show_errors):
    counts = Counter()
    for sentence in sentences:
        text, truth = sentence["context"], true_pairs(sentence)
        annotated = annotator.annotate(text)
        pairs = [pair for pair in annotated.pairs if pair.assertion != "absent"]
        for pair in pairs:
            right = any(overlaps(pair.drug, drug) and overlaps(pair.reaction, effect) for drug, effect in truth)
            counts.update(found=1, right=right)
            if show_errors and not right:
                print("WRONG", [text[each.start : each.end] for each in pair[:2]], pair.cue, "|", text)
        for drug, effect in truth:
            recalled = any(overlaps(pair.drug, drug) and overlaps(pair.reaction, effect) for pair in pairs)
            known = all(
                any(each.kind == kind and overlaps(each, pieces) for each in annotated.mentions)
                for kind, pieces in (("drug", drug), ("condition", effect))
            )
            counts.update(true=1, recalled=recalled, known=known)
            if show_errors and known and not recalled:
                print("MISSED", [text[each[0][0] : each[-1][1]] for each in (drug, effect)], "|", text)
    precision, recall = counts["right"] / counts["found"], counts["recalled"] / counts["true"]
    print(f"Pairs: {counts['found']} found, {counts['true']} true")
    print(f"precision {precision:.3f}, recall {recall:.3f}, F1 {2 * precision * recall / (precision + recall):.3f}")
    print(f"both ends are mentions: {counts['known']}, with recall {counts['recalled'] / counts['known']:.3f}")


def measure_screen(name, texts):
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table({"note_id": range(len(texts)), "text": texts}), Path(folder) / "notes.parquet")
        result = adverso.screen(Path(folder) / "notes.parquet", Path(folder) / "run")
    print(f"Screen, {name}: {result['listed']} of {len(texts)} listed ({result['listed'] / len(texts):.1%})")
    for kind, line in result["by_strongest"].items():
        print(f"  strongest evidence {kind}: {line['stays']} ({line['stays'] / len(texts):.1%})")


def measure_speed(name, texts, annotator):
    notes = [annotator.annotate(" ".join(texts[at : at + 20])) for at in range(0, len(texts), 20)]
    size = sum(len(note.text.encode()) for note in notes) / 1e6
    for step in (add_details, find_pairs):
        step("", notes[0].segments, [])  # compiles its patterns
        began = time.process_time()
        for note in notes:
            step(note.text, note.segments, note.mentions)
        print(f"{step.__name__}, {name}: {size / (time.process_time() - began):.1f} MB/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=PHEE, default="dev")
    parser.add_argument("--errors", action="store_true", help="list the errors of pairs, and stop")
    given, annotator = parser.parse_args(), Annotator()
    with opened(given.data / "phee" / PHEE[given.part]) as lines:
        sentences = [json.loads(line) for line in lines]
    measure_pairs(sentences, annotator, given.errors)
    if given.errors:
        return
    measure_screen("PHEE with an adverse event", [each["context"] for each in sentences if adverse_events(each)])
    parts = {"train": "Training", "dev": "Validation", "test": "TestSet"}
    sections = []
    for path in sorted((given.data / "mts-dialog-sections").glob(f"*{parts[given.part]}*")):
        with opened(path) as lines:
            sections += [row["section_text"] for row in csv.DictReader(lines)]
    measure_screen("MTS-Dialog", sections)
    measure_speed("PHEE", [each["context"] for each in sentences], annotator)
    measure_speed("MTS-Dialog", sections, annotator)


if __name__ == "__main__":
    main()
