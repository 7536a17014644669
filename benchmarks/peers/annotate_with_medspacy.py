"""medspaCy's default pipeline with its sectionizer: annotate_with_medspacy.py NOTES.jsonl TERMS.csv OUT.jsonl"""

import csv
import json
import sys
from pathlib import Path

import medspacy
from loguru import logger
from medspacy.ner import TargetRule

notes, terms, out = map(Path, sys.argv[1:])
logger.remove()  # its sentence splitter would log every token
pipeline = medspacy.load()
pipeline.add_pipe("medspacy_sectionizer")
with terms.open(newline="", encoding="utf-8") as file:
    rules = [TargetRule(row["term"], row["kind"]) for row in csv.DictReader(file)]
pipeline.get_pipe("medspacy_target_matcher").add(rules)
with notes.open(encoding="utf-8") as lines, out.open("w", encoding="utf-8") as file:
    for document in pipeline.pipe(json.loads(line)["text"] for line in lines):
        for each in document.ents:
            flags = [each._.is_negated, each._.is_uncertain, each._.is_historical, each._.is_family]
            print(json.dumps([each.start_char, each.end_char, each.label_, each._.section_category, flags]), file=file)
