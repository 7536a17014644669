"""The OMOP vocabulary for any format: its concepts, and the mappings and ancestors of those in use.

A whole Athena download is larger than memory, so each table is read once and the concepts wait in a file.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from adverso.progress import Progress
from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.job import Job
from adverso.sources.omop import concepts as known
from adverso.sources.tables import Table
from adverso.store import schema
from adverso.store.codes import SYSTEMS
from adverso.store.database import read_parquet

COST_OF_ABSENCE = {
    "concept": "concepts are written OMOP/id and have no names. Add a vocabulary with --vocabulary",
    "concept_relationship": "source codes are not mapped to standard concepts, beyond what the records give",
    "concept_ancestor": "a concept matches only itself, without descendants. Add a vocabulary with --vocabulary",
}

_CONCEPTS = schema.CONCEPTS.append(pa.field("edition", pa.string()))  # ICD10CM, where the code says ICD10

_TABLES = """
create table sought_ids as select distinct id from given_ids where id is not null;
create table maps_to (source_id bigint, target_id bigint);
create table lineage (ancestor_id bigint, descendant_id bigint, parent boolean);
"""

_MEANINGS = """
create table concept_names as
with ids as (select id from sought_ids union select ancestor_id from lineage)
select id as concept_id, coalesce(code, 'OMOP/' || id) as code, code as known_code, name, domain
from ids left join (from vocabulary semi join ids on id = concept_id) on id = concept_id;

create table meanings as
with stay as (
    select descendant_id as concept_id, arg_min(code, rank) as stay_code
    from (from lineage union all by name select id as ancestor_id, id as descendant_id from stay_ids)
    join stay_ids on ancestor_id = id group by all
),
standard as (
    select source_id as concept_id, min(code) as standard_code
    from maps_to join concept_names on concept_id = target_id group by source_id having count(distinct target_id) = 1
)
from concept_names left join standard using (concept_id) left join stay using (concept_id);

create view mapped_ids as
select source_id as concept_id, target_id, code as standard_code
from maps_to join concept_names on concept_id = target_id where source_id <> target_id;
"""

_ANCESTORS = """
with above as (
    select descendant_id as concept_id, code as ancestor, parent
    from lineage join concept_names on concept_id = ancestor_id
),
inherited as (from spelled join mapped_ids using (concept_id) where inherits)
select code, ancestor, parent from spelled join above using (concept_id)
union select code, standard_code, true from inherited
union select code, ancestor, false from inherited join above on above.concept_id = target_id
"""


class Vocabulary:
    """Makes the view `vocabulary`. Where an id comes twice the first counts, and the built-in concepts come last."""

    def __init__(self, job: Job, tables: Sequence[Table]) -> None:
        self._database, self._tables = job.database, tables
        self._progress = Progress("Reading the vocabulary, of an estimated total", sum(each.rows for each in tables))
        path = job.draft.work / "vocabulary.parquet"
        with pq.ParquetWriter(path, _CONCEPTS, use_dictionary=["domain", "edition"]) as file:
            self._write_concepts(file)
        read_parquet(self._database, path).create_view("vocabulary")

    def look_up(self, ids: pa.ChunkedArray) -> None:
        """Make the table `meanings` for these concept ids.

        It has concept_id, code, name, domain, `known_code` (null where the vocabulary lacks the concept), `stay_code`
        (for an inpatient visit) and `standard_code` (where the concept maps to exactly one).
        """
        self._database.register("given_ids", pa.table({"id": ids})).execute(_TABLES)
        for cells in self._cells("concept_relationship"):
            self._insert("maps_to", cells, _maps_to(cells))
        self._database.execute("insert into sought_ids select target_id from maps_to except from sought_ids")
        for cells in self._cells("concept_ancestor"):
            self._insert("lineage", cells, _lineage(cells))
        stays = {"id": list(known.STAYS), "code": list(known.STAYS.values()), "rank": range(len(known.STAYS))}
        self._database.register("stay_ids", pa.table(stays)).execute(_MEANINGS)

    def relatives(self, spelled: pa.Table) -> tuple[pa.Table, pa.Table]:
        """Ancestors (code, ancestor, parent) and mappings for rows of (code, concept_id, inherits).

        A code that `inherits` could not be replaced by a standard concept, so it descends from all that it maps to.
        """
        self._database.register("spelled", spelled)
        mappings = "select distinct code, standard_code from spelled join mapped_ids using (concept_id)"
        return self._database.sql(_ANCESTORS).to_arrow_table(), self._database.sql(mappings).to_arrow_table()

    def absences(self) -> list[str]:
        """Which tables had no rows, and what that costs."""
        filled = {table.account.table for table in self._tables if table.account.read}
        costs = COST_OF_ABSENCE.items()
        return [f"The {name} table is absent or empty, so {cost}." for name, cost in costs if name not in filled]

    def _cells(self, name: str) -> list[Cells]:
        return [Cells(self._database, table) for table in self._tables if table.account.table == name]

    def _write_concepts(self, file: pq.ParquetWriter) -> None:
        seen = np.zeros(0, np.int64)

        def write_new(rows: pa.Table) -> int:
            nonlocal seen
            ids, firsts = np.unique(rows["concept_id"].to_numpy(), return_index=True)
            new = np.searchsorted(seen, ids) == np.searchsorted(seen, ids, "right")
            seen = np.insert(seen, np.searchsorted(seen, ids[new]), ids[new])
            file.write_table(rows.select(_CONCEPTS.names).take(firsts[new]).cast(_CONCEPTS), row_group_size=100_000)
            return int(new.sum())

        for cells in self._cells("concept"):
            account = cells.table.account
            for rows in cells.each(_concepts(cells)):
                self._progress.advance(len(rows))
                rows = account.sift(rows)
                account.withdraw("concept id given before", len(rows) - write_new(rows))
        built_in = [(id, f"{system}/{code}", *rest, True, system) for id, system, code, *rest in known.BUILT_IN]
        write_new(pa.table(list(zip(*built_in, strict=True)), schema=_CONCEPTS))

    def _insert(self, name: str, cells: Cells, query: str) -> None:
        for rows in cells.each(query):
            self._progress.advance(len(rows))
            self._database.register("usable", cells.table.account.sift(rows))
            self._database.execute(f"insert into {name} select * exclude (position) from usable")


def _concepts(cells: Cells) -> str:
    return f"""select concept_id, name, domain, valid, edition, position,
        coalesce(coalesce(map {SYSTEMS}[edition], edition) || '/' || own_code, 'OMOP/' || concept_id) as code,
        case when concept_id is null then {_unreadable("empty")} end as problem
        from (select {cells.integer("concept_id")} as concept_id, {cells.text("concept_name")} as name,
                     lower({cells.text("domain_id")}) as domain, {_is_valid(cells)} as valid,
                     {cells.text("vocabulary_id")} as edition, {cells.text("concept_code")} as own_code,
                     case when concept_id is null then {cells.is_empty_row()} end as empty, position from batch)"""


def _maps_to(cells: Cells) -> str:
    source, target = cells.integer("concept_id_1"), cells.integer("concept_id_2")
    relationship = f"{cells.raw('relationship_id')}::varchar"
    return f"""select source_id, target_id, position,
        case when not maps then 'not a Maps to'
             when source_id is null or target_id is null or maps is null then {_unreadable("maps is null")}
             when id is null then 'no event has the concept'
             when not valid or target_id = 0 then 'not a valid mapping' end as problem
        from (select regexp_full_match({relationship}, '(?i)[^a-z]*maps[^a-z]+to[^a-z]*') as maps,
                     case when maps then {source} end as source_id, case when maps then {target} end as target_id,
                     {_is_valid(cells)} as valid, position from batch)
        left join sought_ids on id = source_id"""


def _lineage(cells: Cells) -> str:
    return f"""select ancestor_id, descendant_id, parent, position,
        case when descendant_id is null then {_unreadable("ancestor is null")}
             when id is null then 'no event has the descendant'
             when ancestor_id is null then '{ledger.BAD_CONCEPT}' end as problem
        from (select id, descendant_id, position, {cells.raw("ancestor_concept_id")} as ancestor,
                     case when id is not null then {cells.integer("ancestor_concept_id")} end as ancestor_id,
                     try_cast({cells.raw("min_levels_of_separation")} as int) <= 1 as parent
              from (select *, {cells.integer("descendant_concept_id")} as descendant_id from batch) batch
              left join sought_ids on id = descendant_id)"""


def _is_valid(cells: Cells) -> str:
    reason = cells.raw("invalid_reason")
    return f"case when {reason} is null then true else is_nothing({reason}::varchar) end"


def _unreadable(empty: str) -> str:
    return f"if({empty}, '{ledger.EMPTY}', '{ledger.BAD_CONCEPT}')"
