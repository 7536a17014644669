"""Import a source into a store."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from adverso.outputs import PathLike, has_manifest, whole_folder, write_json, write_manifest
from adverso.store import schema
from adverso.store.database import connect
from adverso.store.patients import splits
from adverso.store.store import Store

_TABLES = {
    "visit": ("visit_occurrence", "visit_start", "visit_end_date"),
    "condition": ("condition_occurrence", "condition_start", "condition_end_date"),
    "drug": ("drug_exposure", "drug_exposure_start", "drug_exposure_end_date"),
    "measurement": ("measurement", "measurement", "null"),
    "procedure": ("procedure_occurrence", "procedure", "null"),
}


def ingest(
    source: PathLike, store: PathLike, *, vocabulary: PathLike | None = None, force: bool = False
) -> dict[str, Any]:
    """Import a folder of OMOP files."""
    with whole_folder(store, job={"source": source}, force=force, inputs=[source]) as draft:
        db = connect()
        files = {f.name.lower().split(".")[0].removeprefix("2b_"): f for f in Path(source).iterdir()}
        for name in (
            "person",
            "observation_period",
            "death",
            "concept",
            "concept_ancestor",
            *(t[0] for t in _TABLES.values()),
        ):
            db.read_csv(str(files[name]), all_varchar=True, header=True).create(name)
        db.execute("""create macro known(t) as case when t = t::date then t + interval 1 day - interval 1 microsecond else t end;
        create table concepts as select concept_id::bigint concept_id, regexp_replace(vocabulary_id, '^ICD10CM$', 'ICD10') || '/' || concept_code code, concept_name as name, lower(domain_id) as domain from concept""")
        parts = " union all ".join(
            f"""select person_id::bigint subject_id, coalesce({start}_datetime, {start}_date)::timestamp as time,
            coalesce(c.code, 'OMOP/' || {d}_concept_id) code, null numeric_value, null text_value, known(time) known_at, {end}::timestamp end_time,
            {"known_at" if d == "drug" else "known(end_time)"} end_known_at, '{d}' as domain, visit_occurrence_id::bigint visit_id, false billed,
            {d}_source_value source_code, 'table' origin, {"value_as_number::double" if d == "measurement" else "null"} as value, null as operator, null unit, null route, null dose
            from {t} left join concepts c on c.concept_id = {d}_concept_id::bigint"""
            for d, (t, start, end) in _TABLES.items()
        )
        db.execute(f"create table events as from ({parts}) order by 1, 2")
        subjects = db.sql("""select person_id::bigint subject_id, person_id source_id, 0 shard, '' split,
            make_date(year_of_birth::int, coalesce(month_of_birth::int, 1), coalesce(day_of_birth::int, 1)) birth,
            (select min(death_date::date) from death d where d.person_id = p.person_id) death,
            case gender_concept_id when '8507' then 'male' when '8532' then 'female' end sex, race_source_value race, null ethnicity,
            (select max(time)::date from events e where e.subject_id = p.person_id::bigint) last_contact from person p order by 1""").to_arrow_table()
        subjects = subjects.set_column(3, "split", pa.array(splits(subjects["source_id"].to_pylist())))
        periods = db.sql("""select person_id::bigint subject_id, observation_period_start_date::date start_date, observation_period_end_date::date end_date
            from observation_period semi join person using (person_id) order by 1""").to_arrow_table()
        codes = db.sql("""with up as (select coalesce(d.code, 'OMOP/' || descendant_concept_id) code, list(coalesce(a.code, 'OMOP/' || ancestor_concept_id)) ancestors
            from concept_ancestor left join concepts a on a.concept_id = ancestor_concept_id::bigint left join concepts d on d.concept_id = descendant_concept_id::bigint
            where ancestor_concept_id <> descendant_concept_id group by 1)
            select code, name description, []::varchar[] parent_codes, coalesce(ancestors, []) ancestors, e.domain, patients, events
            from (select code, min(domain) as domain, count(distinct subject_id) patients, count(*) events from events group by 1) e left join concepts using (code) left join up using (code)""").to_arrow_table()
        events = db.table("events").to_arrow_table()
        for file, table, columns in (
            (schema.SHARD_FILE.format(index=0), events, schema.EVENTS),
            (schema.SUBJECTS_FILE, subjects, schema.SUBJECTS),
            (schema.PERIODS_FILE, periods, schema.PERIODS),
            (schema.CODES_FILE, codes, schema.CODES),
            (schema.CONCEPTS_FILE, db.table("concepts").to_arrow_table(), schema.CONCEPTS),
        ):
            (draft.result / file).parent.mkdir(exist_ok=True)
            pq.write_table(table.cast(columns), draft.result / file)
        write_json(draft.result / schema.LEDGER_FILE, [])
        facts = {"patients": len(subjects), "events": len(events), "notes": []}
        write_manifest(
            draft.result,
            "store",
            schema.FORMAT_VERSION,
            id=str(db.sql("select sum(hash(e)) from events e").fetchall()[0][0]),
            shards=1,
            source=Path(source).name,
            format="omop",
            extract_date=str(max(periods["end_date"].to_pylist())),
            integer_ids=True,
            synthetic=False,
            ends_at_last_contact=False,
            **facts,
        )
    return {"store": str(store), "ledger": [], **facts}


@contextmanager
def open_data(data: PathLike) -> Iterator[Store]:
    """Open a store, or import a source into a temporary one."""
    if has_manifest(data) or not Path(data).exists():
        yield Store(data)
        return
    with tempfile.TemporaryDirectory(prefix="adverso-") as folder:
        ingest(data, Path(folder) / "store")
        yield Store(Path(folder) / "store")
