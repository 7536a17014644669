"""Notes from a table, a folder of text files, a store or any other source, a few at a time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.outputs import PathLike, has_manifest
from adverso.sources import cells, ledger
from adverso.sources.cells import Cells
from adverso.sources.files.names import JSON_LINES, kind
from adverso.sources.files.part import explained
from adverso.sources.files.streams import open_text
from adverso.sources.notes import Repeats, cut_by_excel, cut_by_excel_warning
from adverso.sources.tables import Reading, Table, find_tables, open_table
from adverso.sources.texts import read_text_file, text_files, unread_files
from adverso.store import times
from adverso.store.database import connect
from adverso.store.store import Store
from adverso.text.facts import Note

_BATCH_BYTES = 1 << 22

# Our name for each column, then those of OMOP, MIMIC and common usage.
_COLUMNS = {
    "note_id": ("note_id", "id"),
    "text": ("text", "note_text"),
    "subject_id": ("subject_id", "person_id", "patient_id"),
    "visit_id": ("visit_id", "visit_occurrence_id", "hadm_id"),
    "moment": ("time", "note_datetime", "charttime"),
    "day": ("note_date", "chartdate", "date"),
    "stored": ("storetime",),
}
_ALL_COLUMNS = [name for names in _COLUMNS.values() for name in names]
_NO_ID = "no note id"
_HEADINGS = (
    "In the first row, head the notes' words `text` and a number for each note `note_id`; the patient, if given, is "
    "`subject_id` and the date `time`. Or keep your headings and give `adverso screen` or `adverso ingest` a --mapping "
    "file such as `tables: {notes: {text: Progress note, subject_id: MRN}}`, which numbers the notes for you."
)
_ROWS = f"""
with cells as (select position, {{cells}} from batch)
select position, note_id, coalesce(text, '') as text, subject_id, visit_id, agreed_time(day, moment) as time,
       greatest(known_from(agreed_time(day, moment)), known_from(moment), known_from(stored)) as known_at,
       hash(note_id, subject_id, visit_id, day, moment, text) as digest, hash(note_id) as id_digest,
       case when note_id is null then if(tidy(text) is null, '{ledger.EMPTY}', '{_NO_ID}')
            when is_rounded(note_id) or is_rounded(subject_id) then '{ledger.ROUNDED_ID}'
            when is_unreadable(day) or is_unreadable(moment) or is_unreadable(stored) then '{ledger.BAD_TIME}'
       end as problem
from cells order by position
"""


@dataclass
class Notes:
    """To be read once. `ledger` and `remarks` are complete after that, and `expected` is an estimate."""

    expected: int
    store: Store | None = None
    ledger: list[dict[str, Any]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    stream: Iterator[Note] = field(default_factory=lambda: iter(()))

    def __iter__(self) -> Iterator[Note]:
        return self.stream


@contextmanager
def open_notes(
    source: PathLike, reading: Reading | None = None, *, mapping: PathLike | None = None, may_be_empty: bool = False
) -> Iterator[Notes]:
    """A source with more than notes is imported into a temporary store, which lasts as long as the block."""
    path, reading = Path(source), reading or Reading()
    if "://" not in str(source) and not path.exists():
        raise AdversoError(f"{source}: there is no such file or folder. Check the path.")
    if has_manifest(path):
        if mapping:
            raise AdversoError(f"{source}: this is a store, which needs no mapping. Leave out --mapping.")
        yield _of_store(Store(path), may_be_empty)
    elif not mapping and (texts := text_files(path, reading)):
        yield _of_files(path, texts, reading)
    elif not mapping and (table := _lone_table(path, reading)):
        notes = Notes(table.rows)
        with closing(_rows(table, notes)) as notes.stream:  # type: ignore[type-var]
            yield notes
    else:
        from adverso.sources.ingest import open_data  # loads every format

        with open_data(source, mapping=mapping, **reading.model_dump(exclude={"missing"})) as store:
            notes = _of_store(store, may_be_empty)
            notes.ledger = store.ledger
            yield notes


def _of_store(store: Store, may_be_empty: bool) -> Notes:
    if not (store.manifest["clinical_notes"] or may_be_empty):
        raise AdversoError(f"{store.manifest['source']}: it has no notes. Add a table of note_id and text.")

    def stream() -> Iterator[Note]:
        for shard in store.shards():
            for rows in shard.note_batches():
                place = rows.schema.get_field_index("subject_id")
                own_ids = shard.subjects["source_id"].take(pc.index_in(rows[place], shard.subjects["subject_id"]))
                yield from _as_notes(rows.set_column(place, "subject_id", own_ids))

    return Notes(store.manifest["clinical_notes"], store, stream=stream())


def _as_notes(rows: pa.Table) -> Iterator[Note]:
    return map(Note, *(rows[name].to_pylist() for name in Note._fields))


def _of_files(source: Path, texts: list[Path], reading: Reading) -> Notes:
    stream = (Note(*read_text_file(source, path, reading)) for path in texts)
    return Notes(len(texts), remarks=unread_files(source, texts), stream=stream)


def _lone_table(source: Path, reading: Reading) -> Table | None:
    """The source as a table of notes, unless it has other tables or is FHIR."""
    tables = find_tables(source, ["notes"]) if source.exists() else {}
    if len(tables) != 1 or (source.is_dir() and "notes" not in tables):
        return None
    [paths] = tables.values()
    if kind(source) in JSON_LINES:
        with suppress(AdversoError), explained(source, reading), open_text(source, reading.encoding) as stream:
            if b'"resourceType"' in stream.read(1000):
                return None
    table = open_table("notes", paths, _ALL_COLUMNS, reading=reading)
    if "code" in table.columns and set(_COLUMNS["text"]).isdisjoint(table.columns):
        return None  # a table of events
    for needed in ("text", "note_id"):
        if table.columns and set(_COLUMNS[needed]).isdisjoint(table.columns):
            raise AdversoError(f"{table.path}: there is no column {needed}. {_HEADINGS}")
        table.require(*_COLUMNS[needed])
    return table


def _rows(table: Table, notes: Notes) -> Iterator[Note]:
    account, repeats, same_ids, cut, clashes, blank = table.account, Repeats(), Repeats(), 0, 0, 0
    account.remedies[_NO_ID] = "Give every note an id."
    table.batch_bytes = _BATCH_BYTES
    with closing(connect()) as database:
        database.execute(f"{times.MACROS} {cells.MACROS}")
        own = Cells(database, table)
        readers = {
            "text": lambda name: f"{own.raw(name)}::varchar",
            **dict.fromkeys(("moment", "day", "stored"), own.time),
        }
        named = {
            ours: next((each for each in names if each in table.columns), names[0]) for ours, names in _COLUMNS.items()
        }
        expressions = ", ".join(f"{readers.get(ours, own.id)(name)} as {ours}" for ours, name in named.items())
        for batch in own.each(_ROWS.format(cells=expressions)):
            rows = repeats.without(account.sift(batch), account)
            clashes += len(rows) - len(same_ids.firsts(rows["id_digest"]))
            cut += cut_by_excel(rows["text"])
            blank += pc.sum(pc.equal(rows["text"], ""), min_count=0).as_py()
            yield from _as_notes(rows)
    account.require_readable()
    if not account.stored:
        raise AdversoError(f"{table.path}: the table has no notes. Export it again.")
    notes.ledger.append(account.entry())
    notes.remarks += cut_by_excel_warning(cut, account.table)
    unread = [name for name in table.columns if name not in _ALL_COLUMNS]
    if unread and (
        named["subject_id"] not in table.columns or {named["moment"], named["day"]}.isdisjoint(table.columns)
    ):
        notes.remarks.append(
            f"These columns were not read: {', '.join(unread[:10])}{', …' * (len(unread) > 10)}. "
            "If one is the patient, the stay or the date, head it subject_id, visit_id or time."
        )
    if blank:
        notes.remarks.append(f"{blank:,} of the {account.stored:,} notes have no text.")
    if clashes:
        notes.remarks.append(f"{clashes:,} notes have the id of an earlier, different note. Give each its own id.")
