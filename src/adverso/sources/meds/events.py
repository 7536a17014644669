"""The rows of a MEDS dataset as events and notes. Extra columns count where their names are well known."""

import pyarrow as pa

from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.events import EventTable
from adverso.sources.meds.survey import LONGEST_RESULT, SUBJECT_COLUMNS, VISIT_COLUMNS, first_of
from adverso.sources.mimic.results import result
from adverso.sources.notes import NoteTable

IN_PEOPLE = "a fact about the person"

_END_COLUMNS = ("end_time", "end")
_PATCH = "(select max({}) from patches where patches.position = batch.position)".format
_PROBLEM = f"""coalesce(
    if(tidy({{code}}) is null, 'no code', null),
    (select max(case when role in ('birth', 'death') and {{static}} then '{ledger.NO_TIME}'
                     when not contains(role, ' ') then '{IN_PEOPLE}' else meds_codes.problem end)
     from meds_codes where original = {{interpreted}}),
    if({{undated}}, 'static fact of a subject with no timed event', null))"""


def event_table(cells: Cells, subject: str, interpreted: str, *, own: bool) -> EventTable:
    """`interpreted` is the code where rules say what it means. An `own` dataset was written by Adverso."""
    code, text = (f"{cells.raw(column)}::varchar" for column in ("code", "text_value"))
    static, end = f"{cells.time('time')} is null", cells.time(first_of(cells, _END_COLUMNS))
    time = f"coalesce({cells.time('time')}, {_PATCH('time')})"
    words: tuple[str, ...] = ("unit", "route", "operator", "table")
    if own:
        words += ("text_value", "source_code", "domain", "origin", "billed")
        prescribed = f"{cells.time('end_known_at')} <= {cells.time('known_at')}"
        value, kind, labels = cells.number("value"), prescribed, {"prescribed": prescribed}
    else:
        value, kind = result(_number(cells), f"if(length({text}) > {LONGEST_RESULT}, null, {text})")
        labels = {"words": kind, "numeric": f"{value} is not null"}
    return EventTable(
        cells,
        subject=subject,
        day="null::timestamp",
        moment=time,
        known=cells.time("known_at"),
        end_day="null::timestamp",
        end_moment=f"coalesce({end}, {_PATCH('end_time')})",
        end_known=cells.time("end_known_at"),
        visit=cells.id(first_of(cells, VISIT_COLUMNS)),
        value=value,
        dose=cells.number("dose"),
        row_id="null",
        kind=(code, kind, static, f"{time} is null", f"{value} is null", *map(cells.raw, words)),
        labels={
            **labels,
            **{column: f"{cells.raw(column)}::varchar" for column in words},
            "original": code,
            "problem": _PROBLEM.format(code=code, static=static, undated=f"{time} is null", interpreted=interpreted),
        },
    )


def long_texts(cells: Cells) -> NoteTable:
    text = f"{cells.raw('text_value')}::varchar"
    return NoteTable(
        cells,
        note_id=f"coalesce({cells.id('note_id')}, 'row-' || (position + 1))",
        subject=cells.id(first_of(cells, SUBJECT_COLUMNS)),
        text=f"if(length({text}) > {LONGEST_RESULT}, {text}, null)",
        moment=cells.time("time"),
        known=cells.time("known_at"),
        visit_id=cells.id(first_of(cells, VISIT_COLUMNS)),
        title=cells.text("code"),
    )


def _number(cells: Cells) -> str:
    """A float32 goes through text, since 1.2 would otherwise become 1.2000000477 and pass a limit of 1.2."""
    if "numeric_value" in cells.table.columns and cells.table.head["numeric_value"].type == pa.float32():
        return f"finite({cells.raw('numeric_value')}::varchar::double)"
    return cells.number("numeric_value")
