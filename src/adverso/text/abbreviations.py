"""Abbreviations: those that a note defines, and those that are also plain words."""

import re
from collections.abc import Iterator
from functools import cache

from adverso.text.dictionary.words import word_lists
from adverso.text.facts import Mention

MOST_DEFINITIONS = 200  # in one note, since each costs a pass over it

_SHORT = r"[A-Za-z0-9][A-Za-z0-9-]{0,8}[A-Za-z0-9]"
_BRACKET = re.compile(rf"\( ?({_SHORT}) ?[);,]|（ ?({_SHORT}) ?[）；，]")
_SHORT_BEFORE = re.compile(rf"(?<![A-Za-z0-9-])({_SHORT}) ?[(（]$")
_PHRASE_BREAKS = re.compile(r"[.;:()]\s")
_OTHER_HEAD = re.compile(r"\b(?:of|to|for|with|without|non|anti|no)\b", re.IGNORECASE)
_CAPITALS = re.compile(r"[A-Z]{2}")
_NEIGHBOURHOOD = 40


def definitions(text: str, mentions: list[Mention]) -> dict[str, Mention | None]:
    """Each short form in `acute kidney injury (AKI)` or `AKI (acute kidney injury)`. None stands for no term."""
    if "(" not in text and "（" not in text:
        return {}
    defined: dict[str, Mention | None] = {}
    by_end = {mention.end: mention for mention in mentions}
    for bracket in _BRACKET.finditer(text):
        short, end = bracket[1] or bracket[2], bracket.start()
        if short in defined or not _can_be_short(short) or len(defined) == MOST_DEFINITIONS:
            continue
        before = text[max(end - 16 * len(short), 0) : end]
        end -= len(before) - len(before := before.rstrip())
        mention, long = by_end.get(end), _long_form(short, before)
        if mention and _stands_for(short, text[mention.start : mention.end], long):
            defined[short] = mention
        elif long:
            defined[short] = None
    for mention in mentions:
        if text.startswith((")", "）"), mention.end) and len(defined) < MOST_DEFINITIONS:
            found = _SHORT_BEFORE.search(text, max(mention.start - 12, 0), mention.start)
            if found and found[1].isupper() and _can_be_short(found[1]):
                long = text[mention.start : mention.end]
                if _long_form(found[1], long) == long:
                    defined.setdefault(found[1], mention)
    return defined


def uses(text: str, defined: dict[str, Mention | None]) -> Iterator[Mention]:
    """Wherever the note has these short forms, or their plurals, as words."""
    for short, long in defined.items():
        if long is None:
            continue
        short, start = short.removesuffix("s") if short[:-1].isupper() else short, -1
        while (start := text.find(short, start + 1)) >= 0:
            end = start + len(short) + text.startswith("s", start + len(short))
            if not _is_latin(text[start - 1 : start]) and is_meant(text, start, end, short):
                yield Mention(start, end, long.system, long.code, long.name, long.kind, long.reaction)


def is_meant(text: str, start: int, end: int, short: str) -> bool:
    """Whether capitals are the abbreviation, and neither part of a longer word nor a plain word written large."""
    if _is_latin(text[end : end + 1]) or text[start - 1 : start].isdigit():
        return False
    words = word_lists()
    if short.lower() not in words.plain:
        return True
    before, after = text[max(start - _NEIGHBOURHOOD, 0) : start], text[end : end + _NEIGHBOURHOOD]
    introduces, closes, counted = _contexts()
    if counted.match(after):
        return False
    line = " ".join((before.rpartition("\n")[2], after.partition("\n")[0]))
    neighbours = [word for word in line.split() if _is_latin(word[0]) and not word[0].isdigit()]
    if not line.isupper() or not _CAPITALS.search("".join(neighbours)):
        return True
    return bool(introduces.search(before) and closes.match(after))


@cache
def _contexts() -> tuple[re.Pattern[str], ...]:
    words = word_lists()
    introduces, closes, counted = ("|".join(each) for each in (words.introduces, words.closes, words.counted))
    patterns = (
        rf"(?:[:/(]|\b(?:{introduces}))\s*$",
        rf"[ \t]*(?:[^\w \t]|$|(?:{closes})\b)",
        rf"[\s-]+(?:{counted})s?\b",
    )
    return tuple(re.compile(pattern, re.IGNORECASE) for pattern in patterns)


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalnum()


def _can_be_short(short: str) -> bool:
    shaped = not short[1:].islower() or (len(short) <= 4 and not short.islower())
    return shaped and short != short.lower() and short.lower() not in word_lists().never_defined


def _long_form(short: str, before: str) -> str:
    """The shortest end of `before` that has the letters in order, the first at a word's start (Schwartz and Hearst)."""
    before = _PHRASE_BREAKS.split(before)[-1]
    lower, letters = before.lower(), short.lower().replace("-", "")
    place = len(lower)
    for letter in reversed(letters[1:]):
        if (place := lower.rfind(letter, 0, place)) < 0:
            return ""
    while (place := lower.rfind(letters[0], 0, place)) > 0 and lower[place - 1].isalnum():
        pass
    long = before[place:] if place >= 0 else ""
    return long if len(long.split()) <= len(letters) + 1 else ""


def _stands_for(short: str, term: str, long: str) -> bool:
    if len(long) > len(term):  # a narrower form of the term, unless a word such as `of` makes it something else
        return not _OTHER_HEAD.search(long[: -len(term)])
    return bool(long) or short[0].lower() == term[0].lower() or ("一" <= term[-1] <= "鿿" and short.isupper())
