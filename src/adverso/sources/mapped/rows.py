"""What a row says apart from its events: whose it is, of which visit, and when. All of it as SQL over a batch."""

from typing import NamedTuple

import duckdb

from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.mapped.files import Mapped
from adverso.sources.mapped.layout import FIRST_RECORD, ROW_ORDER, VISIT_START, Layout, Time, fixed_time

LEFT_OUT = "left out by the mapping"

_DAY = 86_400
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": _DAY, "weeks": 7 * _DAY}
_SECONDS |= {"months": int(365.25 * _DAY) // 12, "years": int(365.25 * _DAY)}
_UNREADABLE = "timestamp '0001-01-01'"

# The survey fills these tables before any event is read.
SETUP = rf"""
create table ranks (subject varchar, place double, rank bigint);
create table stays (subject varchar, visit varchar, start timestamp, start_known timestamp, finish timestamp,
                    finish_known timestamp, discharge timestamp, code varchar);
create table owners (visit varchar, subject varchar);
create table firsts (subject varchar, time timestamp, known timestamp);
create macro clock_seconds(x) as case when regexp_full_match(x, '[-+]?\d{{1,7}}:[0-5]\d(:[0-5]\d(\.\d+)?)?') then
    if(starts_with(x, '-'), -1, 1) * (abs(split_part(x, ':', 1)::double) * 3600 + split_part(x, ':', 2)::double * 60
                                      + coalesce(try_cast(split_part(x, ':', 3) as double), 0)) end;
create macro moved(t, seconds) as case when is_unreadable(t) or not abs(seconds) < 3e10 then {_UNREADABLE}
    else make_timestamp(epoch_us(t) + round(seconds * 1e6)::bigint) end;
"""

_ROWS = """
select * exclude (empty, aside),
       case when aside is not null then aside
            when subject is null then if(empty, '{EMPTY}', '{NO_PERSON}')
            when contains(subject, '+') and is_rounded(subject) then '{ROUNDED_ID}'
            when subject > ':' and replace(lower(subject), ' ', '_') = {header} then '{HEADER}'
            when subject > ':' and lower(subject) in ('total', 'totals', 'grand total', 'sum') then 'row of totals'
            {unknown}
            when is_unreadable(time) or is_unreadable(start) or greatest(time, start) > timestamp '2999-01-01'
                then '{BAD_TIME}'
            when is_unreadable(given_end) or is_unreadable(given_finish) then '{BAD_END}'
            {more} end as problem
from (select position, {cells} from batch {joins}) {known}
"""


class Moment(NamedTuple):
    time: str = "null::timestamp"
    known: str = "null::timestamp"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def says(cell: str, word: str) -> str:
    return f"lower(trim({cell})) = lower({literal(word)})"


class Row:
    """Only the columns that the layout names are parsed, so a shorter layout is read faster."""

    def __init__(self, database: duckdb.DuckDBPyConnection, source: Mapped, layout: Layout | None = None) -> None:
        self.cells, self.columns = Cells(database, source.table), source.columns
        self.layout = layout = layout or source.layout
        self._joins: dict[str, str] = {}
        self.own_subject = self.id(layout.subject_id)
        self.subject = self.own_subject
        self.start = self._moment(layout.visit_start)
        self.visit = self.id(layout.visit_id) if layout.visit_id else f"({self.start.time})::varchar"
        if layout.visit_id and not layout.visit_start:
            owner = self._join("owners", visit=f"case when {self.own_subject} is null then {self.visit} end")
            self.subject = f"coalesce({self.own_subject}, {owner}.subject)"
        self.named_subject = self.subject
        self.note_id = self.id(layout.note_id)
        if not layout.note_id:
            self.note_id = f"{literal(source.table.account.table + '-')} || (batch.position + 1)"
        if layout.text:  # a note with no patient is a patient of its own, and so are the notes of one visit
            alone = f"coalesce('visit ' || {self.visit}, {literal(source.lone_prefix)} || {self.note_id})"
            self.subject = f"coalesce({self.subject}, case when {self.raw(layout.text)} is not null then {alone} end)"
        unwanted = [says(self.raw(name), word) for name, words in layout.leave_out_rows.items() for word in words]
        self.aside = f"case when {' or '.join(unwanted) or 'false'} then '{LEFT_OUT}' end"
        self.finish = self._moment(layout.visit_end)
        self.when, self.end = self._moment(layout.time), self._moment(layout.end_time)

    @property
    def joins(self) -> str:
        """What must follow `from batch` for the expressions made so far."""
        return " ".join(self._joins.values())

    def id(self, name: str | None) -> str:
        return self.cells.id(self.columns[name]) if name else "null::varchar"

    def raw(self, name: str | None) -> str:
        return f"{self.cells.raw(self.columns[name])}::varchar" if name else "null::varchar"

    def of_stay(self, column: str) -> str:
        if not (self.layout.visit_id or self.layout.visit_start):
            return "null::timestamp"
        return f"{self._join('stays', subject=self.subject, visit=self.visit)}.{column}"

    def place(self, time: Time) -> str:
        """The number by which a time that is only an order sorts."""
        return "batch.position" if time.order in (ROW_ORDER, None) else self.cells.number(self.columns[str(time.order)])

    def query(self, cells: dict[str, str], *, known_only: bool = False) -> str:
        """Each row with these `cells` too, and the `problem` that makes it of no use, if any."""
        own = {
            "subject": self.subject,
            "visit": self.visit,
            **dict(zip(("time", "known"), self.when, strict=True)),
            **dict(zip(("given_end", "end_known"), self.end, strict=True)),
            **dict(zip(("start", "start_known"), self.start, strict=True)),
            **dict(zip(("given_finish", "finish_known"), self.finish, strict=True)),
            "aside": self.aside,
            "empty": f"case when {self.own_subject} is null then {self.cells.is_empty_row()} end",
        }
        more = f"when start is null then '{ledger.NO_TIME}'" if self.layout.visit_start else ""
        unknown = f"when subject_id is null then '{ledger.UNKNOWN_PERSON}'" if known_only else ""
        return _ROWS.format(
            cells=", ".join(f"{sql} as {name}" for name, sql in (own | cells).items()),
            joins=self.joins,
            known="left join known_subjects on subject = source_id" if known_only else "",
            header=literal(self.columns.get(self.layout.subject_id or "", "")),
            unknown=unknown,
            more=more,
            **{name: reason for name, reason in vars(ledger).items() if name.isupper()},
        )

    def _join(self, table: str, **keys: str) -> str:
        """The name under which a table of the survey is joined on these keys."""
        wanted = f"{table} {keys}"
        name = f"joined_{[*self._joins, wanted].index(wanted)}"
        on = " and ".join(f"{name}.{key} = {value}" for key, value in keys.items())
        self._joins[wanted] = f"left join {table} {name} on {on}"
        return name

    def _moment(self, time: Time | None) -> Moment:
        if time is None:
            return Moment()
        if time.date:
            return self._date(time.date, time.clock)
        if time.since != VISIT_START:
            since = self._date(time.since, None)
        elif self.layout.visit_start:
            since = self.start
        else:
            since = Moment(self.of_stay("start"), self.of_stay("start_known"))
        seconds = self._offset(time) if time.offset else self._rank(time)
        moment = f"moved({since.time}, {seconds})"
        if not fixed_time(time.since):  # counted from a day with no hour, an offset is as uncertain as that day
            return Moment(moment, f"moved({since.known}, {seconds})")
        return Moment(moment, moment if _SECONDS[time.unit or "days"] < _DAY else f"known_from({moment})")

    def _date(self, name: str, clock: str | None) -> Moment:
        if name == FIRST_RECORD:
            first = self._join("firsts", subject=self.subject)
            return Moment(f"{first}.time", f"{first}.known")
        fixed = fixed_time(name)
        day = f"timestamp '{fixed}'" if fixed else self.cells.time(self.columns[name])
        if not clock:
            return Moment(day, f"known_from({day})")
        hour = f"upper(tidy({self.raw(clock)}))"
        seconds = f"case when contains({hour}, ':') then epoch(clock_of(' ' || {hour})) end"
        moment = f"if(is_nothing({hour}), {day}, moved(start_of_day({day}), coalesce({seconds}, 'inf')))"
        return Moment(moment, f"known_from({moment})")

    def _offset(self, time: Time) -> str:
        """In seconds. One that can't be read is infinite."""
        cell, number = self.raw(time.offset), self.cells.number(self.columns[str(time.offset)])
        clock = f"clock_seconds(tidy({cell}))" if time.unit == "hours" else "null"
        seconds = f"case when contains({cell}, ':') then {clock} else {number} * {_SECONDS[str(time.unit)]} end"
        return f"coalesce({seconds}, if(is_nothing({cell}), null, 'inf'::double))"

    def _rank(self, time: Time) -> str:
        ranks = self._join("ranks", subject=self.own_subject, place=self.place(time))
        return f"{ranks}.rank * {time.days_apart * _DAY}"
