"""The evidence in a store's diagnosis codes."""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from adverso.cohorts.detect.settings import DRUG_CAUSED
from adverso.runs.screen.evidence import EVIDENCE, SCREENED, Found, points
from adverso.store.code_patterns import CodePattern, pattern_of, sort_key
from adverso.store.store import Shard, Store


def _patterns(codes: Iterable[str]) -> list[CodePattern]:
    return [pattern for code in codes if (pattern := pattern_of(code if "-" in code else f"{code}*"))]


# Adverse effects, then poisonings, each by external cause or by drug. Both lists are model-written.
_RANGES = ("ICD10/Y40-Y59", "ICD9/E930-E949", "ICD10/T36-T50", "ICD10/X40-X44", "ICD9/960-979", "ICD9/E850-E858")
# Among `DRUG_CAUSED`, these are about dependence or an allergy of any cause.
_RELATED = _patterns(f"ICD10/{code}" for code in ("F11", "F13", "F15", "F19", "T78", "T80.8"))
_CAUSED = _patterns((*DRUG_CAUSED, *_RANGES))
_SNOMED_ROOTS = {"SNOMED/62014003", "SNOMED/7895008"}  # an adverse reaction to a drug, and poisoning by one
# ICD-10-CM keeps underdosing among the poisonings, and marks a late effect with a seventh character.
_UNDERDOSING, _LATE_EFFECT = re.compile(r"ICD10/T(3[6-9]|4\d|50)(\w\w6|\d6X)"), re.compile(r"ICD10/T\w{5}S")
_BARE = {"ICD10": re.compile(r"[A-Z]\d\d(\.?[\dA-Z]{1,4})?", re.I), "ICD9": re.compile(r"E?\d{3}\.\d\d?", re.I)}

_LISTED = pa.schema(map(EVIDENCE.field, ("code", "name", "kind", "points", "historical")))
_EVIDENCE = """
with coded as (
    select subject_id, visit_id, time, if(source_code in (select code from listed), source_code, code) as code
    from events where origin is distinct from 'note' and time is not null
      and (code in (select code from listed) or source_code in (select code from listed))
)
select distinct source_id as subject_id, visit_id::text as visit_id, time, 'present' as assertion, listed.*
from coded join listed using (code) join subjects using (subject_id)
"""
_VISITS = """
select source_id as subject_id, visit_id::text as visit_id, null::text as note_id,
       coalesce(min(time) filter (domain = 'visit'), min(time)) as start,
       max(end_time) filter (domain = 'visit') as "end"
from events join subjects using (subject_id)
where visit_id is not null and origin is distinct from 'note'
  and (coalesce(domain, '') not in ('drug', 'measurement') or code in (select code from listed))
group by all
"""
_NOT_ICD = """
select count(*), count(*) filter (code not in (from icd) and coalesce(source_code, '') not in (from icd))
from events where domain = 'condition' and origin is distinct from 'note'
"""


def code_evidence(store: Store) -> Iterator[Found]:
    """Shard by shard. Here a `visit_id` is the store's number for the visit, as text."""
    listed = _listed(store)

    def of_shard(shard: Shard) -> Found:
        database = shard.connect().register("listed", listed).register("nothing", EVIDENCE.empty_table())
        evidence = database.sql(f"from nothing union all by name ({_EVIDENCE})").to_arrow_table()
        return Found(evidence.cast(EVIDENCE), database.sql(_VISITS).to_arrow_table().cast(SCREENED))

    return store.stream("Reading diagnosis codes", of_shard)


def has_known_diagnoses(store: Store) -> bool:
    """Whether any code is of a system in which drug-related ones can be told."""
    return any(_is_icd(line) or _is_under_roots(line) for line in _codes(store))


def share_not_icd(store: Store) -> float:
    """Of all diagnoses. A drug-related one among these may well be missed."""
    icd = pa.table({"code": pa.array([line["code"] for line in _codes(store) if _is_icd(line)], pa.string())})
    counts = store.map(
        "Counting diagnoses", lambda shard: shard.connect().register("icd", icd).sql(_NOT_ICD).fetchall()[0]
    )
    return sum(others for _, others in counts) / max(sum(every for every, _ in counts), 1)


def _is_icd(line: dict) -> bool:
    return _key(line).startswith(("ICD10/", "ICD9/"))


def _codes(store: Store) -> list[dict]:
    may_be_diagnosis = ~pc.field("domain").isin(["drug", "measurement", "visit", "person"])
    return store.codes.filter(may_be_diagnosis).select(["code", "description", "ancestors"]).to_pylist()


def _key(line: dict) -> str:
    """A code that its source gives with no system is read as ICD if it looks so."""
    system = next((f"{name}/" for name, shape in _BARE.items() if shape.fullmatch(line["code"])), "")
    return sort_key(system + line["code"])


def _is_under_roots(line: dict) -> bool:
    return not _SNOMED_ROOTS.isdisjoint([line["code"], *(line["ancestors"] or ())])


def _listed(store: Store) -> pa.Table:
    rows = []
    for line in _codes(store):
        key = _key(line)
        if (any(each.matches(key) for each in _CAUSED) and not _UNDERDOSING.match(key)) or _is_under_roots(line):
            kind = "related_code" if any(each.matches(key) for each in _RELATED) else "code"
            late = bool(_LATE_EFFECT.fullmatch(key))
            rows.append(
                {
                    "code": line["code"],
                    "name": line["description"] or line["code"],
                    "kind": kind,
                    "points": points(kind, "present", late),
                    "historical": late,
                }
            )
    return pa.Table.from_pylist(rows, _LISTED)
