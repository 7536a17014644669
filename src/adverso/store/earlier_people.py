"""In a refresh, the new export is read as if it also listed the store's patients, so that their events are kept."""

import duckdb
import pyarrow as pa

from adverso.store import schema
from adverso.store.store import Store

_TRAITS = ("birth", "death_time", "sex", "race", "ethnicity")


def remember_people(database: duckdb.DuckDBPyConnection, store: Store) -> None:
    """Make the table `earlier_people`."""
    database.register("store_people", people_of(store)).execute("create table earlier_people as from store_people")


def has_earlier_people(database: duckdb.DuckDBPyConnection) -> bool:
    return bool(database.sql("from duckdb_tables() where table_name = 'earlier_people'").fetchall())


def with_earlier_people(database: duckdb.DuckDBPyConnection, people: pa.Table) -> pa.Table:
    """Both sets of people. What the export says about a person counts, and what it leaves empty stays as it was."""
    if not has_earlier_people(database):
        return people
    traits = ", ".join(f"coalesce(new.{trait}, old.{trait}) as {trait}" for trait in _TRAITS)
    query = f"select source_id, {traits} from export_people new full join earlier_people old using (source_id)"
    return database.register("export_people", people).sql(query).to_arrow_table()


def people_of(store: Store) -> pa.Table:
    """A store's patients as a writer takes them. Only their events hold the time of day of a death."""
    query = f"""select subject_id, time as death_time from events
        where code = '{schema.DEATH_CODE}' and domain = '{schema.PERSON_DOMAIN}'"""
    deaths = pa.concat_tables(shard.connect().sql(query).to_arrow_table() for shard in store.shards())
    return store.subjects.join(deaths, "subject_id").select(["source_id", *_TRAITS])
