"""The steps of annotation, in order."""

from functools import cached_property
from typing import Any

from adverso.text.assertion import assert_mentions
from adverso.text.details import add_details
from adverso.text.dictionary import Dictionary
from adverso.text.facts import Annotated
from adverso.text.matching import Matcher
from adverso.text.pairs import find_pairs
from adverso.text.rules import Rules
from adverso.text.segments import segment


class Annotator:
    """Finds the facts in a text. What is not given is built in, and is loaded by the process that first needs it."""

    def __init__(self, dictionary: Dictionary | None = None, rules: Rules | None = None) -> None:
        self._given_dictionary, self._given_rules = dictionary, rules

    def annotate(self, text: str) -> Annotated:
        segments = segment(text, self._rules)
        mentions = self._matcher.find(text)
        assert_mentions(text, segments, mentions, self._rules)
        add_details(text, segments, mentions)
        return Annotated(text, segments, mentions, find_pairs(text, segments, mentions))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(Dictionary.built_in() if self._given_dictionary is None else self._given_dictionary)

    @cached_property
    def _rules(self) -> Rules:
        return Rules.load(None) if self._given_rules is None else self._given_rules

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker is sent what was given, and builds the rest."""
        return type(self), (self._given_dictionary, self._given_rules)
