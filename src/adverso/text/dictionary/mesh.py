"""MeSH was made to index articles, so many of its headings are no drug or condition in a note. This sorts them out."""

import re
from collections import defaultdict
from collections.abc import Iterator

from adverso.sources.tables import Table
from adverso.text.dictionary import packages
from adverso.text.dictionary.index import left_out
from adverso.text.dictionary.rows import as_written, require_whole, rows_of
from adverso.text.dictionary.words import DATA, Term, own_terms
from adverso.text.folding import fold_terms

_DESCRIPTORS = ("id", "name", "synonyms", "tree_numbers")
_MEDIC = ("diseaseid", "#_diseasename", "synonyms", "treenumbers")
COLUMNS = (*_DESCRIPTORS, *_MEDIC)

_SYSTEM = re.compile(r"(?i)\b(?:mesh|msh)\b")
_ID = re.compile(r"(?i)(?:mesh:)?[CD]\d{6}(?:\d{3})?")
_LARGE_MOLECULES = ("D05", "D08", "D12.776", "D12.644.276", "D13.444")  # polymers, enzymes, proteins, nucleic acids
_CLASSES = ("D20", "D23", "D25", "D26", "D27")  # mixtures, biological factors, materials, dosage forms, drug classes
_PROTEIN = re.compile(r"(?i)(?:protein|receptor|antigen|enzyme|factor)s?$")


def is_export(table: Table) -> bool:
    """Whether it is a table of descriptors with tree numbers, or the MEDIC vocabulary."""
    return "term" not in table.columns and any(set(layout) <= set(table.columns) for layout in (_DESCRIPTORS, _MEDIC))


def read(table: Table, notices: list[str]) -> list[Term]:
    is_medic = _MEDIC[0] in table.columns
    terms, trees = [], {}
    for _, identifier, name, synonyms, numbers in rows_of(table, _MEDIC if is_medic else _DESCRIPTORS):
        system, _, code = identifier.rpartition(":")
        kind = "drug" if not is_medic and not re.search(r"(?:^|\|)[CF]", numbers) else "condition"
        trees[code] = numbers.split("|")
        names = filter(None, (name, *synonyms.split("|")))
        terms += [Term(term, system or "MESH", code, name, kind) for term in names if code]
    require_whole(table, comments=is_medic)  # MEDIC has a line of comment under its header
    return clinical(terms, trees, notices)


def clinical(terms: list[Term], trees: dict[str, list[str]], notices: list[str]) -> list[Term]:
    """Terms with a MeSH id lose their inversions, and those of no use are left out. All others pass unchanged."""
    systems = {system for system in {term.system for term in terms} if _SYSTEM.search(system) or system == "OMIM"}
    is_mesh = [not term.always and (term.system in systems or bool(_ID.fullmatch(term.code))) for term in terms]
    if not any(is_mesh):
        return terms
    terms = [
        term._replace(term=as_written(term.term)) if mesh and "," in term.term else term
        for term, mesh in zip(terms, is_mesh, strict=True)
    ]
    trees = trees or _trees_by_name(terms)
    unwanted = {code for code, numbers in trees.items() if _is_unwanted(numbers)}
    stops = set(fold_terms(list(_stop_list())))
    medicines = set(fold_terms([term.term for term in own_terms() if term.kind == "drug"]))
    kept, general, classes = [], [], []
    for term, key, mesh in zip(terms, fold_terms([term.term for term in terms]), is_mesh, strict=True):
        if mesh and key in stops:
            general.append(term.term)
        elif mesh and term.kind == "drug" and term.code in unwanted and key not in medicines:
            classes.append(term.term)
        else:
            kept.append(term)
    reasons = {"MeSH's proteins, materials and drug classes": classes, "MeSH's most general words": general}
    notices += [left_out(reason, words) for reason, words in reasons.items() if words]
    return kept


def _is_unwanted(numbers: list[str]) -> bool:
    """Calcium and serotonin are among the biological factors too, so only a large molecule goes for one tree alone."""
    in_class = bool(numbers) and all(number.startswith(_CLASSES) for number in numbers)
    return in_class or any(number.startswith(_LARGE_MOLECULES) for number in numbers)


def _trees_by_name(terms: list[Term]) -> dict[str, list[str]]:
    """For a table with no tree numbers."""
    known = packages.mesh_trees()
    trees: dict[str, list[str]] = defaultdict(list)
    for term in terms:
        if term.kind == "drug" and not trees[term.code]:
            trees[term.code] = known.get(term.term.lower(), ["D12.776"] if _PROTEIN.search(term.term) else [])
    return trees


def _stop_list() -> Iterator[str]:
    lines = (DATA / "mesh_stop_list.txt").read_text(encoding="utf-8").splitlines()
    for word in (line for line in lines if line and not line.startswith("#")):
        yield from (word, re.sub("y$", "ies", word), re.sub("ies$", "y", word))
