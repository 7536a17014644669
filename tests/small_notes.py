"""A small dictionary, and `annotate`'s files read back."""

import csv
import json

import pyarrow.parquet as pq

import adverso

TERMS = """term,system,code,kind
rash,ICD10,R21,condition
皮疹,ICD10,R21,condition
asthma,ICD10,J45,condition
stroke,SNOMED,230690007,condition
bleed,ICD10,K92.2,condition
warfarin,RxNorm,11289,drug
penicillin,RxNorm,7980,drug
painaway,House list,p 1,drug
biopsy,SNOMED,86273004,procedure
"""


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


class Annotation:
    """`notes` is a path, or the rows of a table."""

    def __init__(self, folder, notes, terms=TERMS, **options):
        (folder / "terms.csv").write_text(terms, encoding="utf-8")
        notes = write_csv(folder / "notes.csv", notes) if isinstance(notes, list) else notes
        self.out = folder / "out"
        self.result = adverso.annotate(notes, self.out, dictionary=folder / "terms.csv", force=True, **options)
        self.bundles = list(map(json.loads, (self.out / "bundles.ndjson").read_bytes().splitlines()))

    def rows(self, *columns, file="mentions"):
        rows = pq.read_table(self.out / f"{file}.parquet").to_pylist()
        return [tuple(map(row.__getitem__, columns)) for row in rows]

    def note_nlp(self):
        with (self.out / "note_nlp.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))
