"""How codes and routes are spelled in a store, whatever the source."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# The SYSTEM of `SYSTEM/code` is the vocabulary's name. National editions of the ICD share one, so that a study travels.
SYSTEMS = {"ICD9CM": "ICD9"} | dict.fromkeys(
    ("ICD10CM", "ICD10GM", "ICD10CN", "ICD10CA", "ICD10AM", "CIM10", "KCD7"), "ICD10"
)
_OWN_NAMES = ("SNOMED", "RxNorm", "LOINC", "NDC", "CPT4", "HCPCS", "CVX", "OMOP", "Visit")


class Classification(NamedTuple):
    """A system in which the start of a code is a broader code."""

    shape: str  # of a code without its dot: the category, then the rest
    dotted: bool
    levels: tuple[int, ...]  # the lengths of the broader codes, without the dot


CLASSIFICATIONS = {
    # After a + comes the second code of a dagger and asterisk pair. The seventh character and on are no level.
    "ICD10": Classification(r"([A-Z]\d[\dA-Z]|QA\d)([\dA-Z]*(?:[+†].+)?)", True, (1, 2, 3, 4, 5, 6)),
    "ICD9": Classification(r"(E\d{3}|[V\d]\d\d)(\d{0,2})", True, (3, 4)),
    "ICD9Proc": Classification(r"(\d\d)(\d{0,2})", True, (2, 3)),
    "ICD10PCS": Classification(r"([\dA-Z])([\dA-Z]{0,6})", False, (1, 2, 3, 4, 5, 6)),
    "ATC": Classification(r"([A-Z])(\d\d(?:[A-Z]{1,2}|[A-Z]{2}\d\d)?)?", False, (1, 3, 4, 5)),
}
_CATEGORY_DIGITS = {"ICD9": 3, "ICD9Proc": 2}
_SYSTEM_NAMES = {name.lower(): name for name in (*_OWN_NAMES, *CLASSIFICATIONS)}
_SYSTEM_NAMES |= {name.lower(): system for name, system in SYSTEMS.items()} | {"snomedct": "SNOMED", "cpt": "CPT4"}

# Route concepts of the OMOP vocabulary, with the words that prescribers use for them. The list is model-written.
_ROUTES: dict[str, tuple[int, tuple[str, ...]]] = {
    "oral": (4132161, ("po", "p.o.", "by mouth", "orally", "per os", "po/ng")),
    "intravenous": (4171047, ("iv", "i.v.", "iv drip", "iv bolus", "iv push", "ivp", "ivpb")),
    "subcutaneous": (4142048, ("sc", "s.c.", "sq", "subq", "subcut")),
    "intramuscular": (4302612, ("im", "i.m.")),
    "topical": (4263689, ("tp", "top")),
    "transdermal": (4262099, ("td",)),
    "rectal": (4290759, ("pr", "p.r.", "per rectum")),
    "sublingual": (4292110, ("sl", "s.l.")),
    "inhalation": (40486069, ("ih", "inh", "inhaled", "respiratory tract")),
    "nasal": (4262914, ("nu", "intranasal")),
    "ophthalmic": (4184451, ()),
    "otic": (4023156, ()),
    "vaginal": (4057765, ("pv", "vg")),
    "nasogastric": (4132711, ("ng",)),
    "enteral": (4167540, ()),
}
ROUTE_CONCEPTS = {concept: name for name, (concept, _) in _ROUTES.items()} | {45956874: "inhalation"}
_ROUTE_NAMES = {word.rstrip("."): name for name, (_, words) in _ROUTES.items() for word in words}
_ROUTE_NAMES |= {str(concept): name for concept, name in ROUTE_CONCEPTS.items()}

# The routes of SNOMED CT that the store has a name for.
SNOMED_ROUTES = {
    "26643006": "oral",
    "47625008": "intravenous",
    "34206005": "subcutaneous",
    "78421000": "intramuscular",
    "6064005": "topical",
    "45890007": "transdermal",
    "37161004": "rectal",
    "37839007": "sublingual",
    "447694001": "inhalation",
    "46713006": "nasal",
    "54485002": "ophthalmic",
    "10547007": "otic",
    "16857009": "vaginal",
    "127492001": "nasogastric",
    "447964005": "enteral",
}


@lru_cache(1024)
def system_name(system: str) -> str:
    """`ICD10` for `icd-10-cm`. An unknown system keeps its own name."""
    return _SYSTEM_NAMES.get(re.sub(r"[-_\s]", "", system).lower(), system)


def code_name(code: str) -> str:
    """The store's spelling of a code: `ICD10/K92.2` for `icd10cm/k922`. A local code keeps its own."""
    system, _, rest = code.partition("/")
    if not rest or rest.startswith("/"):
        return code
    system = system_name(system)
    if system not in CLASSIFICATIONS:
        return f"{system}/{rest.upper() if system == 'Visit' and rest.isalpha() and len(rest) <= 4 else rest}"
    # Marks after a code say how it was used, as in G01*, or that it has subcodes, as in K25.-.
    rest = "".join(unicodedata.normalize("NFKC", rest).upper().split()).rstrip("+†*!.-") or rest
    category, _, detail = rest.replace(",", ".", 1).partition(".")
    if category.isdecimal():  # a spreadsheet makes 8.45 of 008.45
        category = category.zfill(_CATEGORY_DIGITS.get(system, 0))
    rules = CLASSIFICATIONS[system]
    parts = re.fullmatch(rules.shape, category + detail)
    if not parts or not rules.dotted or (detail and parts[1] != category):
        return f"{system}/{rest}"
    return f"{system}/{parts[1]}.{parts[2]}".removesuffix(".")


def is_shared_system(code: str) -> bool:
    """Whether a code of the store is of a system that other sites use too."""
    system, _, rest = code.partition("/")
    return system in (*_OWN_NAMES, *CLASSIFICATIONS, "VisitDetail") and system != "OMOP" and rest[:1] not in ("", "/")


def concept_id_in(code: str) -> int | None:
    """192671 for `OMOP/192671`, and None for any other kind of code."""
    found = re.fullmatch(r"OMOP/([0-9]{1,18})", code, re.IGNORECASE)
    return int(found[1]) if found else None


def prefix_ancestors(code: str) -> list[str]:
    """The broader ICD or ATC codes that a code of the store starts with, nearest first."""
    system, _, rest = code.partition("/")
    rules = CLASSIFICATIONS.get(system)
    if not rules:
        return []
    if system == "ICD10" and re.fullmatch(r"[A-Z]\d", rest):
        return [code[:-1]]
    category, dot, detail = rest.partition(".")
    parts = re.fullmatch(rules.shape, category + detail)
    if not parts or (dot and parts[1] != category):
        return []
    whole = re.split("[+†]", category + detail)[0]
    shortest = len(category) if system in _CATEGORY_DIGITS else 1  # E93 is no code of ICD-9
    levels = [level for level in rules.levels if shortest <= level < len(whole)]
    levels += [len(whole)] * (whole != category + detail)
    return [code_name(f"{system}/{whole[:level]}") for level in reversed(levels)]


def route_name(route: str | int) -> str:
    """The store's name for a route given as a word or an OMOP concept id. An unknown route keeps its own name."""
    word = " ".join(unicodedata.normalize("NFKC", str(route)).lower().split()).rstrip(".").removesuffix(" route")
    return _ROUTE_NAMES.get(word, word)
