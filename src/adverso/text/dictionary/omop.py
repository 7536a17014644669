"""Terms from an OMOP vocabulary: concepts' names and synonyms, under the codes that a store gives them."""

from collections import defaultdict
from pathlib import Path

from adverso.sources.reading import Reading
from adverso.sources.tables import Table, find_tables, open_table, table_name
from adverso.store.codes import SYSTEMS
from adverso.text.dictionary.rows import as_written, require_whole, rows_of
from adverso.text.dictionary.words import KINDS, Term

_COLUMNS = {
    "concept": ("concept_id", "concept_name", "domain_id", "vocabulary_id", "concept_code", "concept_class_id"),
    "concept_synonym": ("concept_id", "concept_synonym_name"),
    "concept_relationship": ("concept_id_1", "concept_id_2", "relationship_id"),
}
_STATUS = ("standard_concept", "invalid_reason")
# Products are left out: their names hold a strength and a form, which annotation reads as the drug's details.
_DRUG_CLASSES = ("ingredient", "precise ingredient", "brand name", "atc 5th", "")
_SAME_AS = ("maps to", "brand name of", "tradename of")


def tables(source: Path) -> dict[str, list[Path]]:
    """Those of a folder, or of the folder that holds this CONCEPT file. Empty for anything else."""
    if not source.is_dir() and table_name(source) != "concept":
        return {}
    found = find_tables(source if source.is_dir() else source.parent, _COLUMNS)
    return {name: found[name] for name in _COLUMNS if name in found} if "concept" in found else {}


def read(paths: dict[str, list[Path]], reading: Reading, notices: list[str]) -> list[Term]:
    """Standard concepts come first. Any other takes the standard concept that it maps to, if there is just one."""
    opened = {name: _open(name, files, reading) for name, files in paths.items()}
    standard: dict[str, Term] = {}
    others: dict[str, Term] = {}
    columns = (*_COLUMNS["concept"], *_STATUS)
    for _, number, name, domain, system, code, sort, status, invalid in rows_of(
        opened["concept"], columns, domain_id=KINDS
    ):
        kind = domain.lower()
        if name and code and invalid not in ("D", "U") and (kind != "drug" or sort.lower() in _DRUG_CLASSES):
            term = Term(name, SYSTEMS.get(system, system), code, name, kind)
            (standard if status == "S" else others)[number] = term
    names = [(number, term.term) for number, term in (*standard.items(), *others.items())]
    concepts = standard | others
    if "concept_relationship" in opened:
        targets = defaultdict(set)
        links = ("concept_id_1", "concept_id_2", "invalid_reason")
        for _, source, target, invalid in rows_of(opened["concept_relationship"], links, relationship_id=_SAME_AS):
            if source in others and target in standard and invalid not in ("D", "U"):
                targets[source].add(target)
        concepts |= {source: standard[found.pop()] for source, found in targets.items() if len(found) == 1}
    if "concept_synonym" in opened:
        synonyms = rows_of(opened["concept_synonym"], _COLUMNS["concept_synonym"])
        names += [(number, name) for _, number, name in synonyms if number in concepts and name]
    else:
        notices.append(f"{paths['concept'][0].parent} has no CONCEPT_SYNONYM table, so only concepts' names are found.")
    for table in opened.values():
        require_whole(table)
    return [concepts[number]._replace(term=as_written(name)) for number, name in names]


def _open(name: str, paths: list[Path], reading: Reading) -> Table:
    table = open_table(name, paths, (*_COLUMNS[name], *_STATUS), reading=reading, tabs_are_quoted=False)
    for column in _COLUMNS[name][:5]:
        table.require(column)
    return table
