"""A store of Adverso's that has lost its adverso.json. Its columns and its other metadata are taken as they are."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from adverso.sources.cells import Cells
from adverso.sources.job import Job
from adverso.sources.meds.metadata import copy_table
from adverso.sources.notes import NoteTable, read_notes
from adverso.sources.tables import Table, open_table
from adverso.store import schema
from adverso.store.writer import Records, StoreWriter

_SIDE_FILES = (
    schema.SUBJECTS_FILE,
    schema.PERIODS_FILE,
    schema.CONCEPTS_FILE,
    schema.MAPPINGS_FILE,
    schema.COHORTS_FILE,
)

_KINDS = """
select labels.* exclude (billed), original as code, billed::boolean as billed, own.description as name,
       source.description as source_name
from labels left join described own on own.code = original left join described source on source.code = source_code
order by kind
"""
_VOCABULARY = """
drop view concepts;
create view concepts as from own_file_concepts;
create or replace table ancestors as
select code, ancestor, list_contains(parent_codes, ancestor) as parent
from (select code, parent_codes, unnest(ancestors) as ancestor from described)
"""


def is_own(data: Table) -> bool:
    return {"known_at", "end_known_at", "domain", "billed", "source_code", "value"} <= set(data.columns)


class OwnStore:
    """Any of the side files may be gone too. The database gains `own_file_NAME` for each of the others."""

    def __init__(self, job: Job, root: Path) -> None:
        self._job, self._root = job, root
        self._present = {Path(file).stem for file in _SIDE_FILES if (root / file).is_file()}
        self.tables = [self._load(root / file) for file in _SIDE_FILES if (root / file).is_file()]

    def subject(self, cells: Cells) -> str:
        """The user's own id, so that each patient keeps their part of the split."""
        number = cells.id("subject_id")
        if "subjects" not in self._present:
            return number
        lookup = f"select max(source_id) from own_file_subjects s where s.subject_id = {cells.raw('subject_id')}"
        return f"coalesce(({lookup}), {number})"

    def people(self, surveyed: pa.Table) -> pa.Table:
        """Patients with no event at all are only in the side file."""
        if "subjects" not in self._present:
            return surveyed
        everyone = "from people_seen full join (select source_id from own_file_subjects) using (source_id)"
        return self._job.database.register("people_seen", surveyed).sql(everyone).to_arrow_table()

    def read_notes(self, writer: StoreWriter) -> None:
        if paths := sorted(self._root.glob(schema.NOTES_FILE.format(index="*"))):
            cells = Cells(self._job.database, open_table("notes", paths, (), reading=self._job.reading))
            words = {name: f"{cells.raw(name)}::varchar" for name in ("note_id", "text", "visit_id", "title")}
            times = {"moment": cells.time("time"), "known": cells.time("known_at")}
            read_notes(writer, NoteTable(cells, subject=self.subject(cells), **words, **times))
            self.tables.append(cells.table)

    def kinds(self, labels: pa.Table) -> tuple[pa.Table, pa.Table]:
        database = self._job.database.register("labels", labels)
        parents = database.sql("select code, unnest(parent_codes) as parent from described").to_arrow_table()
        return database.sql(_KINDS).to_arrow_table(), parents

    def restored(self, records: Records) -> Records:
        """The records with the store's periods, cohorts and, unless the user gave another, its vocabulary."""
        database, kept = self._job.database, {}
        for file, field in (("observation_periods", "periods"), ("cohorts", "cohorts")):
            if file in self._present:
                kept[field] = database.sql(f"from own_file_{file}").to_arrow_table()
        if not self._job.vocabulary and {"concepts", "mappings"} <= self._present:
            kept["mappings"] = database.execute(_VOCABULARY).sql("from own_file_mappings").to_arrow_table()
        return replace(records, **kept)

    def _load(self, path: Path) -> Table:
        table = open_table(path.stem, path, (), reading=self._job.reading)
        copy_table(self._job.database, table, f"own_file_{path.stem}")
        return table
