"""Annotated notes as rows: one a mention, and one a pair."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import pyarrow as pa

from adverso.text.facts import Annotated, Note
from adverso.text.fhir.resources import resource_type

_AROUND = 40  # characters of a snippet on each side
_NOTE = {
    "note_id": pa.string(),
    "subject_id": pa.string(),
    "visit_id": pa.string(),
    "time": pa.timestamp("us"),
    "known_at": pa.timestamp("us"),
}
_MENTION = {
    **dict.fromkeys(("start", "end"), pa.int64()),
    **dict.fromkeys(("system", "code", "kind", "assertion"), pa.string()),
    "historical": pa.bool_(),
    **dict.fromkeys(("experiencer", "section", "cue", "name", "reaction", "relative"), pa.string()),
    "allergy": pa.bool_(),
    "dose": pa.float64(),
    **dict.fromkeys(("unit", "route", "frequency"), pa.string()),
    "stopped": pa.bool_(),
}
_SIDE = {name: _MENTION.get(name, pa.string()) for name in ("start", "end", "text", "system", "code", "name")}
_QUOTES = ("text", "cue", "snippet", "drug_text", "reaction_text")

_FIRST = {"note_id": pa.string(), **{name: _SIDE[name] for name in ("start", "end", "text")}}
MENTIONS = pa.schema(_FIRST | _MENTION | {"resource": pa.string(), "snippet": pa.string()} | _NOTE)
PAIRS = pa.schema(
    {"note_id": pa.string()}
    | {f"{side}_{name}": type for side in ("drug", "reaction") for name, type in _SIDE.items()}
    | {name: _MENTION[name] for name in ("assertion", "cue", "historical", "experiencer")}
    | _NOTE
)


def mention_table(batch: Sequence[tuple[Note, Annotated]], *, quote: bool) -> pa.Table:
    mentions = [mention for _, found in batch for mention in found.mentions]
    columns = {name: list(map(attrgetter(name), mentions)) for name in _MENTION}
    columns["resource"] = list(map(resource_type, mentions))
    for name, around in (("text", 0), ("snippet", _AROUND)) if quote else ():
        columns[name] = [
            found.text[max(each.start - around, 0) : each.end + around] for _, found in batch for each in found.mentions
        ]
    return _table(MENTIONS, columns, batch, (len(found.mentions) for _, found in batch), quote)


def pair_table(batch: Sequence[tuple[Note, Annotated]], *, quote: bool) -> pa.Table:
    pairs = [(found.text, pair) for _, found in batch for pair in found.pairs]
    columns = {name: [getattr(pair, name) for _, pair in pairs] for name in ("assertion", "cue")}
    columns |= {name: [getattr(pair.reaction, name) for _, pair in pairs] for name in ("historical", "experiencer")}
    for side in ("drug", "reaction"):
        own = [(text, getattr(pair, side)) for text, pair in pairs]
        for name in _SIDE:
            columns[f"{side}_{name}"] = [
                text[each.start : each.end] if name == "text" else getattr(each, name) for text, each in own
            ]
    return _table(PAIRS, columns, batch, (len(found.pairs) for _, found in batch), quote)


def _table(
    schema: pa.Schema,
    columns: dict[str, list[Any]],
    batch: Sequence[tuple[Note, Annotated]],
    rows_of_each: Iterable[int],
    quote: bool,
) -> pa.Table:
    owners = pa.array([index for index, rows in enumerate(rows_of_each) for _ in range(rows)], pa.int32())

    def column(field: pa.Field) -> pa.Array:
        if field.name in _QUOTES and not quote:
            return pa.nulls(len(owners), field.type)
        if field.name in _NOTE:
            return pa.array([getattr(note, field.name) for note, _ in batch], field.type).take(owners)
        return pa.array(columns[field.name], field.type)

    return pa.Table.from_arrays(list(map(column, schema)), schema=schema)
