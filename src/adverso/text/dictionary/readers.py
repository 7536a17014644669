"""Users' dictionaries: which format a path has, and plain tables of terms."""

import re
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from adverso.errors import AdversoError, suggestion
from adverso.sources.reading import Reading
from adverso.sources.tables import Table, open_table
from adverso.store.codes import code_name
from adverso.text.dictionary import mesh, omop, packages, umls
from adverso.text.dictionary.rows import require_whole, rows_of
from adverso.text.dictionary.words import KINDS, Term

_REQUIRED = ("term", "system", "code", "kind")
_OPTIONAL = ("name", "reaction", "always")
_KIND_NAMES = {kind: kind for kind in KINDS} | {
    **dict.fromkeys(("disease", "diagnosis", "diagnose", "disorder", "symptom", "疾病", "诊断", "症状"), "condition"),
    **dict.fromkeys(("chemical", "medication", "medicine", "药物", "药品"), "drug"),
    **dict.fromkeys(("手术", "操作"), "procedure"),
}
_REACTIONS = ("typical", "severe", "named")
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x", "是"), True) | dict.fromkeys(
    ("", "no", "n", "false", "0", "否")
)
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")
_LONGEST_TERM = 500


def files_of(source: Path) -> list[Path]:
    """All that decide its terms."""
    if not source.exists():
        raise AdversoError(f"{source}: there is no such dictionary. Give a file, a folder or the word built-in.")
    files = umls.files(source) or [path for paths in omop.tables(source).values() for path in paths]
    if not files and source.is_dir():
        raise AdversoError(
            f"{source}: this folder has neither OMOP's CONCEPT table nor MRCONSO.RRF. Give each table of terms by name."
        )
    return [*(path if path.exists() else path.parent for path in files or [source]), packages.drug_file()]


def read_terms(source: Path, reading: Reading, notices: list[str]) -> list[Term]:
    if files := umls.files(source):
        return umls.read(files, reading, notices)
    if tables := omop.tables(source):
        return omop.read(tables, reading, notices)
    table = open_table("dictionary", source, (*_REQUIRED, *_OPTIONAL, *mesh.COLUMNS), reading=reading)
    if mesh.is_export(table):
        return mesh.read(
            open_table("dictionary", source, mesh.COLUMNS, reading=reading, tabs_are_quoted=False), notices
        )
    return mesh.clinical(list(_plain_terms(table)), {}, notices)


def _plain_terms(table: Table) -> Iterator[Term]:
    """Without a column `name`, a concept is named by its first term."""
    for column in _REQUIRED:
        table.require(column)
    concepts: dict[tuple[str, str], tuple[str, str, str]] = {}
    for position, term, system, code, kind, name, reaction, always in rows_of(table, (*_REQUIRED, *_OPTIONAL)):
        system, code = normalize("NFKC", system), normalize("NFKC", code)
        kind, reaction, always = (normalize("NFKC", word).lower().rstrip(".") for word in (kind, reaction, always))
        if not (term or system or code or kind):
            continue
        if problem := _problem(term, system, code, kind, reaction, always):
            raise AdversoError(f"{table.account.place(position)}: {problem}")
        if (system, code) not in concepts:
            own = code[len(system) + 1 :] if code.lower().startswith(f"{system.lower()}/") else code
            stored = code_name(f"{system}/{own}").split("/", 1) if "/" not in system else [system, own]
            concepts[system, code] = (stored[0], stored[1], name or term)
        system, code, first = concepts[system, code]
        kind = _KIND_NAMES[kind.removesuffix("s") if kind not in _KIND_NAMES else kind]
        yield Term(term, system, code, name or first, kind, reaction, bool(_ANSWERS[always]))
    require_whole(table)


def _problem(term: str, system: str, code: str, kind: str, reaction: str, always: str) -> str:
    if not (term and system and code and kind):
        return f"it has no {_REQUIRED[(term, system, code, kind).index('')]}. Fill it in, or remove the row."
    if kind not in _KIND_NAMES and kind.removesuffix("s") not in _KIND_NAMES:
        return f"'{kind[:40]}' is no kind. {suggestion(kind, KINDS)}"
    if reaction and reaction not in _REACTIONS:
        return f"'{reaction[:40]}' is no mark of a reaction. {suggestion(reaction, _REACTIONS)}"
    if always not in _ANSWERS:
        return f"'{always[:40]}' is no value of always. Write yes or no."
    if len(term) > _LONGEST_TERM:
        return f"the term has over {_LONGEST_TERM} characters. Give one term a row."
    if "+" in code and _ROUNDED.fullmatch(code):
        return f"a spreadsheet has rounded the code to {code}. Export it again, with the column formatted as text."
    return ""
