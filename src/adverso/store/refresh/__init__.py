"""Add a new export to a store. The export is imported apart, and the two stores are written anew as one."""

import shutil
from contextlib import closing
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.outputs import Draft
from adverso.store import schema, times
from adverso.store.codes import concept_id_in
from adverso.store.database import MEMORY_LIMIT, connect, read_parquet
from adverso.store.earlier_people import people_of
from adverso.store.refresh.rows import MergedRows, renumbered
from adverso.store.store import Store
from adverso.store.writer import Records, StoreWriter

_FATES = ("added", "updated", "known")
_FEWEST_TO_JUDGE = 5
_USUAL_LATE_SHARE = 0.05

_STRANGERS = """
select count(*), count(*) filter (abs(year(o.birth) - year(n.birth)) > 1 or o.sex <> n.sex)
from old o join new n using (source_id) where n.last_contact is not null and coalesce(o.birth::text, o.sex) is not null
"""

_VOCABULARY = """
create view concepts as
from new_concepts
union all (from old_concepts anti join new_concepts using (concept_id) where concept_id is not null)
union all (from old_concepts anti join (from new_concepts where name > '') using (code) where concept_id is null);

create table ancestors as
with lines as (from new_codes union all (from old_codes anti join (from new_codes where ancestors <> []) using (code)))
select code, ancestor, list_contains(parent_codes, ancestor) as parent
from (select code, parent_codes, unnest(ancestors) as ancestor from lines)
"""
_MAPPINGS = "from new_mappings union all (from old_mappings anti join new_mappings using (code))"
_COHORTS = (
    "from new_cohorts union all (from old_cohorts anti join new_cohorts using (cohort_id, subject_id, start_date))"
)

# Of two periods with one start, the later export's counts. One that was open ends where the later export's periods do.
_PERIODS = """
with latest as (
    select subject_id, max(end_date) as last_end, bool_or(end_date is null) as open from {later} group by subject_id
)
from {later}
union all
select subject_id, start_date,
       if((end_date is null or is_placeholder(end_date)) and not open and last_end >= start_date, last_end, end_date)
from {earlier} anti join {later} using (subject_id, start_date) left join latest using (subject_id)
"""


def draft_apart(draft: Draft) -> Draft:
    """Where to import the new export."""
    apart = Draft(draft.work / "export")
    shutil.rmtree(apart.result.parent, ignore_errors=True)
    for folder in (apart.result, apart.work):
        folder.mkdir(parents=True)
    return apart


def merge(old: Store, new: Store, draft: Draft) -> dict[str, Any]:
    """Write both as one store. `new` was imported with the people of `old`. Returns what the export changed."""
    with closing(connect(draft.work / "spill")) as database:
        database.execute(f"set memory_limit = '{MEMORY_LIMIT}'; {times.MACROS}")
        _refuse_other_patients(database, old, new)
        _refuse_a_lost_vocabulary(old, new)
        old, new = _respelled(old, new), _respelled(new, old)
        rows = MergedRows(database, old, new, draft.work)
        changes = {
            "patients": {"added": new.subjects.num_rows - old.subjects.num_rows},
            "events": {fate: rows.event_fates[fate] for fate in _FATES},
            "clinical_notes": {fate: rows.note_fates[fate] for fate in _FATES},
        }
        writer = StoreWriter(database, draft, people_of(new), rows.size)
        notes = [*new.manifest["notes"], *_doubts(rows)]
        changed = any(counts.get(fate) for counts in changes.values() for fate in ("added", "updated"))
        records = Records(
            format=old.manifest["format"],
            kinds=rows.write(writer),
            synthetic=old.manifest["synthetic"] or new.manifest["synthetic"],
            **_accounts(old, new, notes, changed),
            **_metadata(database, old, new),
        )
        facts = writer.finish(records, old.manifest["source"])
    return {"patients": facts["patients"], "events": facts["events"], "notes": notes, "refresh": changes}


def replace_note_events(old: Store, new: Store, draft: Draft) -> None:
    """Write `old` with the events of `new` in place of those that it had from notes."""
    with closing(connect(draft.work / "spill")) as database:
        database.execute(f"set memory_limit = '{MEMORY_LIMIT}'; {times.MACROS}")
        rows = MergedRows(database, old, new, draft.work, old_events="origin <> 'note'")
        writer = StoreWriter(database, draft, people_of(new), rows.size)
        kept = {key: old.manifest[key] for key in ("format", "synthetic", "notes")}
        records = Records(kinds=rows.write(writer), ledger=old.ledger, **kept, **_metadata(database, old, new))
        writer.finish(records, old.manifest["source"])


def _refuse_other_patients(database: duckdb.DuckDBPyConnection, old: Store, new: Store) -> None:
    [(shared, unlike)] = database.register("old", old.subjects).register("new", new.subjects).sql(_STRANGERS).fetchall()
    if shared >= _FEWEST_TO_JUDGE and unlike > shared / 2:
        raise AdversoError(
            f"{new.manifest['source']}: of the {shared:,} ids that it shares with {old.path}, most have another sex "
            "or year of birth, so they are other patients. Export with lasting ids, or import into a new store."
        )


def _refuse_a_lost_vocabulary(old: Store, new: Store) -> None:
    """The export's records would get other codes than the same records have in the store, and no ancestors."""
    for table in ("concept", "concept_ancestor"):
        had, has = (any(line["table"] == table and line["read"] for line in store.ledger) for store in (old, new))
        if had and not has:
            raise AdversoError(
                f"{new.manifest['source']}: {old.path} was imported with a {table} table, and this export has none. "
                "Give --vocabulary the same vocabulary, or a newer one."
            )


def _respelled(store: Store, other: Store) -> Store:
    """The store with each concept that it knows only by id under the code that the other's vocabulary gives."""
    codes = {*store.names, *pc.list_flatten(store.codes["ancestors"]).unique().to_pylist()}
    ids = pa.array(filter(None, map(concept_id_in, codes)), pa.int64())
    known = other.read(schema.CONCEPTS_FILE, pc.field("concept_id").isin(ids)).to_pylist()
    return Store(store.path, {f"OMOP/{concept['concept_id']}": concept["code"] for concept in known})


def _metadata(database: duckdb.DuckDBPyConnection, old: Store, new: Store) -> dict[str, Any]:
    """The periods, mappings and cohorts of both. Also makes `concepts` and `ancestors`."""
    for side, store in (("old", old), ("new", new)):
        read_parquet(database, store.path / schema.CONCEPTS_FILE).create_view(f"{side}_concepts")
        database.register(f"{side}_codes", store.codes).register(f"{side}_mappings", store.mappings)
        for name, table in (("periods", store.read(schema.GIVEN_PERIODS_FILE)), ("cohorts", store.cohorts)):
            place, subject_ids = table.schema.get_field_index("subject_id"), renumbered(table["subject_id"], store, new)
            database.register(f"{side}_{name}", table.set_column(place, "subject_id", subject_ids))
    database.execute(_VOCABULARY)
    earlier, later = ("new", "old") if new.extract_date < old.extract_date else ("old", "new")
    periods = _PERIODS.format(earlier=f"{earlier}_periods", later=f"{later}_periods")
    queries = {"periods": periods, "mappings": _MAPPINGS, "cohorts": _COHORTS}
    return {name: database.sql(query).to_arrow_table() for name, query in queries.items()}


def _accounts(old: Store, new: Store, notes: list[str], changed: bool) -> dict[str, Any]:
    """The ledger and notes of every export so far. Each line of the ledger still adds up to its own file."""
    lines = [line | {"export": new.manifest["source"]} for line in new.ledger]
    earlier = [{"export": old.manifest["source"]} | line for line in old.ledger]
    if not changed and all(_counts(line) in map(_counts, earlier) for line in lines):
        return {"ledger": old.ledger, "notes": old.manifest["notes"]}
    own = [f"In {new.manifest['source']}: {note}" for note in notes if note not in old.manifest["notes"]]
    return {"ledger": earlier + lines, "notes": list(dict.fromkeys([*old.manifest["notes"], *own]))}


def _counts(line: dict[str, Any]) -> tuple[str, str, int]:
    return line["export"], line["table"], line["read"]


def _doubts(rows: MergedRows) -> list[str]:
    late, matched = rows.added_to_the_past, rows.event_fates["known"] + rows.event_fates["updated"]
    if late < _FEWEST_TO_JUDGE or late <= _USUAL_LATE_SHARE * (matched + rows.event_fates["added"]):
        return []
    return [
        f"{late:,} added events are older than their patient's last record in the store. If the store had them under "
        "other codes or in another time zone, they now count twice: then import the whole export into a new store."
    ]
