"""SQL that turns a table's cells into ids, times, numbers and text. Each tries the usual spelling first."""

import re
from collections.abc import Callable, Iterator

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.sources import ledger, usual
from adverso.sources.tables import NULL_WORDS, Table
from adverso.sources.zones import ZONED

_CLOCK = r"[ T,]+(\d{1,2}:\d\d(?::\d\d(?:\.\d{1,6})?)?)\d* *([AP]M)? *(?:[A-Z]{1,5})?(?:[+-][\d:]+)?$"
_DATES = ["%Y-%m-%d", "%Y%m%d", "%d-%b-%Y", "%d%b%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y"]
_ORDERS = {"day-first": "%d-%m-%Y", "month-first": "%m-%d-%Y"}
_MIDNIGHT = r"^[^:]*([ T]00:00(:00(\.0+)?)?( *[A-Z]*|[ A-Z]*[+-][\d:]+))?$"
# Dates that can't be read without a guess: at the day from which they count, or at the century.
_INCOMPLETE_DATES = {
    r"^\s*\d{5}([.,]\d+)?\s*$": "holds numbers like 43831, which is how a spreadsheet keeps dates. Format it as "
    "dates like 2024-03-31, and save it again.",
    r"^\s*\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d\b": "has years of two digits, which leave the century "
    "open. Format it as dates like 2024-03-31, and save it again.",
}
_YEAR_LAST = r"^\s*\d\d?[-/.]\d\d?[-/.]\d{4}"
_OPERATORS = {"<=": "<=", ">=": ">=", "<": "<", ">": ">", "≤": "<=", "≥": ">=", "less than": "<", "greater than": ">"}
_NULL_WORDS = "|".join(map(re.escape, NULL_WORDS))
_SPACES = r"[\s\x00\x{a0}\x{202f}\x{200b}\x{feff}]"

MACROS = rf"""
create macro tidy(x) as nullif(regexp_replace(x, '^{_SPACES}+|{_SPACES}+$', '', 'g'), '');
create macro tidy_text(x) as nfc_normalize(tidy(x));
create macro is_nothing(x) as coalesce(regexp_full_match(x, '{_SPACES}*(?:{_NULL_WORDS}|){_SPACES}*'), true);

-- Ids stay text, so that none passes through a float. R writes round ones as 1e+05; 1.23E+17 has lost digits.
create macro tidy_id(x) as case
    when is_nothing(x) then null
    when regexp_full_match(x, '\d(\.\d+)?e\+(0\d|1[0-4])') then x::double::bigint::varchar
    when regexp_full_match(x, '-?\d{{1,3}}([,. ]\d{{3}})+') then regexp_replace(x, '[,. ]', '', 'g')
    else regexp_replace(tidy(x), '^(-?\d+)[.,]0+$', '\1') end;
create macro is_rounded(x) as regexp_full_match(x, '-?\d([.,]\d+)?[eE]\+\d+');
create macro text_id(x) as case when not is_nothing(x::varchar) then (hash(x) >> 1)::bigint end;
create macro whole_number(x) as try_cast(regexp_extract(x, '^-?\d+$') as bigint);

-- A time that can't be read becomes the year 1. DuckDB itself reads 12/01/20 as the year 12, and takes PM for a zone.
create macro is_unreadable(t) as t < timestamp '1000-01-01';
create macro clock_of(x) as case when not contains(x, ':') then time '00:00' else try_strptime(
    trim(regexp_extract(x, '{_CLOCK}', 1) || ' ' || regexp_extract(x, '{_CLOCK}', 2)),
    ['%H:%M:%S', '%H:%M', '%H:%M:%S.%f', '%I:%M:%S %p', '%I:%M %p', '%I:%M:%S.%f %p'])::time end;
create macro spelled_time(x, dates) as
    try_strptime(regexp_replace(regexp_replace(x, '{_CLOCK}|Z$', ''), '[/., ]+', '-', 'g'), dates)::date + clock_of(x);
create macro wall_time(x, dates) as case when x is not null then coalesce(
    case when not contains(x, 'M') and not contains(x, 'm') then try_cast(x as timestamp) end,
    case when not is_nothing(x) then coalesce(spelled_time(upper(tidy(x)), dates), timestamp '0001-01-01') end) end;
create macro to_time(x, dates) as wall_time(x, dates);  -- see zones.py

-- The sign of a result that is a limit, such as >6.
create macro operator_of(x) as map {_OPERATORS}[regexp_extract(lower(x), '^({"|".join(_OPERATORS)})', 1)];
create macro finite(number) as case when isfinite(number) then number end;
create macro ungrouped(x) as regexp_replace(
    translate(x, '０１２３４５６７８９．＋－−', '0123456789.+--'),
    '(\d)[ ''’\x{{a0}}\x{{202f}}](\d{{3}})', '\1\2', 'g');
create macro point_number(x) as finite(try_cast(case
    when regexp_full_match(x, '[-+]?[1-9]\d{{0,2}}((,\d{{3}})+\.\d+|(,\d{{3}}){{2,}})') then replace(x, ',', '')
    when not regexp_full_match(x, '[-+]?[1-9]\d{{0,2}},\d{{3}}') then replace(x, ',', '.') end as double));
create macro grouped_number(x) as finite(try_cast(
    case when regexp_matches(x, ',\d{{3}}\b') then replace(x, ',', '') else x end as double));
create macro comma_number(x) as finite(try_cast(replace(replace(x, '.', ''), ',', '.') as double));
"""

# How many cells of a column are certain to have a decimal comma or a decimal point, and how many could have either.
_MARKS = r"""
select count(*) filter (regexp_matches(x, ',\d+$') and not regexp_full_match(x, '[1-9]\d{0,2}(,\d{3})+')),
       count(*) filter (regexp_matches(x, '\.\d+$') and not regexp_full_match(x, '[1-9]\d{0,2}(\.\d{3})+')
                        or regexp_matches(x, ',.*,')),
       count(*) filter (regexp_full_match(x, '[1-9]\d{0,2},\d{3}'))
from (select regexp_extract(ungrouped("{column}"), '^[<>=≤≥ +-]*([\d.,]+) *$', 1) as x from batch)
"""
_POINTED_GROUPS = r"^[<>=≤≥ +-]*[1-9]\d{0,2}(\.\d{3})+ *$"
_DECIMALS = r"^[<>=≤≥ +-]*(0{0}\d+|\d+{0}(\d\d?|\d{{4,}})) *$"  # that can't be thousands
_HAS_COMMA = r"^[<>=≤≥ +-]*[\d. ]*,[\d.,]+ *$"


class Cells:
    """Expressions over one table. A column that it lacks is null, and only the columns asked for are parsed."""

    def __init__(self, database: duckdb.DuckDBPyConnection, table: Table) -> None:
        self.database, self.table = database, table
        self.used: set[str] = set()
        self._dates: list[str] | None = None
        self._usual = usual.Shortcuts()

    def raw(self, column: str) -> str:
        if column not in self.table.columns:
            return "null::varchar"
        self.used.add(column)
        return f'batch."{column}"'

    def text(self, column: str) -> str:
        return f"tidy_text({self.raw(column)}::varchar)" if column in self.table.columns else self.raw(column)

    def id(self, column: str) -> str:
        cell = self.raw(column)
        if column not in self.table.columns:
            return cell
        if pa.types.is_floating(kind := self._type(column)):
            exact = 2 ** (53 if kind == pa.float64() else 24)
            return f"case when abs({cell}) < {exact} then {cell}::bigint::varchar else printf('%e', finite({cell})) end"
        cell += "::varchar"
        if pa.types.is_integer(kind):
            return cell
        untidy = " or ".join(f"contains({cell}, '{mark}')" for mark in ".,+ ")
        tidied = f"case when {cell} <= '-' or {cell} > ':' or {untidy} then tidy_id({cell}) else {cell} end"
        return self._usual.offer(tidied, column, usual.ids)

    def integer(self, column: str) -> str:
        if column not in self.table.columns:
            return "null::bigint"
        return self._usual.offer(f"whole_number({self.id(column)})", column, usual.integers)

    def time(self, column: str) -> str:
        account = self.table.account
        if column not in self.table.columns or pa.types.is_temporal(self._type(column)):
            if any(column in part.in_utc for part in self.table.parts):
                account.offsets.add(0)
            return f"{self.raw(column)}::timestamp"
        for pattern, cause in _INCOMPLETE_DATES.items():
            if self._head_has(column, pattern):
                account.remedies |= dict.fromkeys((ledger.BAD_TIME, ledger.BAD_END), f"The column {column} {cause}")
        # A column of midnights holds dates, which have no zone.
        dates_only = self._head_has(column, ZONED) and self._head_has(column, _MIDNIGHT, pc.all)
        if not dates_only and not self.table.reading.timezone and self._head_has(column, ZONED):
            self.table.zoned.add(column)
        time = f"{'wall_time' if dates_only else 'to_time'}({self.raw(column)}::varchar, {self._date_formats(column)})"
        return self._usual.offer(time, column, usual.times)

    def number(self, column: str, part: str = "{}") -> str:
        """The number in a cell, or in the `part` of it that an expression with `{}` for the cell picks out."""
        if column not in self.table.columns:
            return "null::double"
        cell = part.format(f"{self.raw(column)}::varchar")
        if part == "{}" and pa.types.is_floating(self._type(column)):
            return f"finite({self.raw(column)}::double)"
        style = self._number_style(column)
        slow = f"{style}_number(ungrouped(tidy({cell})))"
        plain = "null" if style == "comma" else f"try_cast({cell} as double)"
        number = f"case when {cell} is not null then coalesce({plain}, {slow}) end"
        return self._usual.offer(number, column, usual.numbers) if part == "{}" and style != "comma" else number

    def plain_number(self, column: str) -> str:
        """Null unless the cell is a number as a program writes it."""
        number = f"try_cast({self.raw(column)} as double)"
        return self._usual.offer(number, column, usual.numbers) if column in self.table.columns else number

    def key(self, cell: str) -> str:
        """A number for an id of any kind. `cell` is an expression."""
        key = f"coalesce(try_cast({cell} as bigint), text_id({cell}))"
        columns = [column for column in self.used if cell == self.raw(column)]
        return self._usual.offer(key, columns[0], usual.integers) if columns else key

    def over(self, batch: pa.Table, query: str) -> duckdb.DuckDBPyRelation:
        """Run SQL made of these expressions on some of the table's rows, which it finds under the name `batch`."""
        batch, query = self._usual.applied(batch, query)
        return self.database.register("batch", batch).sql(query)

    def each(self, query: str, *, again: bool = False) -> Iterator[pa.Table]:
        for batch in self.table.batches(self.used, again=again):
            yield self.over(batch, query).to_arrow_table()

    def collect(self, query: str) -> pa.Table:
        """Those rows of a query that have no `problem`. The ledger gets the others."""
        empty = self.table.head.slice(0, 0).append_column("position", pa.array([], pa.int64()))
        parts = [*self.each(query)] or [self.over(empty, query).to_arrow_table()]
        return self.table.account.sift(pa.concat_tables(parts))

    def is_empty_row(self) -> str:
        return " and ".join(f"{self.text(column)} is null" for column in sorted(self.used))

    def row_digest(self) -> str:
        """A number that two rows share only if all their cells are equal."""
        columns = [column for column in self.table.columns if column and self.table.columns.count(column) == 1]
        return f"(md5_number(row({', '.join(map(self.raw, columns))})::varchar) % {2**63})::bigint"

    def _type(self, column: str) -> pa.DataType:
        return self.table.head[column].type if column in self.table.columns else pa.null()

    def _head_has(self, column: str, pattern: str, how_many: Callable[..., pa.Scalar] = pc.any) -> bool:
        if column not in self.table.columns or pa.types.is_nested(self._type(column)):
            return False
        return bool(how_many(pc.match_substring_regex(self.table.head[column].cast(pa.string()), pattern)).as_py())

    def _survey(self, columns: list[str], query: str) -> list[int]:
        """The counts that a query makes, over the whole table."""
        batches = self.table.batches(columns, again=True)
        counts = [self.over(batch, query).fetchall()[0] for batch in batches]
        return [sum(each) for each in zip(*counts, strict=True)]

    def _date_formats(self, column: str) -> list[str]:
        """Where dates end in the year, the user or the table's own dates must say whether day or month comes first."""
        told = self.table.reading.dates
        if self._dates is None:
            columns = [each for each in self.table.head.column_names if self._head_has(each, _YEAR_LAST)]
            if column not in columns:
                return [*_DATES, _ORDERS[told]] if told else _DATES
            dates = ", ".join(f'upper(tidy("{each}"))' for each in columns)
            day, month = (f"spelled_time(x, ['{order}'])" for order in _ORDERS.values())
            day_first, month_first = self._survey(
                columns,
                f"""select count(*) filter (d is not null and m is null), count(*) filter (m is not null and d is null)
                from (select {day} d, {month} m from (select distinct unnest([{dates}]) x from batch))""",
            )
            order = _date_order(f"{self.table.path}, column {column}", day_first, month_first, told)
            self._dates = [*_DATES, _ORDERS[order]]
        return self._dates

    def _number_style(self, column: str) -> str:
        """`point`, `grouped` (1,234.5) or `comma` (1.234,5), as the column's own numbers show."""
        if not self._head_has(column, _HAS_COMMA):
            unsure = self._head_has(column, _POINTED_GROUPS) and not self._head_has(column, _DECIMALS.format(r"\."))
            if unsure and any(self._head_has(each, _DECIMALS.format(",")) for each in self.table.columns):
                raise AdversoError(
                    f"{self.table.path}, column {column}: other columns have decimal commas, so in numbers like 1.234 "
                    "the point could mark decimals or thousands. Write them with no mark between thousands."
                )
            return "point"
        comma, point, either = map(bool, self._survey([column], _MARKS.replace("{column}", column)))
        if comma != point:
            return "comma" if comma else "grouped"
        if either:
            raise AdversoError(
                f"{self.table.path}, column {column}: in numbers like 1,234 the comma could mark decimals or "
                "thousands. Write them with a decimal point and no comma."
            )
        return "point"


def _date_order(place: str, day_first: int, month_first: int, told: str | None) -> str:
    """`day_first` and `month_first` count the dates that can be read in that order alone."""
    shown = "day-first" if day_first > month_first else "month-first"
    if told and told != shown and day_first != month_first:
        raise AdversoError(f"{place}: its dates are {shown}, and you gave --dates {told}. Check each table's order.")
    if not told and bool(day_first) == bool(month_first):
        mixed = "some dates put the day first and some the month"
        cause = mixed if day_first else "dates like 01/02/2024 could be day or month first"
        raise AdversoError(f"{place}: {cause}. Add --dates day-first or month-first, or write dates like 2024-03-31.")
    return told or shown
