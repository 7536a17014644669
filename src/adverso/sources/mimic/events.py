"""From a layout to the SQL that reads a table's events or notes."""

from collections.abc import Sequence

from adverso.sources.cells import Cells
from adverso.sources.events import EventTable
from adverso.sources.mimic.layouts import IN_ERROR, NO_CODE
from adverso.sources.mimic.results import result
from adverso.sources.mimic.template import Layout, columns_of, sql
from adverso.sources.notes import NoteTable

# The row gives no event in this pass over its table, but does in another.
ELSEWHERE = "stored elsewhere"


def event_table(cells: Cells, layout: Layout, layouts: Sequence[Layout]) -> EventTable:
    """The events of one of a table's `layouts`."""
    reasons = [
        *layout.aside,
        (f"not coalesce({' or '.join(f'({each.only_if})' for each in layouts)}, false)", "no result"),
        (f"not coalesce({layout.only_if}, false)", ELSEWHERE),
    ]
    branches = " ".join(f"when {condition} then '{reason}'" for condition, reason in reasons)
    aside = sql(cells, f"case {branches} end", quick=True)
    words = {name: getattr(layout, name) for name in ("code", "name", "source_code", "unit", "route")}
    value, unusual = result(
        cells.number(layout.number) if layout.number else "null", sql(cells, layout.words, quick=True)
    )
    labels = {name: f"({sql(cells, template)})::varchar" for name, template in words.items()}
    return EventTable(
        cells,
        subject=cells.id("subject_id"),
        day="null::timestamp",
        moment=sql(cells, layout.time),
        known=sql(cells, layout.known),
        end_day="null::timestamp",
        end_moment=sql(cells, layout.end),
        visit=sql(cells, layout.visit),
        value=value,
        dose=sql(cells, layout.dose),
        row_id=sql(cells, layout.row_id),
        kind=(aside, unusual, *(cells.raw(each) for choices in columns_of(*words.values()) for each in choices)),
        labels={
            **labels,
            "words": unusual,
            "domain": f"'{layout.domain}'",
            "billed": str(layout.billed),
            "problem": f"coalesce({aside}, if({labels['code']} is null, '{NO_CODE}', null))",
        },
    )


def note_table(cells: Cells) -> NoteTable:
    return NoteTable(
        cells,
        note_id=sql(cells, "{note_id|row_id:id}"),
        subject=cells.id("subject_id"),
        text=f"{cells.raw('text')}::varchar",
        moment=sql(cells, "coalesce({charttime:time}, {chartdate:time})"),
        known=cells.time("storetime"),
        visit_id=cells.id("hadm_id"),
        title=sql(cells, f"coalesce({{category}}, '{cells.table.account.table}')"),
        aside=sql(cells, f"if({{iserror:id}} = '1', '{IN_ERROR}', null)"),
    )
