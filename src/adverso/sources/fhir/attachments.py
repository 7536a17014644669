"""The text of notes, from the attachments that a resource holds. An address is never followed."""

import html
import re
from email.message import Message

import duckdb
import pyarrow as pa

from adverso.sources.fhir import reasons
from adverso.sources.fhir.layouts import NOTES

_PLAIN = r"(?i)^\s*text/(plain|markdown)\s*(;|$)"
_HTML = r"(?i)^\s*(text/html|application/xhtml\+xml)\s*(;|$)"
_UTF8 = r"""(?i)charset\s*=\s*"?(utf-?8|us-ascii)"""

# One attachment gives the note: FHIR lists several when one document comes in several formats.
_ATTACHED = rf"""
create or replace temp table attached as
with chosen as (
    select position, given(conclusion) as conclusion, list_filter(attachments, lambda a: a.data <> '') as inline,
           len(list_filter(attachments, lambda a: a.url is not null)) > 0 as linked,
           coalesce(list_filter(inline, lambda a: regexp_matches(coalesce(a.contentType, 'text/plain'), '{_PLAIN}'))[1],
                    list_filter(inline, lambda a: regexp_matches(a.contentType, '{_HTML}'))[1]) as best
    from flat where type in {NOTES}
)
select position, conclusion, coalesce(best.contentType, 'text/plain') as content_type,
       coalesce(try(from_base64(best.data)), try(from_base64(regexp_replace(best.data, '\s', '', 'g')))) as data,
       regexp_matches(content_type, '{_PLAIN}')
           and (not contains(lower(content_type), 'charset') or regexp_matches(content_type, '{_UTF8}')) as usual,
       case when best is not null then '{reasons.BAD_TEXT}' when len(inline) > 0 then '{reasons.NOT_TEXT}'
            when linked then '{reasons.LINKED_TEXT}' else '{reasons.NO_TEXT}' end as lack
from chosen
"""

_TEXTS = rf"""
insert into texts
select position, hash(text), text,
       case when text is null then lack when regexp_full_match(text, '\s*') then '{reasons.NO_TEXT}' end
from (select position, lack, coalesce(ltrim(if(usual, try(decode(data)), converted), chr(65279)),
                                      case when lack <> '{reasons.BAD_TEXT}' then conclusion end) as text
      from attached left join batch using (position))
"""

_HIDDEN = re.compile(r"(?is)<(head|script|style)\b.*?(</\1\s*>|$)|<!--.*?(-->|$)")
_BREAKS = re.compile(r"(?i)<(br|/p|/div|/tr|/li|/h\d)\b[^<>]*>")
_CELLS = re.compile(r"(?i)</t[dh]\s*>")
_TAGS = re.compile(r"</?[A-Za-z!?][^<>]*>")


def add_texts(database: duckdb.DuckDBPyConnection) -> None:
    """Fill `texts` from the notes in `flat`. Only HTML and text in other charsets pass through Python."""
    database.execute(_ATTACHED)
    rare = database.sql("select position, content_type, data from attached where not usual and data is not null")
    rows = [{"position": position, "converted": _text(type, data)} for position, type, data in rare.fetchall()]
    converted = pa.Table.from_pylist(rows, pa.schema([("position", pa.int64()), ("converted", pa.string())]))
    database.register("batch", converted).execute(_TEXTS)


def _text(content_type: str, data: bytes) -> str | None:
    header = Message()
    header["Content-Type"] = content_type
    try:
        text = data.decode(header.get_content_charset("utf-8"))
    except (LookupError, ValueError):
        return None
    if re.match(_HTML, content_type):
        text = html.unescape(_TAGS.sub("", _CELLS.sub(" ", _BREAKS.sub("\n", _HIDDEN.sub("", text))))).strip()
    return text
