"""How codes and routes are spelled in a store, whatever the source."""

import unicodedata

# The SYSTEM of `SYSTEM/code` is the vocabulary's name. National editions of the ICD share one, so that a study travels.
SYSTEMS = {"ICD9CM": "ICD9"} | dict.fromkeys(
    ("ICD10CM", "ICD10GM", "ICD10CN", "ICD10CA", "ICD10AM", "CIM10", "KCD7"), "ICD10"
)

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


def route_name(route: str | int) -> str:
    """The store's name for a route given as a word or an OMOP concept id. An unknown route keeps its own name."""
    word = " ".join(unicodedata.normalize("NFKC", str(route)).lower().split()).rstrip(".").removesuffix(" route")
    return _ROUTE_NAMES.get(word, word)
