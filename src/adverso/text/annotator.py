"""The steps of annotation, in order."""

from adverso.text.assertion import assert_mentions
from adverso.text.details import add_details
from adverso.text.dictionary import Dictionary
from adverso.text.facts import Annotated
from adverso.text.matching import Matcher
from adverso.text.pairs import find_pairs
from adverso.text.rules import Rules
from adverso.text.segments import segment


class Annotator:
    """Finds the facts in a text. What is not given is built in. It can be sent to another process."""

    def __init__(self, dictionary: Dictionary | None = None, rules: Rules | None = None) -> None:
        self.dictionary = Dictionary.built_in() if dictionary is None else dictionary
        self._matcher, self._rules = Matcher(self.dictionary), Rules.load(None) if rules is None else rules

    def annotate(self, text: str) -> Annotated:
        segments = segment(text, self._rules)
        mentions = self._matcher.find(text)
        assert_mentions(text, segments, mentions, self._rules)
        add_details(text, segments, mentions, self._rules)
        return Annotated(text, segments, mentions, find_pairs(text, segments, mentions, self._rules))
