"""What must be known before any event is read: the order of undated rows, the visits, and the people."""

import duckdb
import numpy as np
import pyarrow as pa

from adverso.errors import AdversoError
from adverso.sources.cells import Cells
from adverso.sources.mapped.files import Mapped
from adverso.sources.mapped.items import Slot, slots_of, word_of
from adverso.sources.mapped.layout import FIRST_RECORD, TRAITS, Layout
from adverso.sources.mapped.rows import SETUP, Row, literal, says
from adverso.sources.repeats import id_hash, repeated_rows

# The list is model-written. Numbers are not in it, since 1 is male in one data set and female in the next.
_SEXES = dict.fromkeys(("m", "male", "man", "männlich", "homme", "masculino", "男"), "male")
_SEXES |= dict.fromkeys(("f", "w", "female", "woman", "weiblich", "femme", "femenino", "feminino", "女"), "female")

_SETUP = r"""
create table seen (subject varchar, listed boolean);
create table traits (subject varchar, time timestamp, position bigint, source int, trait varchar, word varchar);
-- A band such as [70-80) or 70-79 gives its middle, and an open one such as >89 its bound.
create macro age_of(x) as coalesce(
    try_cast(replace(regexp_extract(
        x, '(?i)^[<>=≤≥ ]*(\d+([.,]\d+)?) *(\+|y|yrs?|years?|岁)?$', 1), ',', '.') as double),
    (try_cast(regexp_extract(x, '^[\[(]?(\d+) *(?:-|–|,|to) *(\d+)[\])]?$', 1) as double)
     + try_cast(regexp_extract(x, '^[\[(]?(\d+) *(?:-|–|,|to) *(\d+)[\])]?$', 2) as double)) / 2);
"""

_RANKS = """
create or replace table ranks as
select subject, place, row_number() over (partition by subject order by place) - 1 as rank
from (select distinct subject, place from ranks)
"""

_STAYS = """
select distinct subject, visit, start, start_known, if(ended, given_finish, null), if(ended, finish_known, null),
       if(ended, greatest(finish_known, start_known), {open}), {code}
from (select *, not is_placeholder(given_finish) and given_finish >= start_of_day(start) as ended from ({rows}))
where problem is null
"""
_MERGED_STAYS = """
create or replace table stays as
select subject, visit, min(start) as start, min(start_known) as start_known, max(finish) as finish,
       max(finish_known) as finish_known,
       coalesce(max(discharge) filter (finish is not null), max(discharge)) as discharge,
       min(code) as code, count(distinct (start, finish)) > 1 as merged
from stays group by all;
insert into owners select visit, min(subject) from stays group by visit having count(*) = 1
"""

_FACTS = f"""
create table person_facts as
select subject, position, source, trait, coalesce(traits.time, firsts.time) as time,
       case trait when 'sex' then map {_SEXES}[lower(word)]
                  when 'age' then case when age_of(word) <= 130 then age_of(word)::varchar end
                  when 'birth_year' then case when regexp_full_match(word, '[12]\\d{{3}}') then word end
                  when 'birth_date' then if(is_unreadable(word::timestamp), null, word::timestamp::date::varchar)
                  when 'death_date' then if(is_unreadable(word::timestamp), null, word)
                  else word end as fact
from traits left join firsts using (subject)
where case when trait = 'death_date' then not is_placeholder(word::timestamp) else true end
"""
_FIRST = "arg_min(fact, (time, source, position)) filter (trait = '{}')"
_PEOPLE = f"""
with facts as (
    select subject, {", ".join(f"{_FIRST.format(trait)} as {trait}" for trait in TRAITS if trait != "death_date")},
           min(time) filter (trait = 'age' and fact is not null) as aged_at,
           min(fact) filter (trait = 'death_date') as death
    from person_facts group by subject
)
select subject as source_id, death::timestamp as death_time, sex, race, ethnicity,
       coalesce(birth_date::date, make_date(birth_year::int, 1, 1),
                aged_at::date - ceil(age::double * 365.25)::int) as birth
from (select distinct subject from seen where listed) left join facts using (subject)
"""
_CLASHES = """
select source, min(position) + 1, max(position) + 1, trait, subject from person_facts
where trait <> 'age' group by source, subject, trait having count(distinct fact) > 1 order by all
"""
_REMEDIES = {
    "sex": "Say what the words mean in a mapping, as in `values: {1: male, 2: female}`.",
    "age": "An age needs a number, and a dated record to count back from.",
}


def survey(database: duckdb.DuckDBPyConnection, sources: list[Mapped]) -> tuple[pa.Table, list[str]]:
    """Fill the tables that rows are joined to. Returns the people for the writer, and what to tell the user."""
    database.execute(SETUP + _SETUP)
    for source in sources:
        _gather_places(database, source)
    database.execute(_RANKS)
    for source in sources:
        _gather_stays(database, source)
    database.execute(_MERGED_STAYS)
    if any(map(_needs_first_record, sources)):
        _gather_firsts(database, sources)
    roster = any(source.layout.lists_everyone for source in sources)
    for number, source in enumerate(sources):
        _gather_people(database, source, number, roster)
    database.execute(_FACTS)
    return database.sql(_PEOPLE).to_arrow_table(), _remarks(database, sources)


def forget(database: duckdb.DuckDBPyConnection) -> None:
    for table in ("ranks", "stays", "owners", "firsts", "seen", "traits", "person_facts"):
        database.execute(f"drop table if exists {table}")


def repeats(database: duckdb.DuckDBPyConnection, source: Mapped, id_name: str) -> np.ndarray:
    """Positions of the rows that have an id and equal an earlier row in every cell."""
    cells = Cells(database, source.table)
    query = f"select {id_hash(cells.id(source.columns[id_name]))} from batch order by position"
    return repeated_rows(cells, [ids[0].to_numpy() for ids in cells.each(query, again=True)])


def _run(cells: Cells, statement: str) -> None:
    for batch in cells.table.batches(cells.used, again=True):
        cells.over(batch, statement)


def _only(layout: Layout, *keys: str) -> Layout:
    return Layout.model_construct(**{key: getattr(layout, key) for key in (*keys, "leave_out_rows")})


def _gather_places(database: duckdb.DuckDBPyConnection, source: Mapped) -> None:
    for time in source.layout.times():
        if time.order:
            row = Row(database, source, _only(source.layout, "subject_id"))
            places = f"select distinct {row.subject} as subject, {row.place(time)} as place, null from batch"
            _run(row.cells, f"insert into ranks from ({places}) where place is not null")


def _gather_stays(database: duckdb.DuckDBPyConnection, source: Mapped) -> None:
    layout = source.layout
    if layout.visit_start:
        row = Row(database, source, _only(layout, "subject_id", "visit_id", "visit_start", "visit_end"))
        code = literal(layout.visit_code or ("Visit/IP" if layout.visit_end else "Visit/OP"))
        no_end = "never()" if layout.visit_end else "known_from(start_of_day(start))"
        _run(row.cells, f"insert into stays {_STAYS.format(rows=row.query({}), open=no_end, code=code)}")


def _counts_from_first_record(layout: Layout) -> bool:
    return any(FIRST_RECORD in (time.date, time.since) for time in layout.times())


def _needs_first_record(source: Mapped) -> bool:
    has_age = any(slot.item.holds == "age" for slot in slots_of(source))
    return _counts_from_first_record(source.layout) or (has_age and not source.layout.time)


def _gather_firsts(database: duckdb.DuckDBPyConnection, sources: list[Mapped]) -> None:
    earliest = "select subject, min(time) as time, min(known) as known from ({}) where time is not null group by all"
    database.execute("insert into firsts select subject, start, start_known from stays")
    for source in sources:
        if source.layout.time and not _counts_from_first_record(source.layout):
            row = Row(database, source)
            _run(row.cells, f"insert into firsts {earliest.format(row.query({}) + ' where problem is null')}")
    database.execute(f"create or replace table firsts as {earliest.format('from firsts')}")


def _gather_people(database: duckdb.DuckDBPyConnection, source: Mapped, number: int, roster: bool) -> None:
    layout = source.layout
    traits = [slot for slot in slots_of(source) if slot.item.holds in TRAITS and slot.column]
    listed = layout.lists_everyone or not roster
    if not (traits or layout.text or (listed and layout.subject_id)):
        return
    row = Row(database, source, None if traits or layout.text else _only(layout, "subject_id"))
    cells = {f"trait_{place}": _trait(row, slot) for place, slot in enumerate(traits)}
    cells["listed"] = "true" if listed else f"{row.named_subject} is null"
    statement = f"""create or replace table usable as from ({row.query(cells)}) where problem is null;
        insert into seen select distinct subject, listed from usable;"""
    for place, slot in enumerate(traits):
        statement += f"""insert into traits select subject, min(coalesce(time, start)), min(position), {number},
            '{slot.item.holds}', trait_{place} from usable where trait_{place} is not null group by all;"""
    _run(row.cells, statement + "drop table usable")


def _trait(row: Row, slot: Slot) -> str:
    column = str(slot.column)
    word = word_of(f"{row.cells.raw(column)}::varchar", slot.item)
    if slot.item.holds in ("birth_date", "death_date"):
        word = f"case when ({word}) is not null then ({row.cells.time(column)})::varchar end"
    if slot.item.holds == "birth_date":  # a year alone is a common stand-in
        year = f"regexp_extract({row.cells.raw(column)}::varchar, '^([12]\\d{{3}})(\\.0)?$', 1)"
        word = f"coalesce(nullif({year}, '') || '-01-01', {word})"
    return word if slot.wide else f"case when {says(row.raw(row.layout.code), str(slot.key))} then {word} end"


def _remarks(database: duckdb.DuckDBPyConnection, sources: list[Mapped]) -> list[str]:
    clashes = database.sql(_CLASHES).fetchall()
    for number, first, last, trait, _ in clashes:
        if sources[number].layout.lists_everyone:
            raise AdversoError(
                f"{sources[number].table.path}: rows {first:,} and {last:,} under the header are of the same patient "
                f"and differ in {trait}. Keep one row for each patient."
            )
    remarks = []
    if clashes:
        traits, patients = sorted({clash[3] for clash in clashes}), len({clash[4] for clash in clashes})
        remarks.append(f"The rows of {patients:,} patients disagree on {' or '.join(traits)}. The earliest counts.")
    unread = """select source, trait, count(distinct subject), min(position) + 1 from person_facts
        where fact is null or trait = 'age' and time is null group by all order by all"""
    remarks += [
        f"For {count:,} patients of {sources[number].table.account.table}, first in row {first:,}, the {trait} can't "
        f"be used and counts as unknown. {_REMEDIES.get(trait, '')}".strip()
        for number, trait, count, first in database.sql(unread).fetchall()
    ]
    [(merged, open_ended)] = database.sql(
        "select count_if(merged), count_if(discharge = never()) from stays"
    ).fetchall()
    if merged:
        remarks.append(f"{merged:,} visits have rows that disagree. Each runs from its first start to its last end.")
    if open_ended:
        remarks.append(f"{open_ended:,} visits have no usable end, so what is known at their end reaches no model.")
    return remarks
