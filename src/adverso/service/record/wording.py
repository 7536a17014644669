"""An event's times and amounts in words."""

from datetime import datetime
from itertools import accumulate
from unicodedata import east_asian_width

from adverso.service.record.reader import Event


def when(time: datetime | None) -> str:
    """Midnight stands for a date with no time."""
    return time.isoformat(" ", "minutes").removesuffix(" 00:00") if time else ""


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.7g}"


def amount(event: Event) -> str:
    """A result with its unit, or a dose with its unit and route."""
    dose = event.dose if event.dose or event.unit else None  # exports write a bare 0 where none was recorded
    figure = number(dose) or (f"{event.operator or ''}{number(event.value)}" if event.value is not None else "")
    return " ".join(filter(None, (figure, figure and event.unit, event.text, event.route)))


def fitted(words: str, room: int) -> str:
    """Cut to the width of so many Latin letters, since SVG neither wraps nor clips. Chinese takes two each."""
    widths = accumulate(2 if east_asian_width(letter) in "WF" else 1.3 if letter.isupper() else 1 for letter in words)
    fitting = sum(width <= room for width in widths)
    return words if fitting == len(words) else f"{words[: fitting - 1].rstrip()}…"
