"""The codes of one task in a store: those that make its cohort, and those that no model may see."""

import pyarrow as pa
import pyarrow.compute as pc

from adverso.cohorts.detect.settings import DRUG_CAUSED, DetectSettings
from adverso.store.code_patterns import pattern_of, sort_key
from adverso.store.code_sets import CodeSet
from adverso.store.codes import code_name, prefix_ancestors
from adverso.store.concept_sets import ConceptSet
from adverso.store.store import Shard, Store

# What an ICD code with no system looks like, and its domains. Digits alone could be anything but a diagnosis.
_BARE = {
    "ICD10": (r"^[A-Z]\d[\dA-Z]\.?[\dA-Z]*$", ["condition", "observation"]),
    "ICD9": (r"^(E\d{3}|[V\d]\d\d)\.?\d{0,2}$", ["condition"]),
}
_STANDARD_CODES = "select distinct code from events where source_code in (from listed)"


def task_sets(settings: DetectSettings, store: Store) -> dict[str, CodeSet]:
    """For a study of one event: its `cases` and `controls`, and the codes that are `drug_caused`."""
    event, blamed = settings.events[0], ConceptSet(codes=(*DRUG_CAUSED, *settings.drug_caused))
    return {
        "cases": _resolved(event.cases, store),
        "controls": _resolved(event.against or settings.against or ConceptSet(codes=event.categories()), store),
        "drug_caused": CodeSet() if settings.design == "published" else _resolved(blamed, store),
    }


def telling_codes(settings: DetectSettings, store: Store, sets: dict[str, CodeSet]) -> frozenset[str]:
    """The codes of cases, siblings and controls, the concepts that they are stored under, and all their ancestors."""
    codes = {*sets["cases"].included, *sets["controls"].included}
    if categories := settings.events[0].categories():
        codes.update(_resolved(ConceptSet(codes=categories), store).included)

    def standard_codes(shard: Shard) -> list[tuple[str]]:
        return shard.connect().register("listed", pa.table({"code": sorted(codes)})).sql(_STANDARD_CODES).fetchall()

    if not codes.isdisjoint(store.names):
        codes |= {code for found in store.map("Finding the label's codes", standard_codes) for (code,) in found}
    above = pc.list_flatten(store.codes.filter(pc.field("code").isin(sorted(codes)))["ancestors"]).to_pylist()
    return frozenset({*codes, *above, *(broader for code in codes for broader in prefix_ancestors(code))})


def _resolved(concepts: ConceptSet, store: Store) -> CodeSet:
    excluded = _bare_codes(concepts.exclude, store) if concepts.exclude else ()
    return concepts.resolve(store).joined(CodeSet(included=_bare_codes(concepts, store), excluded=excluded))


def _bare_codes(concepts: ConceptSet, store: Store) -> tuple[str, ...]:
    """Codes with no system, such as OMOP's source value T887, that are spelled like the set's ICD codes."""
    patterns = [pattern for code in concepts.codes if (pattern := pattern_of(code))]
    listed = tuple(sort_key(code_name(code.strip())) for code in concepts.codes)

    def is_listed(key: str) -> bool:
        named = key.startswith(listed) if concepts.descendants else key in listed
        return named or any(pattern.matches(key) for pattern in patterns)

    found: list[str] = []
    for system, (shape, domains) in _BARE.items():
        codes = store.codes["code"].filter(pc.is_in(store.codes["domain"], pa.array(domains)))
        shaped = codes.filter(pc.match_substring_regex(codes, shape, ignore_case=True)).to_pylist()
        found += (code for code in shaped if is_listed(sort_key(f"{system}/{code}")))
    return tuple(found)
