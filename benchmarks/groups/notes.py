"""Annotating real prose beside medspaCy, and screening and scoring a synthetic hospital's notes."""

import csv
import gzip
import json
import re
from collections.abc import Iterable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.features import PEER_PROGRAMS, time_feature
from benchmarks.groups import studies
from benchmarks.job import Job
from benchmarks.table import Table
from benchmarks.timing import Measured, measure

_KINDS = {"disease": "condition", "chemical": "drug"}


def _write_notes(path: Path, texts: Iterable[str]) -> Path:
    lines = (json.dumps({"note_id": number, "text": text}) + "\n" for number, text in enumerate(texts))
    path.write_text("".join(lines), encoding="utf-8")
    return path


def _write_terms(data: Path, path: Path, most: int | None) -> Path:
    with gzip.open(data / "terms-mesh" / "descriptors.tsv.gz", "rt", encoding="utf-8") as file:
        rows = [
            (term, "MESH", row["id"], _KINDS[row["kind"]])
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            for term in (row["name"], *row["synonyms"].split("|"))
            if term
        ]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("term", "system", "code", "kind"), *rows[:most]])
    return path


def _annotate(bench: Bench, table: Table) -> None:
    if not bench.data:
        raise FileNotFoundError("Give --data a folder that holds pmc-case-reports and terms-mesh.")
    files = sorted((bench.data / "pmc-case-reports").glob("*.jsonl.gz"))
    reports = [json.loads(line)["text"] for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    terms = _write_terms(bench.data, bench.work / "terms.csv", 2000 if bench.smoke else None)
    annotating = partial(Job, "annotate", out=bench.work / "annotated", dictionary=terms)

    def notes(count: int) -> Path:
        return _write_notes(bench.work / "notes.jsonl", islice(cycle(reports), count))

    def one_sentence(kilobytes: int) -> Job:
        endless = re.sub(r"[.!?;:\s]+", " ", " ".join(reports))
        text = (endless * (1000 * kilobytes // len(endless) + 1))[: 1000 * kilobytes]
        return annotating(_write_notes(bench.work / "notes.jsonl", [text]))

    def medspacy(count: int) -> Measured:
        script = PEER_PROGRAMS / "annotate_with_medspacy.py"
        return measure([bench.peer("medspacy", "python"), script, notes(count), terms, bench.work / "found.jsonl"])

    # Both tools build their dictionary within the time. The later rows find ours in the cache.
    sizes, peer = bench.sizes(56, smoke=5), ("medspaCy 1.3.1", medspacy)
    cache = [bench.work / "cache"]
    time_feature(table, "`annotate`, first use", sizes, "notes", lambda n: annotating(notes(n), writes=cache), peer)
    time_feature(table, "`annotate`", bench.sizes(300, smoke=10), "notes", lambda n: annotating(notes(n)))
    time_feature(table, "`annotate`, one sentence", bench.sizes(200, smoke=20), "kB", one_sentence)


def notes(bench: Bench, table: Table) -> None:
    with table.step("`annotate`"):
        _annotate(bench, table)
    sizes, store = studies.patients_for(bench, "notes"), partial(studies.store_for, bench, "notes")

    def screening(patients: int) -> Job:
        return Job("screen", store(patients), out=bench.work / "screened")

    def scoring(patients: int) -> Job:
        run = studies.running(bench, "notes", sizes[0]).output()
        return Job("score", run, data=store(patients), out=bench.work / "ranked.parquet")

    with table.step("the dictionary"):
        studies.cache_dictionary(bench)
    time_feature(table, "`screen`", sizes, "patients", screening)
    time_feature(table, "`score`, notes", sizes, "patients", scoring)
