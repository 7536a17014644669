"""A folder of OMOP files as a source."""

import re
from pathlib import Path

import duckdb

from adverso.errors import AdversoError
from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.events import EventReader
from adverso.sources.job import Job
from adverso.sources.omop.people import read_people, read_periods
from adverso.sources.omop.tables import EVENT_TABLES, VOCABULARY_TABLES, event_table, find_tables
from adverso.sources.omop.vocabulary import describe_kinds, read_concepts
from adverso.sources.tables import Table
from adverso.store.writer import Records, StoreWriter

_COST_OF_ABSENCE = {
    "observation_period": "each patient is observed from their first record to their last",
    "visit_occurrence": "stays are unknown, and a billing code counts as known on its own end date or day",
    "condition_occurrence": "there are no diagnoses",
    "drug_exposure": "there are no drugs",
    "measurement": "there are no lab values",
    "procedure_occurrence": "there are no procedures",
    "death": "a death looks like a loss to follow-up",
    "concept": "codes are written OMOP/id and have no names. Add a vocabulary with --vocabulary",
    "concept_ancestor": "a concept matches only itself, without descendants. Add a vocabulary with --vocabulary",
}
_SYNTHETIC = re.compile(r"(?<!not )(?<!non-)\b(synthetic|simulated|synthea)", re.IGNORECASE)


def recognises(source: Path) -> bool:
    own = "|".join(("person", "observation_period", *(name for name in EVENT_TABLES if "_" in name), "measurement"))
    return source.is_dir() and any(re.search(rf"(^|[_. -])({own})\b", path.name.lower()) for path in source.iterdir())


def read(job: Job) -> tuple[StoreWriter, Records]:
    database, draft, folder, vocabulary = job.database, job.draft, job.source, job.vocabulary
    tables, unread = find_tables(folder)
    event_tables = {name: tables[name] for name in EVENT_TABLES if name in tables}
    for missing, what in (("person" not in tables, "person table"), (not event_tables, "table of events")):
        if missing:
            raise AdversoError(
                f"{folder}: there is no {what}. Give the folder that holds person.csv and tables such as "
                "drug_exposure.csv, as CSV, TSV, gzip or Parquet."
            )
    everything = [*(_vocabulary_tables(vocabulary) if vocabulary else ()), *tables.values()]
    concepts, hierarchies = ([each for each in everything if each.account.table == name] for name in VOCABULARY_TABLES)
    read_concepts(database, concepts)
    expected_rows = sum(table.rows for table in event_tables.values())
    writer = StoreWriter(database, draft, read_people(database, tables["person"], tables.get("death")), expected_rows)
    periods = read_periods(database, tables.get("observation_period"))
    reader = EventReader(writer, expected_rows)
    for name, table in event_tables.items():
        reader.read(event_table(name, Cells(database, table)))
    _require_events(folder, list(event_tables.values()))
    kinds = describe_kinds(database, reader.labels(), hierarchies)
    synthetic = "cdm_source" in tables and _says_synthetic(tables["cdm_source"])
    entries = [table.account.entry() for table in everything if table.account.table != "cdm_source"]
    return writer, Records("omop", kinds, periods, synthetic, entries, _notes(database, everything, unread))


def _vocabulary_tables(folder: Path) -> list[Table]:
    tables, _ = find_tables(folder, VOCABULARY_TABLES)
    if "concept" not in tables:
        raise AdversoError(f"{folder}: there is no concept table. Give --vocabulary the folder that has CONCEPT.csv.")
    return list(tables.values())


def _require_events(folder: Path, tables: list[Table]) -> None:
    if not any(table.account.stored for table in tables):
        if any(table.account.set_aside[ledger.UNKNOWN_PERSON] for table in tables):
            raise AdversoError(f"{folder}: no event's person_id is in the person table. Export all tables together.")
        raise AdversoError(f"{folder}: its tables of events have no rows. Export them again.")


def _says_synthetic(table: Table) -> bool:
    columns = [name for name in ("cdm_source_name", "source_description") if name in table.columns]
    return any(_SYNTHETIC.search(str(cell)) for name in columns for cell in table.head[name].to_pylist())


def _notes(database: duckdb.DuckDBPyConnection, tables: list[Table], unread: list[str]) -> list[str]:
    """What was absent or not read, and what that costs."""
    accounts = [table.account for table in tables]
    filled = {account.table for account in accounts if account.read}
    notes = [
        f"The {name} table is absent or empty, so {cost}."
        for name, cost in _COST_OF_ABSENCE.items()
        if name not in filled
    ]
    [(unnamed, used)] = database.sql(
        """select count(distinct concept_id) filter (concept_code like 'OMOP/%'), count(distinct concept_id)
        from coded where domain <> 'visit'"""
    ).fetchall()
    if unnamed and "concept" in filled:
        notes.append(
            f"{unnamed:,} of the {used:,} concepts in use are not in the vocabulary, so {_COST_OF_ABSENCE['concept']}."
        )
    notes += filter(None, (account.losses() for account in accounts))
    if unread:
        notes.append(f"These files were not read, so nothing in them reaches a study: {', '.join(unread)}.")
    return notes
