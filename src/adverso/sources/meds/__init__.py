"""A dataset in the Medical Event Data Standard, versions 0.3 and 0.4, as a source."""

from contextlib import suppress
from pathlib import Path

from adverso.errors import AdversoError
from adverso.sources.cells import Cells
from adverso.sources.coded import coded_records
from adverso.sources.events import EventReader
from adverso.sources.files.names import is_hidden, natural_order, table_name
from adverso.sources.job import Job
from adverso.sources.meds.events import IN_PEOPLE, event_table, long_texts
from adverso.sources.meds.kinds import read_kinds
from adverso.sources.meds.metadata import count_splits, read_codes
from adverso.sources.meds.own import OwnStore, is_own
from adverso.sources.meds.survey import LONGEST_RESULT, SUBJECT_COLUMNS, Survey, first_of, survey
from adverso.sources.notes import read_notes
from adverso.sources.tables import Table, open_table
from adverso.store import schema
from adverso.store.writer import Records, StoreWriter

_METADATA = (schema.DATASET_FILE, schema.CODES_FILE, schema.SPLITS_FILE)


def recognises(source: Path) -> bool:
    """By its metadata, or else by the columns of its first shard. Plain tables have `value` for `numeric_value`."""
    root, shards = _locate(source)
    if any((root / file).is_file() for file in _METADATA):
        return True
    with suppress(AdversoError):
        for shard in shards[:1]:
            columns = set(open_table("data", shard, ()).columns)
            named = shard.stem.lower() != "events" and source.is_dir()
            return {"code", "time"} <= columns and ("numeric_value" in columns or (named and "value" not in columns))
    return False


def read(job: Job) -> tuple[StoreWriter, Records]:
    root, shards = _locate(job.source)
    data = _open(job, shards)
    cells, own = Cells(job.database, data), OwnStore(job, root) if is_own(data) else None
    subject = own.subject(cells) if own else cells.id(first_of(cells, SUBJECT_COLUMNS))
    code = f"{cells.raw('code')}::varchar"
    interpreted = f"if({cells.raw('domain')} = '{schema.PERSON_DOMAIN}', {code}, null)" if own else code
    described = read_codes(job, root)
    found = survey(cells, subject, interpreted)
    if not len(found.people):
        raise AdversoError(f"{job.source}: the dataset has no row with a subject_id. Export it again.")
    writer = StoreWriter(job.database, job.draft, own.people(found.people) if own else found.people, data.rows)
    reader = EventReader(writer, data.rows)
    reader.read(event_table(cells, subject, interpreted, own=bool(own)))
    if not data.account.stored:
        raise AdversoError(f"{job.source}: the dataset has no timed events beside births and deaths. Export it again.")
    data.account.stored += data.account.set_aside.pop(IN_PEOPLE, 0)
    splits = count_splits(job, root)
    if own:
        own.read_notes(writer)
        (kinds, parents), notes = own.kinds(reader.labels()), []
    else:
        kinds, parents = read_kinds(job.database, reader.labels(), found.has_visits)
        notes = _notes(found, data, bool(described), bool(splits) or len({shard.parent for shard in shards}) > 1)
        if found.has_notes:  # opened again, so that the ledger counts each row once
            notes += read_notes(writer, long_texts(Cells(job.database, _open(job, shards))))
    accounts = [table.account for table in (data, *described, *splits, *(own.tables if own else ()))]
    records = coded_records(job, "meds", kinds, accounts, notes=notes, parents=parents)
    return writer, own.restored(records) if own else records


def _locate(source: Path) -> tuple[Path, list[Path]]:
    """The dataset's root and its shards, given the root, its data folder, a folder of shards or one shard."""
    if source.is_file():
        return source, [source] if source.suffix.lower() == ".parquet" else []
    folder = source / "data" if (source / "data").is_dir() else source
    root = source.resolve().parent if folder == source and source.resolve().name == "data" else source
    beside = (path for path in source.iterdir() if table_name(path) and path.suffix.lower() != ".parquet")
    if folder == source and root == source and any(beside):
        return root, []
    shards = (path for path in folder.rglob("*.parquet") if not is_hidden(path.relative_to(folder)))
    return root, sorted(
        (path for path in shards if path.is_file() and path.parent.name != "metadata"), key=natural_order
    )


def _open(job: Job, shards: list[Path]) -> Table:
    if not shards:
        raise AdversoError(f"{job.source}: there is no Parquet file in its data folder. Copy the whole dataset.")
    data = open_table("data", shards, (), reading=job.reading)
    if {"events", "measurements"} & set(data.columns) and "code" not in data.columns:
        raise AdversoError(f"{data.path}: this is the nested layout of MEDS 0.1 or 0.2. Convert it to MEDS 0.4.")
    for choices in (SUBJECT_COLUMNS, ("time",), ("code",)):
        data.require(*choices)
    return data


def _notes(found: Survey, data: Table, has_codes: bool, has_splits: bool) -> list[str]:
    """What was absent or assumed, and what that costs."""
    ageless = found.people["birth"].null_count
    said = {
        "The dataset's own subject_splits are not used: a patient's part comes from the hash of their id. To keep "
        "them, give a study's labels a split column.": has_splits,
        "There is no metadata/codes.parquet, so codes have no names or parents from the dataset.": not has_codes,
        "There is no column known_at, so an event that is no billing code counts as known at its time. That is too "
        "early for a lab result stamped with the time of its specimen.": "known_at" not in data.columns,
        f"{ageless:,} of {len(found.people):,} subjects have no MEDS_BIRTH, so their age is unknown.": ageless,
        f"{found.dated_statics:,} static rows are dated at their subject's first event, so models see them from then "
        "on. Remove any that were not known at that time.": found.dated_statics,
        "No code was recognised as an admission or a visit, so there are no stays.": not found.has_visits,
        f"{found.open_stays:,} admissions have no discharge, so the codes billed to them are never known.": (
            found.open_stays and not {"end", "end_time"} & set(data.columns)
        ),
        f"Texts of over {LONGEST_RESULT} characters became notes, and left their events.": found.has_notes,
    }
    return [note for note, applies in said.items() if applies]
