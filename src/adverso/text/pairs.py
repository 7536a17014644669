"""Suspected drug and reaction pairs, where the text itself links the two.

Sentences with both a drug and a condition are rewritten as an outline, in which each list of mentions is one sign.
The rules of `data/links.yaml` are regular expressions over that outline.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, product
from typing import NamedTuple

from adverso.errors import AdversoError, suggestion
from adverso.text.facts import Mention, Pair, Segments
from adverso.text.phrasing import compiled, either, extended, own_words, plain, read_data
from adverso.text.rules import Rules

# Capitals, which `plain` leaves none of. So that they are no letters to a pattern, they are from outside ASCII.
_DRUG, _CONDITION, _SETTLED = "Ð", "Ç", "Ø"
_SIGNS = {"drug": _DRUG, "condition": _CONDITION}
_LONGEST_LIST = 12  # bounds the pairs of one link
_LONGEST_JOIN = 70
_REACH = 200  # no rule sees further from a mention, in characters
_CONTEXT = 50
_SURENESS = ("present", "possible", "hypothetical", "absent")


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    unless: re.Pattern[str] | None
    reaction: re.Pattern[str] | None
    typical: bool
    across: bool
    allergy: bool
    assertion: str


class _Assertion(NamedTuple):
    assertion: str
    within: re.Pattern[str]
    before: re.Pattern[str]
    after: re.Pattern[str]


class _Links:
    def __init__(self, rules: Rules | None) -> None:
        data, own = read_data("links.yaml"), own_words(rules, "link_")
        for name in own.keys() - data["words"].keys():
            raise AdversoError(
                f"--rules: links have no list '{name}' for link_{name}. {suggestion(name, data['words'])}"
            )
        word = f"[^{_DRUG}{_CONDITION};\\n]"
        self._parts = {name: either(words) for name, words in extended(data["words"], own).items()} | {
            "DRUG": f"(?P<drug>{_DRUG})",
            "REACTION": f"(?P<reaction>{_CONDITION})",
            "drug": _DRUG,
            "condition": _CONDITION,
            "settled": _SETTLED,
            "any": f"{_DRUG}{_CONDITION};\\n",
            "near": f"{word}{{0,40}}?",
            "far": f"{word}{{0,110}}?",
            "object": f"[^{_SETTLED}{word[2:]}{{0,70}}?",
        }
        self.joins, self.weak_joins = (
            compiled(f"(?:{data['asides']})?(?:{data[key]})") for key in ("joins", "weak_joins")
        )
        self.new_clause, self.ends_link, self.starts_link = (
            compiled(data[key]) for key in ("new_clause", "ends_link", "starts_link")
        )
        self.breaks = self._compiled(either(data["breaks"]))
        self.assertions = [
            _Assertion(
                each["assertion"],
                self._compiled(either(each["within"])),
                self._compiled(either(each.get("before", ["(?!)"])) + r"\Z"),
                self._compiled(either(each.get("after", ["(?!)"]))),
            )
            for each in data["assertions"]
        ]
        self.rules = [
            _Rule(
                self._compiled(each["pattern"]),
                self._compiled(each["unless"]) if "unless" in each else None,
                compiled(each["reaction"]) if "reaction" in each else None,
                each.get("typical", False),
                each.get("across", False),
                each.get("allergy", False),
                each.get("assertion", "present"),
            )
            for each in data["rules"]
        ]

    def _compiled(self, pattern: str) -> re.Pattern[str]:
        names = 1
        while names:
            pattern, names = re.subn(r"(?<!\?P)<(\w+)>", lambda name: self._parts[name[1]], pattern)
        return compiled(pattern.replace("«", "(?P<cue>").replace("»", ")"))


_links = lru_cache(4)(_Links)


def find_pairs(text: str, segments: Segments, mentions: list[Mention], rules: Rules | None = None) -> list[Pair]:
    """The pairs in order of their reactions, among mentions that have their assertions."""
    links = _links(rules)
    outline, lists = _outline(text, segments, mentions, links)
    pairs: list[Pair] = []
    for rule in links.rules if lists else ():
        settled = []
        for found in _matches(rule.pattern, outline):
            if "cue" in rule.pattern.groupindex:
                drugs, reactions = lists[found.start("drug")], lists[found.start("reaction")]
                if not (_holds(rule, found[0], drugs, links) and _fits(rule, text, reactions)):
                    continue
                assertion, cue = _least_sure(rule.assertion, _assertion(found, links)), found["cue"].strip()
                pairs += [
                    Pair(drug, reaction, _least_sure(assertion, reaction.assertion, _taken(drug)), cue)
                    for reaction, drug in product(reactions, drugs)
                ]
            settled.append(found.start("reaction" if "reaction" in rule.pattern.groupindex else "drug"))
        outline = _with_settled(outline, settled)
    once = {(pair.reaction.start, pair.drug.start): pair for pair in reversed(pairs)}
    return [once[key] for key in sorted(once)]


def _outline(
    text: str, segments: Segments, mentions: list[Mention], links: _Links
) -> tuple[str, dict[int, list[Mention]]]:
    """A line for each sentence that may hold a link, and the mentions that each sign in it stands for."""
    starts = segments.sentence_starts
    ends = [mention for mention in mentions if mention.kind in _SIGNS]
    sentences = {at: list(own) for at, own in groupby(ends, lambda mention: bisect_right(starts, mention.start) - 1)}
    with_drug = {at for at, own in sentences.items() if any(mention.kind == "drug" for mention in own)}
    kept = set()
    for at, own in sentences.items():
        if (at in with_drug or at - 1 in with_drug) and any(mention.kind == "condition" for mention in own):
            kept |= {at, at - 1} if at - 1 in with_drug else {at}
    pieces, lists, length = [], {}, 0
    for at in sorted(kept):
        place, end = starts[at], starts[at + 1] if at + 1 < len(starts) else len(text)
        for members in _lists(text, sentences[at], links):
            pieces.append(_words(text, place, members[0].start) + _SIGNS[members[0].kind])
            length += len(pieces[-1])
            lists[length - 1], place = members, members[-1].end
        pieces.append(_words(text, place, end).rstrip() + ("\n" if at + 1 in kept else "\n\n"))
        length += len(pieces[-1])
    return "".join(pieces), lists


def _words(text: str, start: int, end: int) -> str:
    if end - start > 2 * _REACH:
        return plain(f"{text[start : start + _REACH]};{text[end - _REACH : end]}")
    return plain(text[start:end])


def _lists(text: str, mentions: list[Mention], links: _Links) -> Iterator[list[Mention]]:
    members = mentions[:1]
    for mention in mentions[1:]:
        if len(members) == _LONGEST_LIST or not _are_joined(text, members[-1], mention, links):
            yield members
            members = []
        members.append(mention)
    yield members


def _are_joined(text: str, first: Mention, second: Mention, links: _Links) -> bool:
    if first.kind != second.kind or second.start - first.end > _LONGEST_JOIN:
        return False
    between, after = plain(text[first.end : second.start]), plain(text[second.end : second.end + _CONTEXT])
    if links.joins.fullmatch(between):
        before = plain(text[max(first.start - _CONTEXT, 0) : first.start]) if links.starts_link.match(after) else ""
        return not (links.new_clause.match(after) or ("and" in between and links.ends_link.search(before)))
    if not links.weak_joins.fullmatch(between):
        return False
    goes_on = after.startswith((",", " and ", " or "))
    return goes_on or bool(first.reaction and second.reaction) or first.kind == "drug"


def _matches(pattern: re.Pattern[str], outline: str) -> Iterator[re.Match[str]]:
    """With those that overlap, since one drug can have two links."""
    place = 0
    while found := pattern.search(outline, place):
        yield found
        place = found.start() + 1


def _holds(rule: _Rule, words: str, drugs: list[Mention], links: _Links) -> bool:
    if (rule.allergy and not drugs[-1].allergy) or (rule.unless and rule.unless.search(words)):
        return False
    return rule.across or not links.breaks.search(words)


def _fits(rule: _Rule, text: str, reactions: list[Mention]) -> bool:
    if rule.reaction:
        return any(rule.reaction.search(plain(text[each.start : each.end])) for each in reactions)
    return not rule.typical or any(each.reaction for each in reactions)


def _assertion(found: re.Match[str], links: _Links) -> str:
    outline, (start, end) = found.string, found.span()
    for each in links.assertions:
        if (
            each.within.search(outline, start, end)
            or each.after.match(outline, end)
            or each.before.search(outline, max(start - _CONTEXT, 0), start)
        ):
            return each.assertion
    return "present"


def _taken(drug: Mention) -> str:
    """A drug that was never taken caused nothing, but "no longer on it" is no denial of a link."""
    return "present" if drug.stopped or drug.allergy else drug.assertion


def _least_sure(*assertions: str) -> str:
    return max(assertions, key=_SURENESS.index)


def _with_settled(outline: str, places: list[int]) -> str:
    cuts = sorted(set(places))
    pieces = (outline[after + 1 : before] for after, before in zip([-1, *cuts], [*cuts, len(outline)], strict=True))
    return _SETTLED.join(pieces)
