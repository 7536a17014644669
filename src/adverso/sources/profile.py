"""What a store holds, in numbers: the facts behind `describe`."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adverso.store import schema
from adverso.store.codes import concept_id_in, is_shared_system
from adverso.store.database import connect
from adverso.store.store import Shard, Store

_CODES_A_DOMAIN = 10
_FIRST_LOCAL_ID = 2_000_000_000  # OMOP leaves the ids from here on to each site

# A patient is in one shard, so the shards' counts of patients add up.
_BY_SHARD = {
    "domains": """select domain, count(*) as events, count(distinct subject_id) as patients, min(time) as first,
        max(time) as last from records group by domain""",
    "years": """select year(time) as year, count(*) as events, count(distinct subject_id) as patients
        from records where time is not null group by all""",
    "codes": """select domain, code, count(*) as events, count(distinct subject_id) as patients
        from records group by all""",
    "units": """select code, unit, count(*) as events, count(distinct subject_id) as patients
        from records where value is not null and domain <> 'drug' group by all""",
}
_TOTALS = "sum(events)::bigint as events, sum(patients)::bigint as patients"
_COMMONEST = f"""
from (select domain, code, name, unmapped, {_TOTALS} from codes join standing using (code) group by all) where {{which}}
qualify row_number() over (partition by {{within}} order by patients desc, events desc, code) <= {_CODES_A_DOMAIN}
order by {{within}}, patients desc, events desc, code
"""
_OVERALL = {
    "domains": f"""select domain, {_TOTALS}, min(first)::date::text as first_day, max(last)::date::text as last_day,
            any_value(unmapped) as unmapped, any_value(by_id_only) as by_id_only
        from domains join (
            select domain, sum(events * unmapped::int)::bigint as unmapped,
                   sum(events * by_id_only::int)::bigint as by_id_only
            from codes join standing using (code) group by domain
        ) using (domain) group by domain order by events desc, domain""",
    "years": f"select year, {_TOTALS} from years group by year order by year",
    "commonest": _COMMONEST.format(which="true", within="domain"),
    "commonest_unmapped": _COMMONEST.format(which="unmapped", within="unmapped"),
    "mixed_units": f"""select code, name, unit, {_TOTALS} from units join standing using (code)
        group by code, name, unit qualify count(*) over (partition by code) > 1
        order by sum(sum(events)) over (partition by code) desc, code, events desc, unit""",
}


def profile(store: Store) -> dict[str, Any]:
    connection = connect().register("standing", _standing(store))
    for name, tables in zip(_BY_SHARD, zip(*store.map("Counting events", _count), strict=True), strict=True):
        connection.register(name, pa.concat_tables(tables))
    parts = {part["values"]: part["counts"] for part in pc.value_counts(store.subjects["split"]).to_pylist()}
    return {
        **store.summary(),
        "clinical_notes": store.manifest["clinical_notes"],
        "codes": store.codes.num_rows,
        "splits": {part: parts.get(part, 0) for part in schema.MEDS_SPLITS},
        "recorded": {name: pc.count(store.subjects[name]).as_py() for name in ("birth", "sex", "race", "death")},
        **{name: connection.sql(query).to_arrow_table().to_pylist() for name, query in _OVERALL.items()},
        "ledger": store.ledger,
    }


def _count(shard: Shard) -> list[pa.Table]:
    with shard.connect() as connection:
        connection.execute(f"create view records as from events where domain <> '{schema.PERSON_DOMAIN}'")
        return [connection.sql(query).to_arrow_table() for query in _BY_SHARD.values()]


def _standing(store: Store) -> pa.Table:
    """Each code's name, and whether it is `unmapped`, so that no other site has it, or known `by_id_only`."""
    codes = store.codes["code"].to_pylist()
    in_use = pc.field("code").isin(store.codes["code"].combine_chunks())
    concepts = store.concepts(in_use & (pc.field("concept_id") < _FIRST_LOCAL_ID))
    in_vocabulary = set(concepts["code"].to_pylist())
    by_id_only = [0 < (concept_id_in(code) or 0) < _FIRST_LOCAL_ID for code in codes]
    unmapped = [
        not (by_id or is_shared_system(code) or (code in in_vocabulary and not code.startswith(("OMOP/", "None/"))))
        for code, by_id in zip(codes, by_id_only, strict=True)
    ]
    flags = {"unmapped": pa.array(unmapped, pa.bool_()), "by_id_only": pa.array(by_id_only, pa.bool_())}
    return pa.table({"code": store.codes["code"], "name": store.codes["description"], **flags})
