"""OMOP tables from a live PostgreSQL database, streamed to disk from one snapshot.

The readers may go through a table twice and need the same order of rows, which a view does not promise. Copying first
also ends the transaction before the slower work starts.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from adverso.errors import AdversoError, suggestion
from adverso.progress import Progress
from adverso.sources.job import Job
from adverso.sources.omop.address import Address
from adverso.sources.omop.export import Export
from adverso.sources.omop.tables import OPTIONAL, REQUIRED, SPECIFICATION, VOCABULARY_TABLES
from adverso.sources.tables import Table, stream_table

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Connection

_CONNECT_SECONDS = 15
_HEAD_ROWS = 1000

# Unlike information_schema, this also lists materialised views, and tables that the user may not read.
_CATALOGUE = """
select nspname::text, relname::text, relkind::text,
       has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select'),
       array_agg(attname::text order by attnum), array_agg(atttypid::regtype::text order by attnum)
from pg_class c join pg_namespace n on n.oid = relnamespace join pg_attribute on attrelid = c.oid
where relkind in ('r', 'p', 'v', 'm', 'f') and attnum > 0 and not attisdropped and lower(relname) in ({names})
group by n.oid, c.oid, 1, 2, 3 order by 1, 2
"""

# Any other type is read as text, which keeps every digit of a `numeric` id.
_EXACT_TYPES = ("smallint", "integer", "bigint", "double precision")
_TIME_TYPES = ("date", "timestamp without time zone", "timestamp with time zone")
_TIME = """(case when {0} >= '9999-12-31' then '9999-12-31' when {0} < '0001-01-01' then '0001-01-01'
            else {0} end)::timestamp"""

# The driver's messages can quote the password or a patient's cell, so only these words are taken from them.
_CAUSES = {
    "no password supplied": "the server asks for a password. Put it in the variable PGPASSWORD",
    "authentication failed": "the server refused the user or the password. Check both",
    "pg_hba.conf": "the server does not admit this user from this computer. Ask its administrator",
    "FATAL:  database": "the server has no such database, or it is closed. Check the name after the last slash",
    "FATAL:  role": "the server has no such user, or the user may not log in. Check the name",
    "translate host name": "the host is unknown. Check its name",
    "Connection refused": "no server answers there. Check the host and the port",
    "timeout expired": "no server answered in time. Check the host, the port and any firewall",
    "permission denied": "this user may not read it. Ask for the right to SELECT from it",
    "statement timeout": "the server's statement_timeout ended the query. Ask for a longer one",
    "conflict with recovery": "this standby ended the query. Ask for hot_standby_feedback, or use the primary",
    "closed the connection": "the server closed the connection. Run the command again",
    "terminating connection": "the server closed the connection. Run the command again",
    "SSL": "no encrypted connection could be agreed. Check sslmode and the certificates",
    "invalid": "PostgreSQL rejects a setting in the address, or a value in a view. Try the same with psql",
}


@dataclass(frozen=True)
class Schemas:
    """Where the tables are. The vocabulary and the cohort table are with the records unless their schema is given."""

    records: str | None = None
    vocabulary: str | None = None
    cohorts: str | None = None


@dataclass(frozen=True)
class _Relation:
    schema: str
    name: str
    kind: str
    readable: bool
    columns: list[str]
    types: list[str]

    @property
    def quoted(self) -> str:
        return f"{_quoted(self.schema)}.{_quoted(self.name)}"

    def query(self) -> str:
        cells = []
        for column, kind in zip(map(_quoted, self.columns), self.types, strict=True):
            cell = (
                column if kind in _EXACT_TYPES else _TIME.format(column) if kind in _TIME_TYPES else f"{column}::text"
            )
            cells.append(f"{cell} as {column}")
        return f"select {', '.join(cells)} from {self.quoted}"


def open_export(job: Job, address: Address, schemas: Schemas) -> Export:
    """The export's `place` is DATABASE.SCHEMA."""
    with _connect(address) as connection:
        with _explained(str(address)):
            settings = {"client_encoding": "UTF8"} | (
                {"timezone": job.reading.timezone} if job.reading.timezone else {}
            )
            for setting, value in settings.items():
                _run(connection, f"set {setting} = {_quoted(value)}")
            [(database,)] = _run(connection, "select current_database()::text")
            catalogue = _run(connection, _CATALOGUE.format(names=str(list(SPECIFICATION))[1:-1]))
            relations = _choose(address, [_Relation(*row) for row in catalogue], schemas)
            _begin(connection, [each for name, each in relations.items() if name in REQUIRED and each.readable])
        export = Export(f"{database}.{relations['person'].schema}")
        progress = Progress("Copying tables", len(relations.keys() & REQUIRED))
        for name in filter(relations.__contains__, REQUIRED):
            relation = relations[name]
            if name in OPTIONAL and not relation.readable:
                export.notes.append(f"The {name} table is not used, since this user may not read it.")
            elif export.wants(name):
                with _explained(f"{address}, table {relation.schema}.{relation.name}"):
                    export.add(_copy(job, connection, name, relation))
            progress.advance()
    export.unread += [name for name in relations if name not in export.tables]
    return export


def _connect(address: Address) -> "Connection":
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError as error:
        raise AdversoError(f"{address}: the driver is missing. Run: pip install 'adverso[postgres]'") from error
    defaults = {"application_name": "adverso"}
    if "PGCONNECT_TIMEOUT" not in os.environ:
        defaults["connect_timeout"] = str(_CONNECT_SECONDS)
    try:
        return dbapi.connect(address.secret_url(defaults), autocommit=True)
    except dbapi.Error as error:
        cause = _cause(error)
    raise AdversoError(f"{address}: {cause}.")  # out here, the driver's error is not even its context


def _choose(address: Address, catalogue: list[_Relation], schemas: Schemas) -> dict[str, _Relation]:
    records = _schema_with("person", address, catalogue, schemas.records, "--schema")
    homes = dict.fromkeys(SPECIFICATION, records)
    if schemas.vocabulary:
        home = _schema_with("concept", address, catalogue, schemas.vocabulary, "--vocabulary-schema")
        homes |= dict.fromkeys(VOCABULARY_TABLES, home)
    if schemas.cohorts:
        homes["cohort"] = _schema_with("cohort", address, catalogue, schemas.cohorts, "--cohort-schema")
    tables: dict[str, _Relation] = {}
    for table in catalogue:
        name = table.name.lower()
        if table.schema == homes[name] and tables.setdefault(name, table) is not table:
            raise AdversoError(
                f"{address}: {tables[name].quoted} and {table.quoted} could both be the {name} table. Rename one."
            )
    return tables


def _schema_with(table: str, address: Address, catalogue: list[_Relation], given: str | None, option: str) -> str:
    choices = sorted({each.schema for each in catalogue if each.name.lower() == table})
    matches = [each for each in choices if given is None or each.lower() == given.strip('"').lower()]
    if given in choices or len(matches) == 1:
        return given if given in choices else matches[0]
    if not choices:
        raise AdversoError(f"{address}: no schema has a {table} table. Check the name of the database.")
    if matches:
        raise AdversoError(f"{address}: {', '.join(matches)} each have a {table} table. Choose one with {option}.")
    raise AdversoError(f"{address}: there is no {table} table in {option} {given}. {suggestion(str(given), choices)}")


def _begin(connection: "Connection", tables: list[_Relation]) -> None:
    _run(connection, "begin isolation level repeatable read, read only")
    # TRUNCATE shows through a snapshot. This is the lock that any SELECT takes, and it lets others go on writing rows.
    if lockable := [table.quoted for table in tables if table.kind in "rpv"]:
        _run(connection, f"lock table {', '.join(lockable)} in access share mode")


def _copy(job: Job, connection: "Connection", name: str, relation: _Relation) -> Table:
    path, rows = job.draft.work / f"postgres-{name}.arrows", 0
    with connection.cursor() as cursor:
        cursor.execute(relation.query())
        batches = cursor.fetch_record_batch()
        head = batches.schema.empty_table()
        with pa.ipc.new_stream(str(path), batches.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
            for batch in batches:
                file.write_batch(batch)
                head = head if rows else pa.table(batch[:_HEAD_ROWS])
                rows += len(batch)

    def read(columns: list[str]) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(path)) as copy:
            yield from (batch.select(columns) for batch in pa.ipc.open_stream(copy))

    return stream_table(name, f"{relation.schema}.{relation.name}", head, rows, read, reading=job.reading)


def _run(connection: "Connection", statement: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall()


@contextmanager
def _explained(place: str) -> Iterator[None]:
    from adbc_driver_manager import Error

    try:
        yield
    except (Error, pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # from our own disk
            raise
        raise AdversoError(f"{place}: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    unknown = "PostgreSQL gave an error, which is withheld in case it quotes a secret. Try the same with psql"
    return next((cause for words, cause in _CAUSES.items() if words in str(error)), unknown)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
