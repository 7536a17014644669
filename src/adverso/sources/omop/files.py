"""Which files hold which OMOP table."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from adverso.errors import AdversoError
from adverso.sources.job import Job
from adverso.sources.ledger import Account
from adverso.sources.omop.export import Export
from adverso.sources.omop.tables import EVENT_TABLES, OPTIONAL, REQUIRED, SPECIFICATION, VOCABULARY_TABLES
from adverso.sources.tables import Reading, Table, find_tables, open_table

_MOST_ROWS_COUNTED = 1_000_000  # of a table that is not used
_NEARLY_THE_NAME = 0.96  # one letter more or less in a long name
_PLAIN_TABLES = {"subjects", "visits", "events", "notes"}


def recognises(source: Path) -> bool:
    found = set(_find(source))
    if "person" in found and found & set(EVENT_TABLES):
        return True
    return not found & _PLAIN_TABLES and bool(found & {"person", "concept", *EVENT_TABLES} - {"observation"})


def open_export(job: Job) -> Export:
    found, export = _find(job.source), Export(str(job.source))
    for name in filter(found.__contains__, REQUIRED):
        if export.wants(name):
            table = _open(job, name, found[name])
            # Where there are no headers, a table with no rows is a file with nothing in it.
            blank = not table.columns and "person" in export.tables and export.tables["person"].headerless
            if blank or export.add(table):
                del found[name]
    if headerless := [name for name, table in export.tables.items() if table.headerless]:
        export.notes.append(f"These tables have no header, and were read in OMOP's order: {', '.join(headerless)}.")
    for name, paths in found.items():
        if (rows := _count(job, name, paths)) is None:
            export.unread += [path.name for path in paths[:1]]
        elif rows:
            export.unused.append(Account(name, paths[0], set_aside=Counter({"table not used": rows})))
    return export


def vocabulary_tables(job: Job) -> list[Table]:
    """The tables of `--vocabulary`."""
    if job.vocabulary is None:
        return []
    found = _find(job.vocabulary) if job.vocabulary.exists() else {}
    if "concept" not in found:
        cause = "there is no concept table" if job.vocabulary.exists() else "there is no such folder"
        raise AdversoError(f"{job.vocabulary}: {cause}. Give --vocabulary the folder that has CONCEPT.csv.")
    vocabulary = Export(str(job.vocabulary))
    job = replace(job, reading=Reading())  # --encoding describes the source, and Athena writes UTF-8
    for name in filter(found.__contains__, VOCABULARY_TABLES):
        vocabulary.add(_open(job, name, found[name]))
    return list(vocabulary.tables.values())


def _find(source: Path) -> dict[str, list[Path]]:
    """Tables under OMOP's names, where a file's name has a prefix or a slip."""
    found = find_tables(source, SPECIFICATION)
    shared = [stem.removesuffix("person") for stem in found if re.fullmatch(".*[_. -]person", stem)]
    prefix = "|".join((r"[^\W_]+[_. -]+", *map(re.escape, shared)))
    for name in SPECIFICATION:
        others = [stem for stem in found if stem not in SPECIFICATION]
        stems = [stem for stem in others if re.fullmatch(f"({prefix}){name}", stem)]
        stems = stems or get_close_matches(name, others, cutoff=_NEARLY_THE_NAME)
        if name in found or not stems:
            continue
        if len(stems) > 1 and name in REQUIRED and name not in OPTIONAL:
            first, second = (found[stem][0] for stem in stems[:2])
            raise AdversoError(f"{first} and {second.name} could both be the {name} table. Move one of them away.")
        if len(stems) == 1:
            found[name] = found.pop(stems[0])
    if "concept" in found:  # Athena keeps CPT4 apart until its names are fetched under a licence
        found["concept"] += found.pop("concept_cpt4", [])
    return found


def _open(job: Job, name: str, paths: list[Path]) -> Table:
    orders = SPECIFICATION.get(name, [])
    expected = {column for order in orders for column in order}
    # Athena's files have tabs and no quoting, and some names begin with a quotation mark.
    quoted = not name.startswith("concept")
    return open_table(name, paths, expected, reading=job.reading, tabs_are_quoted=quoted, columns=orders)


def _count(job: Job, name: str, paths: list[Path]) -> int | None:
    """None for a table that is large, or unreadable or not OMOP's. None of these stops an import."""
    if name in SPECIFICATION:
        with suppress(AdversoError):
            table = _open(job, name, paths)
            if table.rows <= _MOST_ROWS_COUNTED:
                return sum(map(len, table.batches(()))) + table.account.read
    return None
