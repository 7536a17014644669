"""Mentions of a dictionary's terms in a note, by longest match."""

import re
from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import TypeVar

import numpy as np

from adverso.text.abbreviations import definitions, is_meant, uses
from adverso.text.dictionary import Dictionary
from adverso.text.facts import Mention
from adverso.text.folding import BARRIER, INVISIBLE, bare, fold

_NEW_BLOCK = re.compile(r"\n(?=[ \t\r\u3000]*+(?:\n|[-–—]))")  # an empty line, or an item of a list
_ARTICLE = re.compile(r" (?=a (?:few|couple|day|week|month|year|long|while|second|number|decade)s?\b)")  # hepatitis a
_INNER_HYPHEN = re.compile(r"-(?<=[a-zA-Z]{2}-)(?:[ \t]{0,9}\r?\n[ \t]{0,40})?(?=[a-zA-Z]{2})")

_Span = tuple[int, int, int]  # start, end, and the number of the dictionary's key
_Found = TypeVar("_Found")


class Matcher:
    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary

    def find(self, text: str) -> list[Mention]:
        """In order, and none overlaps another."""
        mentions, abbreviated = [], set()
        for start, end, key in self._spans(text):
            for spelling, meaning in self.dictionary.senses(key):
                if spelling:
                    if bare(text[start:end]).removesuffix("s") != spelling or not is_meant(text, start, end, spelling):
                        continue
                    abbreviated.add(start)
                if meaning:
                    mentions.append(Mention(start, end, *meaning))
                break
        if not (defined := definitions(text, mentions)):
            return mentions
        # The note's own word on an abbreviation comes before the dictionary's.
        redefined = {short.removesuffix("s") for short in defined}
        kept = [
            each
            for each in mentions
            if each.start not in abbreviated or text[each.start : each.end].removesuffix("s") not in redefined
        ]
        return _leftmost_longest([*kept, *uses(text, defined)], attrgetter("start", "end"))

    def _spans(self, text: str) -> list[_Span]:
        """A hyphen may part two words or break one, so a note that has any is read both ways."""
        text = _ARTICLE.sub(BARRIER, _NEW_BLOCK.sub(BARRIER, text))
        spans = self._search(text)
        mended, hyphens = _INNER_HYPHEN.subn(lambda hyphen: INVISIBLE * len(hyphen[0]), text)
        if not hyphens:
            return spans
        known = set(spans)
        joined = [span for span in self._search(mended) if span not in known and "-" in text[span[0] : span[1]]]
        return _leftmost_longest(spans + joined, itemgetter(0, 1)) if joined else spans

    def _search(self, text: str) -> list[_Span]:
        folded = fold(text)
        if not (found := self.dictionary.automaton.find(folded.text)):
            return []
        firsts, stops, keys = zip(*found, strict=True)
        starts, ends = folded.starts.take(firsts), folded.ends.take(np.array(stops) - 1)
        return list(zip(starts.tolist(), ends.tolist(), keys, strict=True))


def _leftmost_longest(found: list[_Found], place: Callable[[_Found], tuple[int, int]]) -> list[_Found]:
    kept, reached = [], 0
    for start, minus_end, number in sorted((start, -end, n) for n, (start, end) in enumerate(map(place, found))):
        if start >= reached:
            kept.append(found[number])
            reached = -minus_end
    return kept
