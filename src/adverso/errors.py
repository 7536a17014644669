"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class AdversoError(Exception):
    """Input that can't be used. The message names the file, the place, the cause and the remedy, and no patient."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them where none is near."""
    choices = list(choices)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."
