"""The items of a table, which are its wide columns and the codes of its long ones, and the words in their cells."""

from typing import NamedTuple

from adverso.sources.mapped.files import Mapped
from adverso.sources.mapped.layout import Item
from adverso.sources.mapped.rows import literal


class Slot(NamedTuple):
    """An item at its place in the table. With no `key`, it stands for the codes that the layout does not list."""

    key: str | None
    item: Item
    column: str | None  # that holds its cells
    wide: bool = False
    left_out: bool = False


def slots_of(source: Mapped) -> list[Slot]:
    layout = source.layout
    slots = []
    if layout.code:
        value = source.columns[layout.value] if layout.value else None
        slots.append(Slot(None, layout.defaults, value))
        slots += [Slot(code, Item(), value, left_out=True) for code in layout.leave_out]
        slots += [Slot(code, item.over(layout.defaults), value) for code, item in layout.codes.items()]
    for name, item in layout.columns.items():
        item = item.over(layout.defaults)
        slots.append(Slot(name, item.model_copy(update={"holds": item.holds or "result"}), source.columns[name], True))
    return slots


def word_of(cell: str, item: Item) -> str:
    """A cell's text once the item's `values` and `missing` are applied. In a code, 250.0 is not 250."""
    word = f"tidy_text({cell})"
    if item.holds != "code":
        word = rf"regexp_replace({word}, '^(-?\d+)[.,]0+$', '\1')"
    changes = dict.fromkeys(item.missing, "null") | {given: literal(meant) for given, meant in item.values.items()}
    branches = "".join(
        f"when lower({word}) in (lower({literal(given)}), {', '.join(map(literal, _number_spellings(given)))}) "
        f"then {meant} "
        for given, meant in changes.items()
    )
    return f"case {branches} when not is_nothing({cell}) then {word} end"


def _number_spellings(given: str) -> list[str]:
    try:
        number = f"{float(given):.15g}"
    except ValueError:
        return [given]
    return [given] if given.lstrip("-").startswith("0") and "." not in given else [number, number.replace(".", ",")]
