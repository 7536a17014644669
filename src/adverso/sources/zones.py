"""One rule on time zones for every source: the wall clock as written, or in the zone that the user names."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# The end of a time of day that says its offset from UTC.
ZONED = r":\d\d(?:[.,]\d+)? *(?:[AP]M)? *(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?) *$"

_OFFSET = r"(?:Z|UTC|GMT|([+-])(\d\d?):?(\d\d)?) *$"
_SUMMER_TIME = 60


def conversion(zone: str) -> str:
    """SQL that makes the macro `to_time` convert a time with an offset. `zone` has passed `Reading`'s check."""
    part = [f"regexp_extract(x, '{_OFFSET}', {group})" for group in (1, 2, 3)]
    return f"""
    create macro utc_offset(x) as case when regexp_matches(x, '{ZONED}') then to_minutes(
        if({part[0]} = '-', -1, 1) * (60 * ('0' || {part[1]})::int + ('0' || {part[2]})::int)) end;
    create or replace macro to_time(x, dates) as list_transform([wall_time(x, dates)], lambda t: coalesce(
        case when not is_unreadable(t) then timezone('{zone}', timezone('UTC', t - utc_offset(upper(x)))) end, t))[1];
    """


def offsets_in(times: pa.Array | pa.ChunkedArray) -> set[int]:
    """The offsets from UTC, in minutes, that a column of written times holds."""
    zoned = times.filter(pc.match_substring(times, ":"))
    endings = pc.unique(pc.utf8_slice_codeunits(zoned, -len("+05:30"))).to_pylist()
    found = [match.groups("") for ending in endings if (match := re.search(_OFFSET, ending))]
    return {int(f"{sign}1") * (60 * int(hours or 0) + int(minutes or 0)) for sign, hours, minutes in found}


def zone_notes(ledger: Iterable[Mapping[str, Any]]) -> list[str]:
    """A warning where the times as written are unlikely to be one hospital's clock."""
    offsets = sorted({offset for entry in ledger for offset in entry.get("utc_offsets", ())})
    if not offsets or (0 not in offsets and offsets[-1] - offsets[0] <= _SUMMER_TIME):
        return []
    spelled = ", ".join(f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in offsets)
    return [
        f"Times with the UTC offsets {spelled} were kept as written. Where the hospital's clocks showed another time, "
        "events can be out of order or on the wrong day: import again with --timezone and the hospital's zone."
    ]
