"""Terms in, an automaton out: with their other spellings, and with the rules for abbreviations and plain words."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from daachorse import MATCH_KIND_LEFTMOST_LONGEST, CharwiseDoubleArrayAhoCorasick

from adverso.text.dictionary.words import Term, own_terms, word_lists
from adverso.text.folding import bare, fold_terms

_LONGEST_ABBREVIATION = 5
_NAMES_A_DRUG_CAUSE = re.compile(
    r"(?:drug|medication|chemotherapy)[- ](?:induced|related)|drug[- ] or chemical[- ]induced|adverse (?:drug|effect)"
    r"|(?:due to|induced by) (?:drug|medica)|药物性|药源性"
)


class Index(NamedTuple):
    entries: list[str]  # a key's senses as one line of text, which is quick to load and is parsed only if it is found
    automaton: bytes
    notices: list[str]


class Sense(NamedTuple):
    spelling: str  # the capitals that the note must have; empty where any case will do
    meaning: tuple[str, str, str, str, str] | None  # system, code, name, kind, reaction


def senses_in(entry: str) -> list[Sense]:
    rows = [sense.split("\t") for sense in entry.split("\v")]
    return [
        Sense(spelling, (system, code, name, kind, reaction) if kind else None)
        for spelling, system, code, name, kind, reaction in rows
    ]


def build_index(terms: list[Term], notices: list[str]) -> Index:
    """A term as it was given comes before any derived spelling, and otherwise the earlier term counts."""
    words = word_lists()
    in_capitals = sum(term.term.isupper() for term in terms) > len(terms) / 2
    kept, spellings, plain = [], [], []
    for term in terms:
        lower = term.term.lower()
        if term.term.isupper() or lower in words.acronyms:
            spelling = _capitals(term.term.upper(), in_capitals)
        elif len(lower) <= 2 and lower.isascii():
            spelling = bare(term.term)
        else:
            spelling = ""
        is_plain = lower in words.plain and not spelling
        if not any(map(str.isalpha, lower)) or (not term.always and (is_plain or (len(lower) < 2 and lower.isascii()))):
            plain.append(term.term)
        else:
            kept.append(term)
            spellings.append(spelling)
    if plain:
        notices = [*notices, left_out("plain words, numbers or single letters", plain)]

    keys = fold_terms([term.term for term in kept])
    senses = [
        "\t".join((spelling, term.system, term.code, term.name, term.kind, reaction))
        for term, spelling, reaction in zip(kept, spellings, _reactions(kept, keys), strict=True)
    ]
    entries: dict[str, str] = {}
    for key, sense, spelling in zip(keys, senses, spellings, strict=True):
        if key not in entries:
            entries[key] = sense
        elif "\v\t" not in (earlier := f"\v{entries[key]}") and f"\v{spelling}\t" not in earlier:
            entries[key] += f"\v{sense}"  # ARD and ARDS have one key
    derived = [(number, other) for number, other in _other_spellings(kept) if not spellings[number]]
    plain_keys = set(fold_terms(list(words.plain)))
    for (number, _), key in zip(derived, fold_terms([other for _, other in derived]), strict=True):
        if key not in plain_keys:
            entries.setdefault(key, senses[number])
    entries.pop("", None)
    if not entries:
        return Index([], b"", notices)
    automaton = CharwiseDoubleArrayAhoCorasick(list(entries), MATCH_KIND_LEFTMOST_LONGEST, use_prefilter=False)
    return Index(list(entries.values()), automaton.serialize(), notices)


def left_out(reason: str, terms: list[str]) -> str:
    examples = "; ".join([*dict.fromkeys(terms)][:3])
    return (
        f"Terms left out of the dictionary as {reason}: {len(terms):,}, such as {examples}. "
        "To keep one, give it in a table with a column `always` set to yes."
    )


def _capitals(term: str, in_capitals: bool) -> str:
    """The spelling that an abbreviation needs. Where most terms are in capitals, fewer are taken for one."""
    letters = bare(term)
    short = len(letters) <= (3 if in_capitals else _LONGEST_ABBREVIATION) and letters.isascii() and letters.isalpha()
    return letters if short or letters.lower().strip("0123456789") in word_lists().plain else ""  # AT1 and `at 1`


def _reactions(terms: list[Term], keys: list[str]) -> list[str]:
    """A condition takes the mark of our own term that is spelled like it, or like its concept's name."""
    marks, modifier = _own_marks()

    def mark(key: str, otherwise: str) -> str:
        return marks[key] if key in marks else marks.get(modifier.sub("", key)) or otherwise

    names = list({term.name for term in terms if term.kind == "condition"})
    by_name = {
        name: mark(key, "named" if _NAMES_A_DRUG_CAUSE.search(name.lower()) else "")
        for name, key in zip(names, fold_terms(names), strict=True)
    }
    return [
        "" if term.kind != "condition" else term.reaction or mark(key, by_name[term.name])
        for term, key in zip(terms, keys, strict=True)
    ]


@cache
def _own_marks() -> tuple[dict[str, str], re.Pattern[str]]:
    """The marks by folded term, and a pattern for a folded word such as `acute` before one."""
    own = [term for term in own_terms() if term.kind == "condition"]
    marks = dict(zip(fold_terms([term.term for term in own]), (term.reaction for term in own), strict=True))
    return marks, re.compile(f"^(?:{'|'.join(fold_terms(sorted(word_lists().modifiers)))})")


def _other_spellings(terms: list[Term]) -> Iterator[tuple[int, str]]:
    """British and American spellings, plurals that take more than an s, adjectives, and terms without their marks."""
    words = word_lists()
    british = dict(pair.split(">") for pair in sorted(words.spellings))
    american = {second: first for first, second in british.items()}
    swaps = {**british, **american}
    either = re.compile("|".join(sorted(swaps, key=len, reverse=True)))
    plurals = [pair.split(">") for pair in sorted(words.endings)]
    adjectives = [pair.split(">") for pair in sorted(words.adjectives)]
    endings = tuple(ending for ending, _ in plurals + adjectives)
    for number, term in enumerate(terms):
        forms = [lower := term.term.lower()]
        if either.search(lower):
            forms.append(either.sub(lambda found: swaps[found[0]], lower))
        if lower.endswith(endings) and len(lower) > 3:
            pairs = plurals + adjectives if term.kind == "condition" and " " not in lower else plurals
            forms += [form[: -len(old)] + new for form in forms for old, new in pairs if form.endswith(old)]
        if lower.count("-") == 1:
            forms.append(lower.replace("-", ""))
        if ". " in lower:
            forms.append(lower.replace(". ", " "))
        for form in forms[1:]:
            yield number, form
