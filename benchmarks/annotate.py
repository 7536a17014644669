"""Time `adverso annotate` beside medspaCy, as whole commands on the same notes and terms, and on one long sentence.

python benchmarks/annotate.py DATA --peer PYTHON

DATA holds pmc-case-reports and terms-mesh. PYTHON belongs to an environment of its own that has medspacy.
"""

import argparse
import csv
import gzip
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from timing import measure

KINDS = {"disease": "condition", "chemical": "drug"}


def read_reports(data):
    files = sorted((data / "pmc-case-reports").glob("*.jsonl.gz"))
    return [json.loads(line)["text"] for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]


def write_notes(path, texts):
    lines = (json.dumps({"note_id": number, "text": text}) + "\n" for number, text in enumerate(texts))
    path.write_text("".join(lines), encoding="utf-8")
    return sum(len(text.encode()) for text in texts) / 1e6


def write_terms(data, path, synonyms):
    with gzip.open(data / "terms-mesh" / "descriptors.tsv.gz", "rt", encoding="utf-8") as file:
        rows = [
            (term, "MESH", row["id"], KINDS[row["kind"]])
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            for term in (row["name"], *(row["synonyms"].split("|") if synonyms else ()))
            if term
        ]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("term", "system", "code", "kind"), *rows])
    return len(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--copies", type=int, default=4, help="of the case reports, which are 2.4 MB")
    parser.add_argument("--no-synonyms", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, reports = Path(name), read_reports(options.data)
        notes, terms, out = folder / "notes.jsonl", folder / "terms.csv", folder / "out"
        os.environ["ADVERSO_CACHE"] = str(folder / "cache")
        ours = [sys.executable, "-m", "adverso", "annotate", notes, "--out", out, "--dictionary", terms]

        def time_ours(name, megabytes):
            seconds, memory = measure(ours, out)
            mentions = pq.read_metadata(out / "mentions.parquet").num_rows
            print(f"{name}: {seconds:.2f} s, {megabytes / seconds:.2f} MB/s, {memory:.2f} GB, {mentions:,} mentions")
            return seconds

        megabytes = write_notes(notes, reports * options.copies)
        count = write_terms(options.data, terms, not options.no_synonyms)
        print(f"{len(reports) * options.copies:,} notes, {megabytes:.1f} MB, {count:,} terms")
        first, again = (time_ours(name, megabytes) for name in ("adverso, first run", "adverso, dictionary cached"))
        if options.peer:
            found = folder / "found.jsonl"
            seconds, memory = measure([options.peer, Path(__file__).with_name("medspacy_peer.py"), notes, terms, found])
            mentions = len(found.read_bytes().splitlines())
            print(f"medspaCy: {seconds:.1f} s, {memory:.2f} GB, {mentions:,} mentions")
            print(
                f"It takes {seconds / first:.1f} times as long as the first run, and {seconds / again:.1f} as the next"
            )
        endless = re.sub(r"[.!?;:\s]+", " ", " ".join(reports * 3))
        for size in (500_000, 5_000_000):
            megabytes = write_notes(notes, [endless[:size]])
            time_ours(f"one note of {megabytes:.1f} MB with no sentence end", megabytes)


if __name__ == "__main__":
    main()
