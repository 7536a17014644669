"""One pass over a sentence, which opens and ends the scopes of its cues and marks the mentions within them."""

from dataclasses import dataclass

from adverso.text.facts import Mention
from adverso.text.rules import KINDS, Cue, Effects
from adverso.text.sentence import BACKWARD, FORWARD, NEAR, Sentence

ASSERTIONS = ("present", "absent", "possible", "hypothetical")


@dataclass(slots=True)
class _Scope:
    cue: Cue
    kinds: frozenset[str]
    depth: int  # of brackets
    limit: int  # past which a cue that stands just before its mention lapses; 0 for the others


class Reading:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.scopes: dict[str, _Scope] = {}  # by meaning, the outermost first
        self.depth = 0

    def apply(self, section_effects: Effects, heading: str) -> None:
        scopes, anchor = self.scopes, 0
        for index, (cue, start, end, mention) in enumerate(self.sentence.items):
            if scopes and start - anchor > FORWARD:
                scopes.clear()
            if mention:
                anchor = end
                for meaning, kinds in section_effects.items():
                    if mention.kind in kinds:
                        _mark(mention, meaning, heading)
                if scopes:
                    self._cover(mention, index)
                continue
            if section_effects and not cue.lifts.isdisjoint(section_effects):
                section_effects = {}
            if scopes and cue.ends and not self._introduces_list(index):
                self._end(cue.ends)
            if cue.places:
                anchor = end
                self._act(cue, index)
            elif cue.joins:
                anchor = end
            elif cue.phrase == "(":
                self.depth += 1
            elif cue.phrase == ")" and self.depth:
                self._end({meaning: KINDS for meaning, scope in scopes.items() if scope.depth == self.depth})
                self.depth -= 1

    def _introduces_list(self, index: int) -> bool:
        """True of the colon in "denies: fever, rash"."""
        sentence = self.sentence
        is_colon = sentence.items[index].cue.phrase == ":"
        return is_colon and bool(sentence.at(index - 1).cue.places) and not sentence.gap_before(index)

    def _cover(self, mention: Mention, index: int) -> None:
        sentence = self.sentence
        _, start, end, _ = sentence.items[index]
        following = sentence.at(index + 1).cue
        if mention.kind == "drug" and sentence.follows_joiner(index) and not sentence.closes(index):
            self._end({"absent": frozenset({"drug"})})  # "no bleeding, warfarin 5 mg daily"
        asserted = False
        for meaning, scope in self.scopes.items():
            if mention.kind not in scope.kinds:
                continue
            if scope.limit:
                if scope.limit < start or sentence.at(index - 1).cue.joins == "comma":
                    continue
                scope.limit = end + NEAR if following.joins == "or" else end
            if meaning in ASSERTIONS:
                if asserted:  # the outer cue decides: "if there is no rash", "no suspected infection"
                    continue
                asserted = True
            _mark(mention, meaning, scope.cue.phrase, scope.cue.relative)
        if mention.assertion != "absent":
            return
        if mention.kind != "condition" and "absent" in following.ends and not following.joins:
            self._end({"absent": KINDS})  # "takes no aspirin for his headache"
        label = sentence.at(index - 3).mention
        if label and label.name == mention.name and sentence.at(index - 2).cue.phrase == ":":
            _mark(label, "absent", mention.cue)  # "Nausea: denies nausea"

    def _end(self, effects: Effects) -> None:
        for meaning, scope in list(self.scopes.items()):
            if meaning in effects:
                scope.kinds -= effects[meaning]
                if not scope.kinds:
                    del self.scopes[meaning]

    def _act(self, cue: Cue, index: int) -> None:
        sentence, places = self.sentence, cue.places
        if "answer" in places and sentence.is_answer(index):
            for mention in sentence.label_before(index):
                for meaning, kinds in places["answer"].items():
                    if mention.kind in kinds:
                        _mark(mention, meaning, cue.phrase)
            self._end({"absent": KINDS})
        elif "mark" in places:
            self._end(dict.fromkeys(("absent", "possible", "present"), KINDS))
            if sentence.marks_follow:
                self._look_back(cue, "mark", index, len(" : "))
            else:
                self._open(cue, "mark", index)
        else:
            leads = "before" in places or "just_before" in places
            if "after" in places and (not leads or sentence.closes(index)):
                self._look_back(cue, "after", index, BACKWARD)
                leads = False
            attached = "just_after" in places and self._look_back(cue, "just_after", index, 0)
            end = sentence.items[index].end
            if leads and "before" in places and not attached:
                self._open(cue, "before", index)
            if leads and "just_before" in places:
                self._open(cue, "just_before", index, end + NEAR)
            if "prefix" in places and not sentence.gap_before(index + 1):
                prefixed = sentence.at(index + 1).mention
                if prefixed and any(prefixed.kind in kinds for kinds in places["prefix"].values()):
                    self._open(cue, "prefix", index, end)

    def _open(self, cue: Cue, place: str, index: int, limit: int = 0) -> None:
        scopes, effects = self.scopes, cue.places[place]
        if scopes:
            start = self.sentence.items[index].start
            self._end({meaning: KINDS for meaning, scope in scopes.items() if 0 < scope.limit < start})
            scopes.pop("present", None)  # "(+) cough, denies fever"
            if not limit and effects.keys() != {"historical"} and self.sentence.follows_joiner(index):
                self._end({"absent": KINDS, "possible": KINDS})  # "no fever, possible pneumonia"
            if "allergy" in effects:
                for scope in self._assertions_just_before(index).values():
                    scope.kinds |= {"drug"}
        for meaning, kinds in effects.items():
            outer = scopes.get(meaning)
            if not (limit and outer and not outer.limit):
                scopes[meaning] = _Scope(cue, kinds, self.depth, limit)

    def _assertions_just_before(self, index: int) -> dict[str, _Scope]:
        """A cue for conditions also holds for an allergy that it leads to: "no evidence of allergy to penicillin"."""
        start = self.sentence.items[index].start
        near = [item.cue for item in map(self.sentence.at, (index - 2, index - 1)) if start - item.end <= NEAR]
        return {meaning: scope for meaning, scope in self.scopes.items() if meaning in ASSERTIONS and scope.cue in near}

    def _look_back(self, cue: Cue, place: str, index: int, reach: int) -> bool:
        """Mark the mentions that a cue follows, and say whether there were any."""
        found = False
        for meaning, kinds in cue.places[place].items():
            if meaning == "present":
                self._affirm(kinds, index, reach)
                continue
            for mention in self.sentence.list_before(index, meaning, kinds, reach):
                found = True
                settles = meaning == "absent" and mention.assertion == "possible"  # "testing for HIV was negative"
                if meaning not in ASSERTIONS or mention.assertion == "present" or settles:
                    _mark(mention, meaning, cue.phrase, cue.relative)
                if meaning == "allergy" and mention is self.sentence.at(index - 1).mention:
                    for assertion, scope in self._assertions_just_before(index - 1).items():
                        _mark(mention, assertion, scope.cue.phrase)
        return found

    def _affirm(self, kinds: frozenset[str], index: int, reach: int) -> None:
        """Undo a scope that ran into a new clause ("no fever, rash is present") or a modifier ("no CT evidence of")."""
        sentence = self.sentence
        mention = sentence.at(index - 1).mention
        if not mention or mention.kind not in kinds or sentence.gap_before(index) > min(reach, NEAR):
            return
        if reach:
            in_long_list = sentence.at(index - 3).mention and sentence.at(index - 4).cue.joins
            if in_long_list or not sentence.follows_joiner(index - 1):
                return
            mention.allergy = mention.allergy and "allergy" not in self.scopes
            self._end({"absent": KINDS, "allergy": KINDS})
        if mention.assertion == "absent" or not reach:
            _mark(mention, "present", "")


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
