"""How far each cue of one sentence reaches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from adverso.text.facts import Mention
from adverso.text.rules import CLAUSE, KINDS, MENTION, Cue, Effects, Rules

# Distances count characters of spaced text, where an English word takes about 8 and a Chinese character 3.
FORWARD = 110  # from a cue, or from the last item of its list
BACKWARD = 44
NEAR = 13
ASSERTIONS = ("absent", "possible", "hypothetical")

_ANSWER_SIGNS = (" : ", " - ", " — ", " = ", " ? ", " | ", " ( ", f" {MENTION} ")
_ANSWER_ENDS = re.compile(r"$| [^\w\x01]|(?: \S+ ){1,3} [:?] ")
_NEXT_WORD = re.compile(r" (\S+) |")

Event = tuple[Cue, int, int, Mention | None]


@dataclass(slots=True)
class _Scope:
    cue: Cue
    kinds: frozenset[str]
    depth: int  # of brackets
    limit: int  # past which a cue that stands just before its mention lapses; 0 for the others


class Reading:
    """One pass over the cues and mentions of a sentence. `words` comes from `spaced`."""

    def __init__(self, words: str, mentions: list[Mention], rules: Rules) -> None:
        self.words, self.rules = words, rules
        cues, waiting = rules.cues, iter(mentions)
        self.events: list[Event] = [
            (cues[index], start, end, None if index else next(waiting))
            for start, end, index in rules.finder.find(words)
        ]
        self.scopes: dict[str, _Scope] = {}
        self.depth = 0
        self._marks_follow: bool | None = None

    def apply(self, section_effects: list[tuple[str, frozenset[str], str]]) -> None:
        scopes, anchor = self.scopes, 0
        for index, (cue, start, end, mention) in enumerate(self.events):
            if scopes and start - anchor > FORWARD:
                scopes.clear()
            if mention:
                anchor = end
                for meaning, kinds, heading in section_effects:
                    if mention.kind in kinds:
                        _mark(mention, meaning, heading)
                if scopes:
                    self._cover(mention, index)
                continue
            if cue.lifts and section_effects:
                section_effects = [effect for effect in section_effects if effect[0] not in cue.lifts]
            if cue.ends and scopes and not (cue.phrase == ":" and start == anchor and self._after_cue(index)):
                self._end(cue.ends)
            if cue.joins:
                anchor = end
            elif cue.places:
                anchor = end
                self._act(cue, index)
            elif cue.phrase == "(":
                self.depth += 1
            elif cue.phrase == ")" and self.depth:
                self._end({meaning: KINDS for meaning, scope in scopes.items() if scope.depth == self.depth})
                self.depth -= 1

    def _after_cue(self, index: int) -> bool:
        return bool(self.events[index - 1][0].places)

    def _cover(self, mention: Mention, index: int) -> None:
        _, start, end, _ = self.events[index]
        asserted = False
        for meaning, scope in self.scopes.items():
            if mention.kind not in scope.kinds or 0 < scope.limit < start:
                continue
            if scope.limit:
                listed = index + 1 < len(self.events) and self.events[index + 1][0].joins == "or"
                scope.limit = end + NEAR if listed else end
            if meaning in ASSERTIONS or meaning == "present":
                if asserted:  # the outer cue decides: "if there is no rash", "no suspected infection"
                    continue
                asserted = True
            _mark(mention, meaning, scope.cue.phrase, scope.cue.relative)

    def _end(self, effects: Effects) -> None:
        for meaning, scope in list(self.scopes.items()):
            if meaning in effects:
                scope.kinds -= effects[meaning]
                if not scope.kinds:
                    del self.scopes[meaning]

    def _act(self, cue: Cue, index: int) -> None:
        _, start, end, _ = self.events[index]
        places = cue.places
        if "answer" in places and self.words.endswith(_ANSWER_SIGNS, 0, start) and _ANSWER_ENDS.match(self.words, end):
            self._answer(cue, places["answer"], index)
        elif "mark" in places:
            self._end(dict.fromkeys(("absent", "possible", "present"), KINDS))
            if self._marks_follow_their_terms():
                self._look_back(cue, places["mark"], index, 3)
            else:
                self._open(cue, places["mark"], index, 0)
        else:
            forward = "before" in places or "just_before" in places
            backward = "after" in places or "just_after" in places
            if backward and (not forward or self._closes(end)):
                self._look_back(cue, places.get("after", {}), index, BACKWARD)
                self._look_back(cue, places.get("just_after", {}), index, 0)
            elif forward:
                if "before" in places:
                    self._open(cue, places["before"], index, 0)
                if "just_before" in places:
                    self._open(cue, places["just_before"], index, end + NEAR)

    def _closes(self, end: int) -> bool:
        """Whether a cue that may stand on either side has nothing after it to govern: "a rash is unlikely, as …"."""
        word = _NEXT_WORD.match(self.words, end)[1] or "."  # type: ignore[index]
        return word in self.rules.words["closing"]

    def _marks_follow_their_terms(self) -> bool:
        """Whether this sentence reads "fever (-) rash (+)", and not "(-) fever (+) rash"."""
        if self._marks_follow is None:
            marks = [index for index, event in enumerate(self.events) if "mark" in event[0].places]
            first, last = self.events[marks[0]], self.events[marks[-1]]
            self._marks_follow = self._closes(last[2]) or self.words.endswith(f" {MENTION} ", 0, first[1])
        return self._marks_follow

    def _starts_item(self, index: int) -> bool:
        """Whether a comma or "and" comes just before."""
        cue, _, end, _ = self.events[index - 1]
        return index > 0 and cue.joins in ("comma", "and") and self.events[index][1] - end <= NEAR

    def _open(self, cue: Cue, effects: Effects, index: int, limit: int) -> None:
        scopes = self.scopes
        if scopes:
            for meaning in [meaning for meaning, scope in scopes.items() if 0 < scope.limit < self.events[index][1]]:
                del scopes[meaning]
            if not limit and effects.keys() != {"historical"} and self._starts_item(index):
                self._end({"absent": KINDS, "possible": KINDS})  # "no fever, possible pneumonia"
        for meaning, kinds in effects.items():
            outer = scopes.get(meaning)
            if not (limit and outer and not outer.limit):
                scopes[meaning] = _Scope(cue, kinds, self.depth, limit)

    def _look_back(self, cue: Cue, effects: Effects, index: int, reach: int) -> None:
        for meaning, kinds in effects.items():
            if meaning == "present":
                self._affirm(kinds, index, reach)
                continue
            for mention in self._list_before(index, meaning, kinds, reach):
                if meaning not in ASSERTIONS or mention.assertion == "present":
                    _mark(mention, meaning, cue.phrase, cue.relative)

    def _affirm(self, kinds: frozenset[str], index: int, reach: int) -> None:
        """Undo a scope that ran into a new clause ("no fever, rash is present") or a modifier ("no CT evidence of")."""
        mention, end = self.events[index - 1][3], self.events[index - 1][2]
        if not (index and mention and mention.kind in kinds and self.events[index][1] - end <= min(reach, NEAR)):
            return
        if reach:
            in_long_list = index > 3 and self.events[index - 3][3] and self.events[index - 4][0].joins
            if in_long_list or not self._starts_item(index - 1):
                return
            mention.allergy = False
            self._end({"absent": KINDS, "allergy": KINDS})
        if mention.assertion == "absent" or not reach:
            mention.assertion, mention.cue = "present", ""

    def _list_before(self, index: int, meaning: str, kinds: frozenset[str], reach: int) -> Iterator[Mention]:
        """The mention that a cue follows, and the others of its list: "fever, rash and itch were denied"."""
        edge = self.events[index][1]
        found = joined = listed = singular = False
        for earlier in range(index - 1, -1, -1):
            cue, start, end, mention = self.events[earlier]
            if edge - end > (2 * NEAR if found else reach):
                return
            if mention and mention.kind not in kinds:
                edge = start if edge - end <= 0 else edge
            elif mention:
                if found and not joined:
                    return
                if not found:
                    singular = not self.rules.words["singular"].isdisjoint(self.words[end:edge].split())
                yield mention
                found, joined, edge = True, False, start
            elif cue.joins:
                if cue.joins == "comma":
                    # Two items need no comma, so in "has fever, and rash absent" it parts two clauses.
                    if not listed or (joined and not (earlier > 1 and self.events[earlier - 2][0].joins)):
                        return
                elif cue.joins == "and" and (singular or not found):
                    return
                joined, listed = found, listed or found
            elif kinds <= cue.ends.get(meaning, frozenset()) and cue.phrase != ":":
                return
            elif cue.places and (found or any(meaning in effects for effects in cue.places.values())):
                return

    def _answer(self, cue: Cue, effects: Effects, index: int) -> None:
        """Mark what a form's label names. In "rash after amoxicillin: no", the drug was still taken."""
        named, edge = [], self.events[index][1]
        for earlier in range(index - 1, -1, -1):
            other, start, end, mention = self.events[earlier]
            if (
                edge - end > BACKWARD
                or other.joins == "comma"
                or "answer" in other.places
                or other.phrase in (";", CLAUSE)
            ):
                break
            if mention:
                named.append(mention)
                edge = start
        has_condition = any(mention.kind == "condition" for mention in named)
        for mention in named:
            if mention.kind == "condition" or mention.allergy or not has_condition:
                for meaning, kinds in effects.items():
                    if mention.kind in kinds:
                        _mark(mention, meaning, cue.phrase)
        self._end({"absent": KINDS})


def _mark(mention: Mention, meaning: str, phrase: str, relative: str = "") -> None:
    """The cue of an assertion outranks that of an experiencer or allergy, which outranks that of history."""
    if meaning == "present":
        if mention.assertion != "present":
            mention.assertion, mention.cue = "present", ""
    elif meaning in ASSERTIONS:
        mention.assertion, mention.cue = meaning, phrase
    elif meaning == "historical":
        mention.historical, mention.cue = True, mention.cue or phrase
    else:
        if meaning == "other":
            mention.experiencer, mention.relative = "other", relative or mention.relative or "FAMMEMB"
        elif mention.kind == "drug":
            mention.allergy = True
        if mention.assertion == "present":
            mention.cue = phrase
