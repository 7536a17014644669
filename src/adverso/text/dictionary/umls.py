"""English and Chinese terms from the UMLS files MRCONSO.RRF and MRSTY.RRF."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from adverso.errors import AdversoError
from adverso.sources.files.part import explained
from adverso.sources.files.streams import open_text
from adverso.sources.reading import Reading
from adverso.text.dictionary.rows import as_written
from adverso.text.dictionary.words import Term

_CONSO_FIELDS, _STY_FIELDS = 18, 6
_LANGUAGES = ("ENG", "CHI")
_SEMANTIC_TYPES = {
    **dict.fromkeys(("T019", "T020", "T037", "T046", "T047", "T048", "T184", "T190", "T191"), "condition"),
    **dict.fromkeys(("T121", "T127", "T195"), "drug"),
    **dict.fromkeys(("T060", "T061"), "procedure"),
}
# A concept takes its code from the first of these sources that has it: the store's system, and the kind it implies.
_SOURCES = {
    "RXNORM": ("RxNorm", "drug"),
    "ATC": ("ATC", "drug"),
    "SNOMEDCT_US": ("SNOMED", ""),
    "ICD10CM": ("ICD10", "condition"),
    "ICD10": ("ICD10", "condition"),
    "ICD10PCS": ("ICD10PCS", "procedure"),
    "CPT": ("CPT4", "procedure"),
    "HPO": ("HPO", "condition"),
    "DRUGBANK": ("DrugBank", "drug"),
}
_RANKS = {source: rank for rank, source in enumerate(_SOURCES)}
_SUBSTANCES = ("IN", "PIN", "MIN", "BN")  # RxNorm's other types are products and forms
_SNOMED_KINDS = {"(disorder)": "condition", "(procedure)": "procedure"}


def files(source: Path) -> list[Path]:
    """MRCONSO.RRF, given itself or by its folder, and then MRSTY.RRF if it is there. Empty for anything else."""
    folder = source if source.is_dir() else source.parent
    if not source.is_dir() and not re.search(r"(?i)conso.*\.rrf", source.name):
        return []
    beside = sorted(folder.iterdir())
    names = [source] if source.is_file() else [path for path in beside if path.name.upper().startswith("MRCONSO.RRF")]
    return [*names[:1], *[path for path in beside if path.name.upper().startswith("MRSTY.RRF")][:1]] if names else []


def read(paths: list[Path], reading: Reading, notices: list[str]) -> list[Term]:
    typed = len(paths) > 1
    kinds: dict[str, str] = {}
    if typed:
        rows = _rows(paths[1], _STY_FIELDS, reading)
        kinds = {row[0]: _SEMANTIC_TYPES[row[1]] for row in rows if row[1] in _SEMANTIC_TYPES}
    else:
        notices.append(
            f"There is no MRSTY.RRF beside {paths[0]}, so only concepts whose source tells their kind count."
        )
    spelled: dict[tuple[str, str], None] = {}
    names: dict[str, str] = {}
    codes: dict[str, tuple[int, str, str]] = {}
    for row in _rows(paths[0], _CONSO_FIELDS, reading):
        concept, language, source, form, code, term = row[0], row[1], *row[11:15]
        if language not in _LANGUAGES or row[16] in ("O", "E", "Y") or (typed and concept not in kinds):
            continue
        spelled[concept, term := term.replace("\t", " ")] = None
        if concept not in names or (language, row[2], row[4], row[6]) == ("ENG", "P", "PF", "Y"):
            names[concept] = term
        if source in _SOURCES and (source != "RXNORM" or form in _SUBSTANCES):
            system, kind = _SOURCES[source]
            if not (system == "ICD10" and "-" in code):  # a range of codes
                codes[concept] = min(codes.get(concept, found := (_RANKS[source], system, code)), found)
            if not typed and (kind := kind or _SNOMED_KINDS.get(term.rpartition(" ")[2], "")):
                kinds.setdefault(concept, kind)
    return [
        Term(as_written(term), *codes.get(concept, (0, "UMLS", concept))[1:], names[concept], kinds[concept])
        for concept, term in spelled
        if concept in kinds
    ]


def _rows(path: Path, fields: int, reading: Reading) -> Iterator[list[str]]:
    with explained(path, reading), open_text(path, reading.encoding) as stream:
        for number, line in enumerate(io.TextIOWrapper(stream, "utf-8-sig"), 1):
            row = line.split("|")
            if len(row) in (fields, fields + 1):
                yield row
            elif line.strip():
                raise AdversoError(
                    f"{path}, line {number:,}: it does not have the {fields} fields of this UMLS file, parted by |. "
                    "Copy the file again from the release."
                )
