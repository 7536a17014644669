"""What drug details and links share: one spelling of the text, and patterns from data files."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

import yaml

from adverso.text.rules import Rules


def plain(text: str) -> str:
    """In lower case, with half-width signs, and one space for any run of white space."""
    text = unicodedata.normalize("NFKC", text).lower()
    return " ".join(f"|{text}|".split())[1:-1]


def read_data(name: str) -> dict[str, Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return yaml.load((files("adverso.text") / "data" / name).read_bytes(), loader)


def own_words(rules: Rules | None, prefix: str) -> dict[str, list[str]]:
    """As patterns, the lists of a user's rule file whose names start with `prefix`."""
    lists = sorted(rules.words.items()) if rules else []
    return {
        name.removeprefix(prefix): [re.escape(word) for word in sorted(words, key=lambda word: (-len(word), word))]
        for name, words in lists
        if name.startswith(prefix) and words
    }


def extended(lists: Mapping[str, list[str]], more: Mapping[str, list[str]]) -> dict[str, list[str]]:
    return {name: [*more.get(name, ()), *lists.get(name, ())] for name in (*more, *lists)}


def either(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


def compiled(pattern: str) -> re.Pattern[str]:
    """A Chinese character is no part of a word here, so `\\b` also falls between the two scripts."""
    return re.compile(pattern, re.ASCII)
