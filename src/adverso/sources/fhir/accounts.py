"""The ledger of a FHIR import, with a line for each type of resource, and what the user should be told."""

from pathlib import Path

import duckdb
import pyarrow as pa

from adverso.errors import AdversoError
from adverso.sources import ledger, zones
from adverso.sources.fhir import reasons
from adverso.sources.fhir.files import Export
from adverso.sources.fhir.unpack import DOCUMENT_SHIFT
from adverso.sources.job import Job
from adverso.sources.ledger import Account

OTHER = "Other"  # lines and entries whose type can't be told

_MOST_NAMED_FILES = 10
_COST_OF_ABSENCE = {
    ("Encounter",): "stays are unknown, and a discharge diagnosis counts as known on its own date",
    ("Condition", "Claim", "ExplanationOfBenefit"): "there are no diagnoses",
    (
        "MedicationRequest",
        "MedicationAdministration",
        "MedicationStatement",
        "MedicationDispense",
    ): "there are no drugs",
    ("Observation", "Observation (contained)"): "there are no lab values",
    ("Procedure",): "there are no procedures",
}

# A line that can't be read counts against the type of its file's other lines, if they have only one.
_UNREAD = f"""
with types as (
    select file, min(type) as type
    from (select position, type from resources where not contained
          union all select position, type from unread where problem is null)
    asof join files on position >= start group by file having min(type) = max(type)
)
select coalesce(unread.type, types.type, '{OTHER}'), coalesce(problem, '{reasons.UNREAD_TYPE}'), sum(count)::bigint,
       min(position, {ledger.EXAMPLES})
from unread asof join files on position >= start left join types using (file) group by all
"""


def accounts_of(database: duckdb.DuckDBPyConnection, export: Export, job: Job) -> list[Account]:
    """Stops if too much could not be read."""
    starts = pa.array([start << DOCUMENT_SHIFT for start in export.starts[:-1]], pa.int64())
    database.register("files", pa.table({"file": pa.array(range(len(starts)), pa.int64()), "start": starts}))
    rows = database.sql(f"from (from fates union all ({_UNREAD})) order by positions[1]").fetchall()
    accounts: dict[str, Account] = {}
    for name, fate, count, positions in rows:
        if name not in accounts:
            accounts[name] = Account(name, job.source, keep_going=job.reading.keep_going, remedies=reasons.REMEDIES)
        if fate is None:
            accounts[name].stored += count
            continue
        for index, position in enumerate(positions):
            file, row = export.locate(position)
            accounts[name].put_aside(fate, 0 if index else count, row, file)
    if not job.reading.timezone:
        for name, endings in database.sql(
            "select type, list(distinct ending) from time_endings group by type"
        ).fetchall():
            if name in accounts:
                accounts[name].offsets |= zones.offsets_in(pa.array(endings, pa.string()))
    _require_readable(database, accounts, export, job)
    return sorted(accounts.values(), key=lambda account: (account.table != "Patient", account.table))


def _require_readable(
    database: duckdb.DuckDBPyConnection, accounts: dict[str, Account], export: Export, job: Job
) -> None:
    for name, account in accounts.items():
        if name != OTHER:
            account.require_readable()
    # A Bundle that can't be read is one document, but may have held a whole patient.
    [(documents, entries)] = database.sql(
        f"""select count(*) filter (position % {1 << DOCUMENT_SHIFT} = 0),
            count(*) filter (position % {1 << DOCUMENT_SHIFT} > 0)
        from unread where problem in {list(reasons.REMEDIES)}"""
    ).fetchall()
    resources = sum(account.read for account in accounts.values())
    for bad, total, what in ((documents, export.starts[-1], "Bundles and lines"), (entries, resources, "resources")):
        if bad > ledger.MOST_UNREADABLE * total and not job.reading.keep_going:
            query = (
                f"select problem, min(position) from unread where problem in {list(reasons.REMEDIES)} group by problem"
            )
            [(reason, position)] = database.sql(f"{query} order by count(*) desc, problem limit 1").fetchall()
            raise AdversoError(
                f"{_place(export, position)}: {reason}. In all, {bad:,} of {total:,} {what} can't be read, which "
                f"is over {ledger.MOST_UNREADABLE:.0%}. {reasons.REMEDIES[reason]} To go on, add --keep-going."
            )


def require_patients(database: duckdb.DuckDBPyConnection, export: Export, job: Job) -> None:
    clashes = (
        "select min(position), max(position) from people group by source_id having count(*) > 1 order by 1 limit 1"
    )
    for first, second in database.sql(clashes).fetchall():
        raise AdversoError(
            f"{_place(export, first)} and {_place(export, second)}: two Patients have the same id and differ in birth, "
            "death, sex, race or ethnicity. Give each patient an id of their own, or keep the latest version only."
        )
    if not database.sql("from people limit 1").fetchall():
        accounts_of(database, export, job)
        raise AdversoError(
            f"{job.source}: there is no Patient resource with an id. Export the Patients too, and give the folder that "
            "holds all the files."
        )


def require_records(accounts: list[Account], source: Path, stored: int) -> None:
    if not stored and not any(account.set_aside[reasons.UNDATED] for account in accounts):
        if any(account.set_aside[ledger.UNKNOWN_PERSON] for account in accounts):
            raise AdversoError(f"{source}: no resource refers to one of its Patients. Export all types together.")
        raise AdversoError(f"{source}: it has Patients but no usable record of them. Export their other resources too.")


def remarks(database: duckdb.DuckDBPyConnection, accounts: list[Account], export: Export) -> list[str]:
    """What was absent or not read, and what that costs."""
    present = {account.table for account in accounts if account.stored}
    notes = [
        f"No {types[0]} resource was stored, so {cost}."
        for types, cost in _COST_OF_ABSENCE.items()
        if present.isdisjoint(types)
    ]
    for account in accounts:
        if lost := [f"{account.set_aside[each]:,} ({each})" for each in reasons.LOSSES if account.set_aside[each]]:
            notes.append(f"These {account.table} resources gave no record: {', '.join(lost)}.")
    [(visitless,)] = database.sql("select sum(count) from visitless").fetchall()
    if visitless and "Encounter" in present:
        notes.append(
            f"{visitless:,} resources refer to an Encounter that was not stored. They were kept with no visit."
        )
    [(births, deaths)] = database.sql(
        "select count(given_birth) - count(birth), count(given_death) - count(death_time) from people"
    ).fetchall()
    if births:
        notes.append(f"{births:,} Patients have a birthDate that can't be read, so their age is unknown.")
    if deaths:
        notes.append(
            f"{deaths:,} Patients have died with no usable date, so their death looks like a loss to follow-up."
        )
    if unread := export.unread:
        more = f" and {len(unread) - _MOST_NAMED_FILES:,} more" if len(unread) > _MOST_NAMED_FILES else ""
        notes.append(
            f"These files hold no FHIR resources, and were not read: {', '.join(unread[:_MOST_NAMED_FILES])}{more}."
        )
    return notes


def _place(export: Export, position: int) -> str:
    file, row = export.locate(position)
    return f"{file}, line or entry {row:,}"
