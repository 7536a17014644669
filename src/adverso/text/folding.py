"""One spelling for terms and notes alike, without case, accents, width, spacing, hyphens or a plural's s.

The first and last letter of each word are moved to higher planes of Unicode. A folded term is therefore a substring of
a folded note only where it covers whole words. Chinese characters carry no such mark, and match anywhere.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

BARRIER = "\0"  # no term holds it, so no match crosses it
INVISIBLE = "\N{SOFT HYPHEN}"

_GAP, _LETTER, _DIGIT, _SIGN = range(4)
_PLANE = 0x10000
_MARGIN = 3  # also the fewest letters before an s that makes a plural
_APOSTROPHES = "'’‘ʼ`´＇"
_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta"}
_TERMS_AT_ONCE = 50_000


class Folded(NamedTuple):
    text: str
    starts: np.ndarray  # of each character, in the original
    ends: np.ndarray


class _Alphabet(NamedTuple):
    letters: np.ndarray
    classes: np.ndarray
    sizes: np.ndarray
    respelled: dict[int, str]  # characters that become none or several


def fold(text: str) -> Folded:
    alphabet = _alphabet()
    text = f"{' ' * _MARGIN}{text}  "
    points, origins = _points(text), np.arange(-_MARGIN, len(text) - _MARGIN, dtype=np.int32)
    if not text.isascii():
        sizes = alphabet.sizes.take(points, mode="clip")
        if (odd := points[sizes != 1]).size:
            for point in set(odd.tolist()):
                text = text.replace(chr(point), alphabet.respelled[point])
            points, origins = _points(text), origins.repeat(sizes)
    letters, classes = alphabet.letters.take(points, mode="clip"), alphabet.classes.take(points, mode="clip")

    is_letter = classes == _LETTER
    final = ((letters[:-1] == ord("s")) & ~is_letter[1:]).nonzero()[0]
    before, after_word = letters[final - 1], is_letter[final - 2]
    plural = final[is_letter[final - 1] & after_word & is_letter[final - 3] & (before != ord("s"))]
    classes[plural] = classes[final[(before == ord("'")) & after_word]] = _GAP
    ends = origins + 1
    ends[plural - 1] = ends[plural]

    edges = (classes[1:] != classes[:-1]).view(np.uint8)
    marks = (edges[:-1] + 2 * edges[1:]) * (classes[1:-1] != _SIGN)
    kept = (classes != _GAP).nonzero()[0]
    marked = letters.take(kept) + marks.take(kept - 1) * np.uint32(_PLANE)
    return Folded(marked.astype("<u4", copy=False).tobytes().decode("utf-32-le"), origins.take(kept), ends.take(kept))


def fold_terms(terms: Sequence[str]) -> list[str]:
    keys: list[str] = []
    for start in range(0, len(terms), _TERMS_AT_ONCE):
        batch = [term.replace(BARRIER, " ") for term in terms[start : start + _TERMS_AT_ONCE]]
        keys += fold(BARRIER.join(batch)).text.split(BARRIER)
    return keys


def bare(word: str) -> str:
    """An abbreviation's letters and digits, in their own case."""
    return word if word.isascii() and word.isalnum() else re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", word))


def _points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


@cache
def _alphabet() -> _Alphabet:
    letters, classes = np.arange(_PLANE, dtype=np.uint32), np.full(_PLANE, _SIGN, np.uint8)
    letters[0xD800:0xE000] = 0xFFFD
    sizes, respelled = np.ones(_PLANE, np.uint8), {}
    for point in chain(range(0x2500), range(0x3000, 0x3004), range(0xFB00, 0xFB07), range(0xFE00, 0xFF66)):
        plain = _plain(chr(point))
        if len(plain) != 1:
            sizes[point], respelled[point] = len(plain), plain
        elif ord(plain) < _PLANE:
            letters[point], classes[point] = ord(plain), _class(plain)
    return _Alphabet(letters, classes, sizes, respelled)


def _plain(character: str) -> str:
    if character in _APOSTROPHES:
        return "'"
    if character in "™®©":
        return " "
    parts = unicodedata.normalize("NFKD", character).casefold()
    plain = "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf"))
    return _GREEK.get(plain, plain)


def _class(character: str) -> int:
    if character.isspace() or character in "'_−" or unicodedata.category(character) == "Pd":
        return _GAP
    return _LETTER if character.isalpha() else _DIGIT if character.isdecimal() else _SIGN
