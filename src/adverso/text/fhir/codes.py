"""The codes that bundles use. What these functions return is shared, and must not be changed."""

from functools import lru_cache
from typing import Any
from urllib.parse import quote

from adverso.store.codes import SNOMED_ROUTES

Json = dict[str, Any]

_HL7 = "http://terminology.hl7.org/CodeSystem/"
_LOINC, _SNOMED = "http://loinc.org", "http://snomed.info/sct"
_SYSTEMS = {
    "snomed": _SNOMED,
    "snomedct": _SNOMED,
    "loinc": _LOINC,
    "rxnorm": "http://www.nlm.nih.gov/research/umls/rxnorm",
    "atc": "http://www.whocc.no/atc",
    "icd10": "http://hl7.org/fhir/sid/icd-10",
    "icd10cm": "http://hl7.org/fhir/sid/icd-10-cm",
    "icd10pcs": "http://www.cms.gov/Medicare/Coding/ICD10",
    "icd9": "http://hl7.org/fhir/sid/icd-9-cm",
    "icd9cm": "http://hl7.org/fhir/sid/icd-9-cm",
    "cpt4": "http://www.ama-assn.org/go/cpt",
    "cvx": "http://hl7.org/fhir/sid/cvx",
    "ndc": "http://hl7.org/fhir/sid/ndc",
    "mesh": "http://id.nlm.nih.gov/mesh",
    "hpo": "http://human-phenotype-ontology.org",
    "drugbank": "https://www.drugbank.ca",
    "umls": "http://www.nlm.nih.gov/research/umls",
}
_SECTIONS = {
    "allergies": "48765-2",
    "assessment": "51848-0",
    "chief_complaint": "10154-3",
    "family_history": "10157-6",
    "course": "8648-8",
    "medications": "10160-0",
    "past_history": "11348-0",
    "plan": "18776-5",
    "present_illness": "10164-2",
    "review_of_systems": "10187-3",
    "social_history": "29762-2",
    "examination": "29545-1",
}
_ROUTES = {name: code for code, name in SNOMED_ROUTES.items()}

NOTE = {"coding": [{"system": _LOINC, "code": "34109-9", "display": "Note"}]}


def one_line(words: str) -> str:
    """FHIR's strings hold no control characters, and validators refuse spaces other than the plain one."""
    return words if words.isprintable() else " ".join("".join(c if c.isprintable() else " " for c in words).split())


@lru_cache(1 << 16)
def coding(system: str, code: str, name: str) -> list[Json]:
    known = _SYSTEMS.get(system.lower().replace("-", "").replace(" ", "").replace("_", ""))
    is_address = system.startswith(("http:", "https:", "urn:")) and system.split() == [system]
    address = known or (system if is_address else f"urn:adverso:system:{quote(system, safe='')}")
    display = one_line(name).strip()
    return [{"system": address, "code": " ".join(one_line(code).split())} | ({"display": display} if display else {})]


@lru_cache(256)
def hl7(system: str, code: str) -> Json:
    return {"coding": [{"system": _HL7 + system, "code": code}]}


@lru_cache(256)
def section(name: str) -> Json:
    title = {"title": one_line(name).replace("_", " ").strip().capitalize() or "Text"}
    return title | ({"code": {"coding": [{"system": _LOINC, "code": _SECTIONS[name]}]}} if name in _SECTIONS else {})


@lru_cache(256)
def route(name: str) -> Json:
    return ({"coding": [{"system": _SNOMED, "code": _ROUTES[name]}]} if name in _ROUTES else {}) | {"text": name}
