"""How codes and routes are spelled in a store, whatever the source."""

# Route concepts of the OMOP vocabulary, with the words that prescribers use for them. The list is model-written.
ROUTES: dict[str, tuple[int, tuple[str, ...]]] = {
    "oral": (4132161, ("po", "p.o.", "by mouth", "orally", "per os", "po/ng", "oral route")),
    "intravenous": (4171047, ("iv", "i.v.", "iv drip", "iv bolus", "iv push", "ivp", "ivpb", "intravenous route")),
    "subcutaneous": (4142048, ("sc", "s.c.", "sq", "subq", "subcut", "subcutaneous route")),
    "intramuscular": (4302612, ("im", "i.m.", "intramuscular route")),
    "topical": (4263689, ("tp", "top", "topical route")),
    "transdermal": (4262099, ("td", "transdermal route")),
    "rectal": (4290759, ("pr", "p.r.", "per rectum", "rectal route")),
    "sublingual": (4292110, ("sl", "s.l.", "sublingual route")),
    "inhalation": (40486069, ("ih", "inh", "inhaled", "respiratory tract", "respiratory tract route")),
    "nasal": (4262914, ("nu", "intranasal", "nasal route")),
    "ophthalmic": (4184451, ("ophthalmic route",)),
    "otic": (4023156, ("otic route",)),
    "vaginal": (4057765, ("pv", "vg", "vaginal route")),
    "nasogastric": (4132711, ("ng", "nasogastric route")),
    "enteral": (4167540, ("enteral route",)),
}
_ROUTE_NAMES = {word: name for name, (concept, words) in ROUTES.items() for word in (str(concept), *words)}


def route_name(route: str | int) -> str:
    """The store's name for a route given as a word or an OMOP concept id. An unknown route keeps its own name."""
    word = " ".join(str(route).lower().split())
    return _ROUTE_NAMES.get(word, word.removesuffix(" route"))


def system_name(vocabulary: str) -> str:
    """The `SYSTEM` of `SYSTEM/code`. National editions of the ICD's diagnoses share one, so that a study travels."""
    if vocabulary in ("ICD10CM", "ICD10GM", "ICD10CN", "ICD10CA", "ICD10AM", "CIM10", "KCD7"):
        return "ICD10"
    return "ICD9" if vocabulary == "ICD9CM" else vocabulary
