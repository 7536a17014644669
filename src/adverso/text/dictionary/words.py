"""Our own terms and word lists, from the files in data/."""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

DATA = Path(__file__).parent / "data"
KINDS = ("condition", "drug", "procedure")


class Term(NamedTuple):
    term: str
    system: str
    code: str
    name: str
    kind: str  # empty for a phrase such as `stroke volume`, which only hides the terms inside it
    reaction: str = ""
    always: bool = False  # no word list leaves it out


class WordLists(NamedTuple):
    """data/words.yaml says what each is for."""

    plain: frozenset[str]
    acronyms: frozenset[str]
    introduces: frozenset[str]
    closes: frozenset[str]
    counted: frozenset[str]
    never_defined: frozenset[str]
    spellings: frozenset[str]
    endings: frozenset[str]
    adjectives: frozenset[str]
    modifiers: frozenset[str]
    hiding: frozenset[str]
    package_noise: frozenset[str]


@cache
def word_lists() -> WordLists:
    lists = yaml.safe_load((DATA / "words.yaml").read_text(encoding="utf-8"))
    return WordLists(**{name: frozenset(map(str.strip, words.split(","))) for name, words in lists.items()})


def own_terms() -> Iterator[Term]:
    """A row's first term is its name."""
    for kind in KINDS:
        with (DATA / f"{kind}s.csv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                system, code = row["code"].split("/")
                terms = row["terms"].split("|")
                yield from (Term(term, system, code, terms[0], kind, row.get("reaction", ""), True) for term in terms)
