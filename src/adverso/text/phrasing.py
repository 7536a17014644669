"""What drug details and links share: one spelling of the text, and patterns from data files."""

import re
import unicodedata
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import yaml


def plain(text: str) -> str:
    """In lower case, with half-width signs, and one space for any run of white space."""
    text = unicodedata.normalize("NFKC", text).lower()
    return " ".join(f"|{text}|".split())[1:-1]


def read_data(name: str) -> dict[str, Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return yaml.load((files("adverso.text") / "data" / name).read_bytes(), loader)


def either(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


def compiled(pattern: str) -> re.Pattern[str]:
    """A Chinese character is no part of a word here, so `\\b` also falls between the two scripts."""
    return re.compile(pattern, re.ASCII)
