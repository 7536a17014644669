"""Rows as facts: one for each row of a long table, and one for each filled cell of a wide one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.sources.mapped.items import Slot, word_of
from adverso.sources.mapped.kinds import KIND_COLUMNS
from adverso.sources.mapped.layout import Item
from adverso.sources.mapped.rows import Row, says

OF_STAY = {name: f"stay_{name}" for name in ("start", "start_known", "finish", "discharge")}

_OF_ROW = ("row", "subject_id", "shard", "visit", "time", "known", "given_end", "end_known", *OF_STAY.values())
_OF_LONG_ROW = ("name", "system", "domain", "unit", "route")
_MAYBE_NUMBER = "cell not between 'A' and '~'"  # words are spared the slow ways of reading numbers
_AFTER_SIGN = r"nullif(regexp_extract(cell, '^\s*[<>=≤≥]+\s*(.*)$', 1), '')"

# A plain number is an event's own value. Any other cell is a `word` of its kind, with the `figure` in it, if any.
_RESULTS = f"""
with numbered as (
    select *, case when {_MAYBE_NUMBER} then finite({{number}}) end as number from facts
),
sorted as (select *, number is not null and not coalesce({{worded}}, false) as plain from numbered),
described as (
    select *, case when plain then number end as value, time is null as untimed,
           case when not plain then cell end as word,
           case when not plain then coalesce(number, case when {_MAYBE_NUMBER} then finite({{bound}}) end) end as figure
    from sorted
)
select position, value, untimed, word, figure, plain, hash({", ".join(KIND_COLUMNS)}) as digest
from described
"""


def cells_of(row: Row, slot: Slot) -> dict[str, str]:
    """What a fact takes from its row, beyond what all facts of the row share."""
    layout, column = row.layout, slot.column or ""
    cell = f"{row.cells.raw(column)}::varchar"
    if slot.wide and slot.item.holds == "date":
        day = f"case when ({word_of(cell, slot.item)}) is not null then {row.cells.time(column)} end"
        dated = f"case when not is_placeholder({day}) then 'dated' end"
        return {"cell": dated, "time": day, "known": f"known_from({day})"}
    if slot.wide:
        return {"cell": cell}
    dose = f"finite({row.cells.number(row.columns[layout.dose])})" if layout.dose else "null::double"
    words = {name: row.raw(getattr(layout, name)) for name in _OF_LONG_ROW}
    return words | {"cell": cell, "item": row.raw(layout.code), "dose": dose}


def unpivoted(rows: pa.Table, parts: dict[int, Slot], usable: pa.ChunkedArray) -> pa.Table:
    """The rows have the cells of each part under names that end in its number. A long row's fact has no `slot`."""
    rows = rows.append_column("row", pa.array(np.arange(len(rows))))
    own: dict[str, dict[str, str]] = {}
    for column in rows.column_names:
        name, _, place = column.rpartition("_")
        own.setdefault(place, {})[name] = column
    facts = []
    for place, slot in parts.items():
        columns = {name: name for name in _OF_ROW} | own[str(place)]
        kept = pc.and_(usable, pc.is_valid(rows[columns["cell"]])) if slot.wide else usable
        table = rows.select(list(columns.values()))
        table = table if pc.all(kept).as_py() else table.filter(kept)
        fact = dict(zip(columns, table.columns, strict=True))
        fact["slot"] = pa.repeat(pa.scalar(place if slot.wide else None, pa.int32()), len(table))
        if slot.wide:
            fact |= dict.fromkeys(_OF_LONG_ROW, pa.nulls(len(table), pa.string()))
            fact |= {"item": pa.repeat(slot.key, len(table)), "dose": pa.nulls(len(table), pa.float64())}
        facts.append(pa.table({name: fact[name] for name in sorted(fact)}))
    return pa.concat_tables(facts)


def results_query(row: Row, slots: list[Slot], parts: dict[int, Slot]) -> str:
    """More columns for unpivoted `facts` that have a `position`. Each column keeps its own way of writing numbers."""
    numeric = {
        place: slot.column
        for place, slot in parts.items()
        if slot.column and (not slot.wide or slot.item.holds == "result")
    }

    def number_in(part: str) -> str:
        ways: dict[str, list[int]] = {}
        for place, column in numeric.items():
            ways.setdefault(row.cells.number(column, part), []).append(place)
        branches = " ".join(f"when coalesce(slot, 0) in {places} then {sql}" for sql, places in ways.items())
        return f"case {branches} end" if ways else "null::double"

    worded = [f"coalesce(slot, 0) in {[-1, *(place for place, slot in parts.items() if _needs_words(slot.item))]}"]
    worded += [
        f"slot is null and {says('item', slot.key)}"
        for slot in slots
        if slot.key and not slot.wide and _needs_words(slot.item) and not _needs_words(slots[0].item)
    ]
    return _RESULTS.format(number=number_in("cell"), bound=number_in(_AFTER_SIGN), worded=" or ".join(worded))


def _needs_words(item: Item) -> bool:
    return bool(item.missing or item.values or item.holds not in (None, "result"))
