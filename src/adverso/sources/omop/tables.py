"""The tables of OMOP 5.3 and 5.4 that Adverso reads: their files, and where each keeps the parts of an event."""

import re
from dataclasses import dataclass
from pathlib import Path

from adverso.errors import AdversoError
from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.events import EventTable
from adverso.sources.tables import Table, open_table, table_name


@dataclass(frozen=True)
class Layout:
    """`start` and `end` are the stems of a pair of columns that end in _date and _datetime."""

    domain: str
    start: str
    end: str = ""


EVENT_TABLES = {
    "visit_occurrence": Layout("visit", "visit_start", "visit_end"),
    "condition_occurrence": Layout("condition", "condition_start", "condition_end"),
    "drug_exposure": Layout("drug", "drug_exposure_start", "drug_exposure_end"),
    "measurement": Layout("measurement", "measurement"),
    "procedure_occurrence": Layout("procedure", "procedure", "procedure_end"),
    "observation": Layout("observation", "observation"),
    "device_exposure": Layout("device", "device_exposure_start", "device_exposure_end"),
}
VOCABULARY_TABLES = ("concept", "concept_ancestor")

# Each table needs one column of every group.
_REQUIRED: dict[str, list[tuple[str, ...]]] = {
    "person": [("person_id",)],
    "observation_period": [("person_id",), ("observation_period_start_date",), ("observation_period_end_date",)],
    "death": [("person_id",), ("death_date", "death_datetime")],
    "concept": [("concept_id",), ("vocabulary_id",), ("concept_code",)],
    "concept_ancestor": [("ancestor_concept_id",), ("descendant_concept_id",)],
    "cdm_source": [],
}
_REQUIRED |= {
    name: [("person_id",), (f"{table.domain}_concept_id",), (f"{table.start}_date", f"{table.start}_datetime")]
    for name, table in EVENT_TABLES.items()
}
_OTHER_HEADINGS = ("cdm_source_name", "source_description", "year_of_birth", "gender_concept_id")

_RESULT = r"'^(<=|>=|<|>|≤|≥|=)?\s*(.*)$'"


def find_tables(folder: Path, names: tuple[str, ...] = tuple(_REQUIRED)) -> tuple[dict[str, Table], list[str]]:
    """The tables in a folder that have one of these names, and the names of its other table files."""
    if not folder.is_dir():
        cause = "this is a file" if folder.exists() else "there is no such folder"
        raise AdversoError(f"{folder}: {cause}. Give the folder that holds the OMOP files.")
    stems = {path: table_name(path) for path in sorted(folder.iterdir())}
    files = {path: stem for path, stem in stems.items() if stem and path.is_file()}
    tables = {}
    for name in names:
        if path := _file_of(name, files, list(stems)):
            expected = {*_OTHER_HEADINGS, *(column for group in _REQUIRED[name] for column in group)}
            # Athena's vocabulary files have tabs and no quoting, and some names begin with a quotation mark.
            tables[name] = open_table(name, path, expected, tabs_are_quoted=name not in VOCABULARY_TABLES)
            for group in _REQUIRED[name]:
                tables[name].require(*group)
    read = {table.path for table in tables.values()}
    return tables, [path.name for path in files if path not in read]


def _file_of(name: str, files: dict[Path, str], entries: list[Path]) -> Path | None:
    found = [path for path, stem in files.items() if stem == name]
    found = found or [path for path, stem in files.items() if re.fullmatch(rf"[^\W_]+[_. -]+{name}", stem)]
    if len(found) > 1:
        raise AdversoError(f"{found[0]} and {found[1].name} could both be the {name} table. Move one of them away.")
    parts = rf"{name}([_. -]*(part)?[_. (-]*\d.*|\.(parquet|xlsx?|zip|csv\.\w+))?"
    if not found and (unread := [path for path in entries if re.fullmatch(parts, path.name.lower())]):
        raise AdversoError(f"{unread[0]}: the {name} table must be one file, named {name}.csv, .csv.gz or .parquet.")
    return found[0] if found else None


def event_table(name: str, cells: Cells) -> EventTable:
    layout = EVENT_TABLES[name]
    drug = layout.domain == "drug"
    concepts = {
        "concept_id": f"{layout.domain}_concept_id",
        "source_concept_id": f"{layout.domain}_source_concept_id",
        "type_id": f"{layout.domain}_type_concept_id",
        "status_id": "condition_status_concept_id",
        "operator_id": "operator_concept_id",
        "answer_id": "value_as_concept_id",
        "unit_id": "unit_concept_id",
        "route_id": "route_concept_id",
    }
    words = {"unit_text": "dose_unit_source_value" if drug else "unit_source_value", "route_text": "route_source_value"}
    source_value = _source_value(layout, cells)
    result, result_labels = _result(cells)
    unreadable = " or ".join(
        f"{cells.integer(concepts[label])} is null and not is_nothing({cells.text(concepts[label])})"
        for label in ("concept_id", "type_id")
    )
    return EventTable(
        cells,
        subject=cells.id("person_id"),
        day=cells.time(f"{layout.start}_date"),
        moment=cells.time(f"{layout.start}_datetime"),
        end_day=cells.time(f"{layout.end}_date"),
        end_moment=cells.time(f"{layout.end}_datetime"),
        visit=cells.raw("visit_occurrence_id"),
        value=cells.number("value_as_number"),
        dose=cells.number("quantity") if drug else "null",
        row_id=cells.raw(f"{name}_id"),
        kind=(*map(cells.raw, (*concepts.values(), *words.values())), source_value, *result),
        labels={
            **{label: f"nullif({cells.integer(column)}, 0)" for label, column in concepts.items()},
            **{label: cells.text(column) for label, column in words.items()},
            **result_labels,
            "source_value": f"tidy_text({source_value}::varchar)",
            "domain": f"'{layout.domain}'",
            "problem": f"case when {unreadable} then '{ledger.BAD_CONCEPT}' end",
        },
    )


def _source_value(layout: Layout, cells: Cells) -> str:
    value = cells.raw(f"{layout.domain}_source_value")
    # A visit's source value is often its number or the patient's, which must not become a code.
    return rf"if(regexp_matches({value}::varchar, '\d'), null, {value})" if layout.domain == "visit" else value


def _result(cells: Cells) -> tuple[tuple[str, ...], dict[str, str]]:
    """What a kind needs for results that are no plain number, such as `>6` or `positive`: its parts and its labels."""
    columns = ("value_as_number", "value_as_string", "value_source_value")
    plain = f"try_cast({cells.raw(columns[0])} as double) is not null"
    signed = f"{cells.raw(columns[2])}::varchar >= '<'"  # past the digits
    parts = (plain, *(f"if(not {plain}, {cells.raw(column)}, null)" for column in columns[:2]))
    parts += (f"if(not {plain} or {signed}, {cells.raw(columns[2])}, null)",)
    texts = [f"if(is_nothing({cells.text(column)}), null, {cells.text(column)})" for column in columns]
    signs = ", ".join(f"nullif(regexp_extract({text}, {_RESULT}, 1), '')" for text in texts)
    # The source's own number may be in another unit than the row's, so it counts only with a sign, as a limit.
    limits = r"nullif(regexp_extract({}, '^\s*[<>=≤≥]+\s*(.*)$', 1), '')"
    numbers = ", ".join(cells.number(column, limits) for column in columns)
    return parts, {
        "sign": f"coalesce({signs})",
        "value": f"case when not {plain} then finite(coalesce({numbers})) end",
        "numeric": f"coalesce(isfinite({cells.number(columns[0])}), false)",
        "result_text": f"coalesce({', '.join(texts)})",
    }
