"""The rules for sections, sentences and assertions: their file format, and the tables that they compile to."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Literal, Self

from daachorse import MATCH_KIND_LEFTMOST_LONGEST, CharwiseDoubleArrayAhoCorasick
from pydantic import BeforeValidator, Field, model_validator

from adverso.errors import AdversoError, suggestion
from adverso.settings import Settings, as_list
from adverso.yaml_files import read_yaml

BUILT_IN = [Path(__file__).with_name("rule_files") / name for name in ("sections.yaml", "english.yaml", "chinese.yaml")]
MAX_PHRASES = 100_000  # choices multiply, so a short line can stand for very many
KINDS = frozenset({"condition", "drug", "procedure"})
MENTION = "\x01"  # stands for a mention among the words of a sentence
CLAUSE = "¦"  # stands for a Chinese comma that parts two clauses

Meaning = Literal["present", "absent", "possible", "hypothetical", "historical", "other", "allergy"]
Place = Literal["before", "just_before", "prefix", "after", "just_after", "answer", "mark"]
Meanings = Annotated[list[Meaning], BeforeValidator(as_list)]
Kinds = Annotated[list[Literal["condition", "drug", "procedure"]], BeforeValidator(as_list)]
Phrases = Annotated[list[str], BeforeValidator(as_list)]

_TOKEN = re.compile(r"[a-z0-9\u00df-\u024f]+|\S")
_PART = re.compile(r"\(([^()|]*\|[^()]*)\)|<(\w+)>|(\|)|([^(<|]+|.)", re.DOTALL)


def fold(text: str) -> str:
    """Lower case, with full-width signs made plain and "doesn't" spelled out."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("−", "-").replace("–", "-")
    return text.lower().replace("can't", "cannot").replace("n't", " not")


def spaced(folded: str) -> str:
    """Each word, sign and Chinese character between spaces of its own, so that a phrase can only match whole ones."""
    return f" {'  '.join(_TOKEN.findall(folded))} "


class CueGroup(Settings):
    phrases: Phrases
    means: Meanings = Field(default_factory=list)
    stands: Annotated[list[Place], BeforeValidator(as_list)] = Field(["before"])
    ends: Meanings = Field(default_factory=list)
    lifts: Meanings = Field(default_factory=list)
    joins: Literal["and", "or", "comma"] | None = None
    kinds: Kinds = Field(default_factory=list)

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.means or self.ends or self.lifts or self.joins):
            raise ValueError("a group has phrases but no effect. Add 'means', 'ends', 'lifts' or 'joins'.")
        return self


class SectionRule(Settings):
    headings: Phrases = Field(default_factory=list)
    means: dict[Meaning, Kinds] = Field(default_factory=dict)


class RuleFile(Settings):
    words: dict[str, Phrases] = Field(default_factory=dict)
    relatives: dict[str, Phrases] = Field(default_factory=dict)
    sections: dict[str, SectionRule] = Field(default_factory=dict)
    cues: list[CueGroup] = Field(default_factory=list)
    ignore: Phrases = Field(default_factory=list)


Effects = dict[str, frozenset[str]]  # from a meaning to the kinds of mention that it concerns


@dataclass(slots=True, eq=False)
class Cue:
    """All that one phrase does. One that does nothing still hides the shorter cues within it."""

    phrase: str
    places: dict[str, Effects] = field(default_factory=dict)
    ends: Effects = field(default_factory=dict)
    lifts: frozenset[str] = frozenset()
    joins: str = ""
    relative: str = ""


class Rules:
    """Rule files in order. A phrase in a later file loses what earlier files said about it."""

    def __init__(self, paths: list[Path], read: dict[Path, RuleFile] | None = None) -> None:
        remedy = "docs/text-rules.md has an example."
        files = read or {path: RuleFile.checked(read_yaml(path, remedy, as_text=True), str(path)) for path in paths}
        self._files = files
        self._lists: dict[str, list[str]] = {"relative": []}
        self._relatives: dict[str, str] = {}
        self.headings: dict[str, str] = {}
        self.section_effects: dict[str, Effects] = {}
        cues = {spaced(MENTION): Cue(MENTION)}
        for path, file in files.items():
            self._path, self._room = path, MAX_PHRASES
            self._add_words(file)  # first, so that built-in phrases also use the words that a user adds
        for path, file in files.items():
            self._path, self._room = path, MAX_PHRASES
            self._add_sections(file)
            cues |= self._cues(file)
        _pass_on_ends(cues)
        self.cues = list(cues.values())
        self.finder = CharwiseDoubleArrayAhoCorasick(list(cues), MATCH_KIND_LEFTMOST_LONGEST, use_prefilter=False)
        self.words = {name: frozenset(words) for name, words in self._lists.items()}

    @classmethod
    def load(cls, extra: Path | None = None) -> "Rules":
        """The built-in rules, extended by a user's file."""
        return cls([*BUILT_IN, Path(extra)]) if extra else _built_in()

    def __reduce__(self) -> tuple[type, tuple[list[Path], dict[Path, RuleFile]]]:
        return Rules, ([], self._files)  # the automaton can't be sent to a worker, and the files may not be there

    def _add_words(self, file: RuleFile) -> None:
        for name, patterns in file.words.items():
            self._lists[name] = self._lists.get(name, []) + self._expand(patterns)
        for code, patterns in file.relatives.items():
            words = self._expand(patterns)
            self._lists["relative"] += words
            self._relatives |= dict.fromkeys(words, code)

    def _add_sections(self, file: RuleFile) -> None:
        for name, section in file.sections.items():
            self.headings |= {spaced(heading): name for heading in self._expand(section.headings)}
            for meaning, kinds in section.means.items():
                self.section_effects.setdefault(name, {})[meaning] = frozenset(kinds)

    def _cues(self, file: RuleFile) -> dict[str, Cue]:
        cues = {spaced(phrase): Cue(phrase) for phrase in self._expand(file.ignore)}
        relative = re.compile("|".join(map(re.escape, sorted(self._relatives, key=len, reverse=True))) or "$^")
        for group in file.cues:
            kinds = frozenset(group.kinds) or KINDS
            for phrase in self._expand(group.phrases):
                cue = cues.setdefault(spaced(phrase), Cue(phrase))
                for meaning in group.means:
                    for place in group.stands:
                        _widen(cue.places.setdefault(place, {}), meaning, kinds)
                for meaning in group.ends:
                    _widen(cue.ends, meaning, kinds)
                if group.lifts:
                    cue.lifts = cue.lifts.union(group.lifts)
                cue.joins = group.joins or cue.joins
                if "other" in group.means and (named := relative.findall(phrase)):
                    cue.relative = self._relatives[max(named, key=len)]
        return cues

    def _expand(self, patterns: list[str]) -> list[str]:
        """Every phrase that the patterns stand for: `a | b` is two, as are `a (b|c)` and `a (b|)`; `<x>` is a list."""
        phrases: list[str] = []
        for pattern in patterns:
            alternatives: list[list[list[str]]] = [[]]
            for choices, name, bar, literal in _PART.findall(fold(pattern)):
                if bar:
                    alternatives.append([])
                else:
                    alternatives[-1].append(self._list(name) if name else (choices or literal).split("|"))
            for parts in alternatives:
                found = [" ".join("".join(choice).split()) for choice in islice(product(*parts), self._room + 1)]
                self._room -= len(found)
                if self._room < 0:
                    raise AdversoError(f"{self._path}: it stands for over {MAX_PHRASES:,} phrases. Use fewer choices.")
                if not all(found):
                    raise AdversoError(f"{self._path}: '{pattern}' allows an empty phrase. Remove the spare '|'.")
                phrases += found
        return phrases

    def _list(self, name: str) -> list[str]:
        if name not in self._lists:
            raise AdversoError(f"{self._path}: <{name}> is no list under 'words'. {suggestion(name, self._lists)}")
        return self._lists[name]


def _pass_on_ends(cues: dict[str, Cue]) -> None:
    """The phrase "and takes" hides "takes", so it has to end all that "takes" ends."""
    for key, cue in cues.items():
        if cue.ends:
            first, _, rest = key.partition("  ")
            joiner, hidden = cues.get(f"{first} "), cues.get(f" {rest}")
            if joiner and joiner.joins and hidden:
                cue.lifts |= hidden.lifts
                for meaning, kinds in hidden.ends.items():
                    _widen(cue.ends, meaning, kinds)


def _widen(effects: Effects, meaning: str, kinds: frozenset[str]) -> None:
    effects[meaning] = effects[meaning] | kinds if meaning in effects else kinds


@cache
def _built_in() -> Rules:
    return Rules(BUILT_IN)
