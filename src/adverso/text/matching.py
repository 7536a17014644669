"""Mentions of a dictionary's terms in a note, by longest match."""

import re

import numpy as np

from adverso.text.abbreviations import definitions, is_meant, uses
from adverso.text.dictionary import Dictionary
from adverso.text.facts import Mention
from adverso.text.folding import BARRIER, INVISIBLE, bare, fold

_NEW_BLOCK = re.compile(r"\n(?=[ \t\r\u3000]*+(?:\n|[-–—]))")  # an empty line, or an item of a list
_ARTICLE = re.compile(r" (?=a (?:few|couple|day|week|month|year|long|while|second|number|decade)s?\b)")  # hepatitis a
_INNER_HYPHEN = re.compile(r"-(?<=[a-zA-Z]{2}-)(?:[ \t]{0,9}\r?\n[ \t]{0,40})?(?=[a-zA-Z]{2})")

_Span = tuple[int, int, int]  # start, end, and the number of the dictionary's key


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
        found = sorted([*kept, *uses(text, defined)], key=lambda each: (each.start, -each.end))
        mentions = []
        for mention in found:
            if not mentions or mention.start >= mentions[-1].end:
                mentions.append(mention)
        return mentions

    def _spans(self, text: str) -> list[_Span]:
        """A hyphen may part two words or break one, so a note that has any is read both ways."""
        text = _ARTICLE.sub(BARRIER, _NEW_BLOCK.sub(BARRIER, text))
        spans = self._search(text)
        mended, hyphens = _INNER_HYPHEN.subn(lambda hyphen: INVISIBLE * len(hyphen[0]), text)
        if not hyphens:
            return spans
        known = set(spans)
        joined = [span for span in self._search(mended) if span not in known and "-" in text[span[0] : span[1]]]
        if not joined:
            return spans
        longest: list[_Span] = []
        for span in sorted(spans + joined, key=lambda span: (span[0], -span[1])):
            if not longest or span[0] >= longest[-1][1]:
                longest.append(span)
        return longest

    def _search(self, text: str) -> list[_Span]:
        folded = fold(text)
        if not (found := self.dictionary.automaton.find(folded.text)):
            return []
        firsts, stops, keys = zip(*found, strict=True)
        starts, ends = folded.starts.take(firsts), folded.ends.take(np.array(stops) - 1)
        return list(zip(starts.tolist(), ends.tolist(), keys, strict=True))
