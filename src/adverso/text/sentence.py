"""One sentence as a row of cues and mentions, and what its wording says about their places."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from adverso.text.facts import Mention
from adverso.text.rules import CLAUSE, MENTION, Cue, Rules

# Distances count characters of spaced text, where an English word takes about 8 and a Chinese character 3.
FORWARD = 110  # from a cue, or from the last item of its list
BACKWARD = 44
NEAR = 13

_ANSWER_SIGNS = (" : ", " - ", " — ", " = ", " ? ", " | ", " ( ", " .  . ", f" {MENTION} ")
# What may follow an answer: the end, a sign that starts no decimals, or the next label.
_AFTER_ANSWER = re.compile(rf"$| (?!\.  \d)[^\w{MENTION}]|(?: [^\s{MENTION}]+ ){{0,2}} \S+  [:?] ")
_LABEL_OF_TERMS = re.compile(rf"(?: [{MENTION},] )+ [:?-] ")


class Item(NamedTuple):
    cue: Cue  # for a mention, one that does nothing
    start: int
    end: int
    mention: Mention | None


_NOTHING = Item(Cue(""), -FORWARD, -FORWARD, None)


class Sentence:
    """`words` comes from `spaced`, with one MENTION for each of `mentions`."""

    def __init__(self, words: str, mentions: list[Mention], rules: Rules) -> None:
        self._words, self._lists = words, rules.words
        cues, waiting = rules.cues, iter(mentions)
        self.items = [
            Item(cues[number], start, end, None if number else next(waiting))
            for start, end, number in rules.finder.find(words)
        ]

    def at(self, index: int) -> Item:
        return self.items[index] if 0 <= index < len(self.items) else _NOTHING

    def gap_before(self, index: int) -> int:
        return self.at(index).start - self.at(index - 1).end

    def closes(self, index: int) -> bool:
        """Whether an item has nothing after it to govern, as "unlikely" in "a rash is unlikely, because …"."""
        end = self.items[index].end
        following = self._words[end : end + BACKWARD].split(maxsplit=1)
        return not following or following[0] in self._lists["closing"]

    def follows_joiner(self, index: int) -> bool:
        return self.at(index - 1).cue.joins in ("comma", "and") and self.gap_before(index) <= NEAR

    def is_answer(self, index: int) -> bool:
        """True of "no" in "Rash: no", and not in "Skin: no rash"."""
        _, start, end, _ = self.items[index]
        return self._words.endswith(_ANSWER_SIGNS, 0, start) and _AFTER_ANSWER.match(self._words, end) is not None

    @cached_property
    def marks_follow(self) -> bool:
        """Whether it reads "fever (-) rash (+)", and not "(-) fever (+) rash"."""
        marks = [index for index, item in enumerate(self.items) if "mark" in item.cue.places]
        return self.closes(marks[-1]) or bool(self.at(marks[0] - 1).mention and not self.gap_before(marks[0]))

    def label_before(self, index: int) -> list[Mention]:
        """What an answer is about. In "rash after amoxicillin: no", the drug was still taken."""
        named, edge = [], self.items[index].start
        only_terms = edge < FORWARD and _LABEL_OF_TERMS.fullmatch(self._words, 0, edge)
        for earlier in range(index - 1, -1, -1):
            cue, start, end, mention = self.items[earlier]
            parted = (cue.joins == "comma" and not only_terms) or cue.phrase in (";", CLAUSE)
            if parted or edge - end > BACKWARD or "answer" in cue.places:
                break
            if mention:
                named.append(mention)
                edge = start
        if any(mention.kind == "condition" for mention in named):
            return [mention for mention in named if mention.kind == "condition" or mention.allergy]
        return named

    def list_before(self, index: int, meaning: str, kinds: frozenset[str], reach: int) -> Iterator[Mention]:
        """The mention that a cue follows, and the others of its list: "fever, rash and itch were denied"."""
        edge = self.items[index].start
        found = joined = listed = singular = False
        for earlier in range(index - 1, -1, -1):
            cue, start, end, mention = self.items[earlier]
            if edge - end > (2 * NEAR if found else reach):
                return
            if mention and not (mention.kind in kinds or (mention.allergy and "condition" in kinds)):
                edge = start if edge == end else edge
            elif mention:
                if found and not joined:
                    return
                if not found:
                    singular = not self._lists["singular"].isdisjoint(self._words[end:edge].split())
                yield mention
                found, joined, edge = True, False, start
            elif cue.joins:
                if cue.joins == "comma" and (not listed or self._parts_clauses(earlier)):
                    return
                if cue.joins == "and" and (singular or not found):
                    return
                if found:
                    joined, listed, edge = True, True, start
            elif _bars(cue, meaning, kinds) or (found and cue.places):
                return

    def _parts_clauses(self, comma: int) -> bool:
        """A list of two needs no comma, so "has fever, and rash is absent" is two clauses."""
        before_and = bool(self.at(comma + 1).cue.joins) and not self.gap_before(comma + 1)
        return before_and and "comma" not in (self.at(comma - 1).cue.joins, self.at(comma - 2).cue.joins)


def _bars(cue: Cue, meaning: str, kinds: frozenset[str]) -> bool:
    """Whether a cue that looks back stops at this one."""
    ends = kinds <= cue.ends.get(meaning, frozenset()) and cue.phrase != ":"
    return ends or any(meaning in effects for effects in cue.places.values())
