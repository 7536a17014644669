"""Whether each mention is present, past, someone else's or an allergy, from its section and its sentence."""

import re
from bisect import bisect_right
from itertools import groupby

from adverso.text.facts import Mention, Segments
from adverso.text.rules import CLAUSE, MENTION, Rules, fold, spaced
from adverso.text.scopes import Reading
from adverso.text.segments import CHINESE, lists
from adverso.text.sentence import Sentence

LEAD_IN_LENGTH = 200
_AROUND_HEADING = " \t:#*_=-•[]【】0123456789.)、"

# A Chinese comma ends a clause, unless all that follows it is one more item of a list: 否认高血压，糖尿病。
_CLAUSE_COMMA = re.compile(rf",(?!\s*{MENTION}\s*(?:病?史|[,、。.;或及和等]|$))")
_ALLERGEN_LIST = re.compile(rf"对[\s{MENTION},、和及]++过敏")
_BARE_SIGN = re.compile(rf"(?<=[\s,:;])([-+])(?= {MENTION})")
_LAST_WORD = re.compile(r"[a-z]+$|..$")


def assert_mentions(text: str, segments: Segments, mentions: list[Mention], rules: Rules) -> None:
    """Fill in the section, assertion, history, experiencer, allergy and cue of mentions, which come in order."""
    starts = segments.sentence_starts
    section_starts = [section.start for section in segments.sections]
    list_spans = list(lists(text)) if mentions else []
    list_starts = [start for start, _ in list_spans]
    for following, group in groupby(mentions, lambda mention: bisect_right(starts, mention.start)):
        found = list(group)
        start = starts[following - 1]
        end = starts[following] if following < len(starts) else len(text)
        section = segments.sections[bisect_right(section_starts, start) - 1]
        lead_in = ""
        if (index := bisect_right(list_starts, start)) and start < list_spans[index - 1][1]:
            colon = list_starts[index - 1]
            lead_in = text[
                max(starts[bisect_right(starts, colon - 1) - 1], section.body, colon - LEAD_IN_LENGTH) : colon
            ]
        if found[0].start >= section.body:
            start = max(start, section.body)
        for mention in found:
            mention.section = section.name
        effects = rules.section_effects.get(section.name, {})
        heading = fold(text[section.start : section.body]).strip(_AROUND_HEADING) if effects else ""
        Reading(Sentence(_words(text, lead_in, start, end, found, rules), found, rules)).apply(effects, heading)


def _words(text: str, lead_in: str, start: int, end: int, mentions: list[Mention], rules: Rules) -> str:
    """The sentence with one sign in place of each mention, so that no cue matches inside a term."""
    pieces = [f"{lead_in} {text[start : mentions[0].start]}"]
    for mention, following in zip(mentions, [*(mention.start for mention in mentions[1:]), end], strict=True):
        gap = text[mention.end : following]
        if mention.kind == "condition":
            # A dictionary may hold "drug allergy", and "drug allergy to penicillin" still has to be read as a cue.
            last = _LAST_WORD.search(text[max(mention.start, mention.end - 20) : mention.end].lower())
            if last and last[0] in rules.words["allergy_term"]:
                gap = f"{last[0]} {gap}"
        pieces.append(gap)
    sentence = fold(f" {MENTION} ".join([piece.replace(MENTION, " ") for piece in pieces]))
    if "[]" in sentence and "[x]" not in sentence and not sentence.lstrip().startswith("[]"):
        sentence = sentence.replace("[]", "")  # what is left of a citation, and no box on a form
    if "+" in sentence and "+" in _BARE_SIGN.findall(sentence):
        sentence = _BARE_SIGN.sub(r"(\1)", sentence)  # "+cough -fever"; with no plus, a minus is a bullet
    if not sentence.isascii() and CHINESE.search(text, start, end):
        sentence = _ALLERGEN_LIST.sub(lambda found: found[0].replace(",", "、"), sentence)
        sentence = _CLAUSE_COMMA.sub(CLAUSE, sentence)
    return spaced(sentence)
