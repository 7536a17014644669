"""Notes as a page, with their mentions highlighted."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from adverso.report.html import write_page
from adverso.text.facts import Annotated, Mention, Note

MOST_NOTES, MOST_CHARACTERS = 50, 20_000


def write_notes(shown: Sequence[tuple[Note, Annotated]], facts: Mapping[str, Any], path: Path) -> None:
    notes = [
        {
            "note": note,
            "pieces": list(_pieces(found)),
            "cut": max(len(found.text) - MOST_CHARACTERS, 0),
            "pairs": [
                (pair, _tags(pair.reaction))
                for pair in found.pairs
                if max(pair.drug.end, pair.reaction.end) <= MOST_CHARACTERS
            ],
        }
        for note, found in shown
    ]
    write_page("notes.html", path, facts, shown=notes)


def _pieces(found: Annotated) -> Iterator[tuple[str, Mention | None, str, str]]:
    """The text in order: plain stretches, and mentions with their tags and details."""
    done = 0
    for mention in found.mentions:
        if mention.end > MOST_CHARACTERS:
            break
        yield found.text[done : mention.start], None, "", ""
        yield found.text[mention.start : mention.end], mention, _tags(mention), _details(mention)
        done = mention.end
    yield found.text[done:MOST_CHARACTERS], None, "", ""


def _tags(mention: Mention) -> str:
    """All that makes it less than a plain fact about the patient now."""
    tags = {
        mention.assertion: mention.assertion != "present",
        "someone else": mention.experiencer != "patient",
        "allergy": mention.allergy,
        "past": mention.historical,
        "stopped": mention.stopped,
    }
    return ", ".join(tag for tag, applies in tags.items() if applies)


def _details(mention: Mention) -> str:
    dose = "" if mention.dose is None else f"{mention.dose:,.10g} {mention.unit}"
    details = [f"{mention.name} ({mention.system}/{mention.code})", dose, mention.route, mention.frequency]
    details += [mention.cue and f"cue: {mention.cue}", mention.section and f"section: {mention.section}"]
    return " · ".join(filter(None, details))
