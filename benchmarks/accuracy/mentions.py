"""Mention F1 (exact span and kind) on BC5CDR and cEHRNER.

    python benchmarks/accuracy/mentions.py DATA [--part train|dev|test] [--errors]
    python benchmarks/accuracy/mentions.py DATA --stop-list

DATA holds bc5cdr, terms-mesh, zh-cehrner and terms-icd10-zh. `--stop-list` writes the product's MeSH
stop list again, from BC5CDR's training and development sets alone.
"""

import argparse
import csv
import gzip
import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from adverso.text.dictionary import Dictionary
from adverso.text.dictionary.words import DATA, own_terms
from adverso.text.folding import fold_terms
from adverso.text.matching import Matcher

PARTS = {"train": "Training", "dev": "Development", "test": "Test"}
KINDS = {"Chemical": "drug", "Disease": "condition", "chemical": "drug", "disease": "condition"}
KINDS |= {"疾病和诊断": "condition", "症状": "condition", "药物": "drug", "手术": "procedure"}


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return file.read().strip().split("\n")


def bc5cdr(data, part):
    for block in "\n".join(lines(data / f"bc5cdr/CDR_{PARTS[part]}Set.PubTator.txt.gz")).split("\n\n"):
        title, abstract, *rest = block.split("\n")
        rows = [row.split("\t") for row in rest]
        gold = {(int(row[1]), int(row[2]), KINDS[row[4]]) for row in rows if row[1] != "CID"}
        yield f"{title.split('|', 2)[2]} {abstract.split('|', 2)[2]}", gold


def cehrner(data, part):
    for passage in map(json.loads, lines(next((data / "zh-cehrner").glob(f"{part}.json*")))):
        marked = [(int(each["offset"]), each["mention"], each["label"]) for each in passage["mention_data"]]
        yield passage["text"], {(at, at + len(words), KINDS[label]) for at, words, label in marked if label in KINDS}


def mesh_files(data):
    return [data / "terms-mesh/descriptors.tsv.gz", data / "terms-mesh/CTD_diseases.tsv.gz"]


def mesh_rows(data):
    """Every name in both files, with nothing left out and no tree numbers."""
    descriptors, medic = ([line.split("\t") for line in lines(path)] for path in mesh_files(data))
    concepts = [(f"MESH:{row[0]}", KINDS[row[1]], row[2], row[3]) for row in descriptors[1:]]
    concepts += [(row[1], "condition", row[0], row[7]) for row in medic if not row[0].startswith("#")]
    for code, kind, name, synonyms in concepts:
        yield from ((term, *code.split(":"), kind) for term in (name, *synonyms.split("|")) if term)


def chinese_rows(data):
    for line in lines(data / "terms-icd10-zh/icd10-clinical-2.0-2022.txt.gz"):
        code, name = line.split(" ", 1)
        yield name, "ICD10", code, "condition"


def table(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("term", "system", "code", "kind"), *rows])
    return path


def measure(label, paths, documents, kinds, errors):
    matcher, tally, wrong, missed = Matcher(Dictionary.read(paths)), Counter(), Counter(), Counter()
    for text, gold in documents:
        found = {(each.start, each.end, each.kind) for each in matcher.find(text) if each.kind in kinds}
        for name, spans in ("right", found & gold), ("found", found), ("gold", gold):
            tally.update(key for *_, kind in spans for key in ((name, kind), (name, "all")))
        wrong.update(text[start:end] for start, end, _ in found - gold)
        missed.update(text[start:end] for start, end, _ in gold - found)
    right, found, gold = (tally[name, "all"] for name in ("right", "found", "gold"))
    f1 = {kind: 2 * tally["right", kind] / (tally["found", kind] + tally["gold", kind]) for kind in ("all", *kinds)}
    print(f"{label:36} precision {right / found:.3f} recall {right / gold:.3f} F1", *(f"{k} {f1[k]:.3f}" for k in f1))
    for name, counts in (("wrong", wrong), ("missed", missed)) if errors else ():
        print(f"  {name}:", "; ".join(f"{words} {count}" for words, count in counts.most_common(90)))


def write_stop_list(data, folder, parts=("train", "dev")):
    """Terms that are wrong two times in three, and in three abstracts or more. Our own terms always stay."""
    path = DATA / "mesh_stop_list.txt"
    header = (
        "# MeSH terms that are seldom a drug or a condition where they occur. benchmarks/accuracy/mentions.py\n"
        "# draws them from the training and development sets of the BC5CDR corpus (Li et al., Database 2016).\n"
    )
    documents = [document for part in parts for document in bc5cdr(data, part)]
    own, stops = set(fold_terms([term.term for term in own_terms()])), set()
    for paths in (table(folder / "mesh.csv", mesh_rows(data)), mesh_files(data), None):
        path.write_text(header + "".join(f"{word}\n" for word in sorted(stops)), encoding="utf-8")
        if not paths:
            break
        matcher, found, wrong, spelled = Matcher(Dictionary.read(paths)), Counter(), Counter(), {}
        abstracts = defaultdict(set)
        for text, gold in documents:
            mentions = matcher.find(text)
            words = [text[each.start : each.end].lower() for each in mentions]
            for mention, word, key in zip(mentions, words, fold_terms(words), strict=True):
                # An abbreviation that only the abstract defines is no term.
                if any(end - start == len(key) for start, end, _ in matcher.dictionary.automaton.find(key)):
                    spelled.setdefault(key, word)
                    found[key] += 1
                    if (mention.start, mention.end, mention.kind) not in gold:
                        wrong[key] += 1
                        abstracts[key].add(text)
        often = [key for key in found if 3 * wrong[key] >= 2 * found[key] and len(abstracts[key]) >= 3]
        stops |= {spelled[key] for key in often if key not in own}
    print(f"{len(stops)} terms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=PARTS, default="test")
    for flag in ("--errors", "--stop-list"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, data = Path(name), given.data
        if given.stop_list:
            return write_stop_list(data, folder)
        english = list(bc5cdr(data, given.part)), ("condition", "drug"), given.errors
        measure("BC5CDR, both MeSH files", mesh_files(data), *english)
        measure("BC5CDR, a plain table of them", table(folder / "mesh.csv", mesh_rows(data)), *english[:2], False)
        measure("BC5CDR, built-in", "built-in", *english)
        chinese = list(cehrner(data, given.part)), ("condition", "drug", "procedure"), given.errors
        measure("cEHRNER, built-in", "built-in", *chinese)
        both = ["built-in", table(folder / "icd.csv", chinese_rows(data))]
        return measure("cEHRNER, built-in and Chinese ICD-10", both, *chinese[:2], False)


if __name__ == "__main__":
    main()
