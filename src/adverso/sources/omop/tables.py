"""The tables of OMOP 5.3 and 5.4 that Adverso reads, and where each keeps the parts of an event."""

from dataclasses import dataclass
from importlib.resources import files

import yaml

from adverso.sources import ledger
from adverso.sources.cells import Cells
from adverso.sources.events import EventTable
from adverso.sources.notes import NoteTable
from adverso.sources.omop.concepts import WHOLE_VISITS

SPECIFICATION: dict[str, list[list[str]]] = yaml.safe_load(files(__package__).joinpath("columns.yaml").read_bytes())


@dataclass(frozen=True)
class Layout:
    """`start` and `end` are the stems of a pair of columns that end in _date and _datetime."""

    domain: str
    start: str
    end: str = ""

    @property
    def stem(self) -> str:
        """Of the columns that hold concepts."""
        return "visit_detail" if self.start == "visit_detail_start" else self.domain


EVENT_TABLES = {
    "visit_occurrence": Layout("visit", "visit_start", "visit_end"),
    "condition_occurrence": Layout("condition", "condition_start", "condition_end"),
    "drug_exposure": Layout("drug", "drug_exposure_start", "drug_exposure_end"),
    "measurement": Layout("measurement", "measurement"),
    "procedure_occurrence": Layout("procedure", "procedure", "procedure_end"),
    "observation": Layout("observation", "observation"),
    "device_exposure": Layout("device", "device_exposure_start", "device_exposure_end"),
    "visit_detail": Layout("observation", "visit_detail_start", "visit_detail_end"),  # a transfer is no admission
    "condition_era": Layout("condition", "condition_era_start", "condition_era_end"),
    "drug_era": Layout("drug", "drug_era_start", "drug_era_end"),
}
ERAS = {"condition_era": "condition_occurrence", "drug_era": "drug_exposure"}
VOCABULARY_TABLES = ("concept", "concept_relationship", "concept_ancestor")

# The tables in the order of reading. Each needs one column of every group.
REQUIRED: dict[str, list[tuple[str, ...]]] = {
    "person": [("person_id",)],
    "observation_period": [("person_id",), ("observation_period_start_date",), ("observation_period_end_date",)],
    "death": [("person_id",), ("death_date", "death_datetime")],
    **{
        name: [("person_id",), (f"{table.stem}_concept_id",), (f"{table.start}_date", f"{table.start}_datetime")]
        for name, table in EVENT_TABLES.items()
    },
    "note": [("note_id",), ("person_id",), ("note_text",)],
    "cohort": [("cohort_definition_id",), ("subject_id",), ("cohort_start_date",)],
    "concept": [("concept_id",), ("vocabulary_id",), ("concept_code",)],
    "concept_relationship": [("concept_id_1",), ("concept_id_2",), ("relationship_id",)],
    "concept_ancestor": [("ancestor_concept_id",), ("descendant_concept_id",)],
    "cdm_source": [],
}
# Sites often withhold these or some of their columns, and an import goes on without them.
OPTIONAL = ("visit_detail", "note", "cohort", "cdm_source")


def note_table(cells: Cells) -> NoteTable:
    return NoteTable(
        cells,
        note_id=cells.id("note_id"),
        subject=cells.id("person_id"),
        text=f"{cells.raw('note_text')}::varchar",
        day=cells.time("note_date"),
        moment=cells.time("note_datetime"),
        visit_id=cells.id("visit_occurrence_id"),
        title=cells.text("note_title"),
    )


def event_table(name: str, cells: Cells) -> EventTable:
    layout = EVENT_TABLES[name]
    drug = layout.domain == "drug"
    concepts = {
        "concept_id": f"{layout.stem}_concept_id",
        "source_concept_id": f"{layout.stem}_source_concept_id",
        "type_id": f"{layout.stem}_type_concept_id",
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
    labels = {label: f"nullif({cells.integer(column)}, 0)" for label, column in concepts.items()}
    labels |= {"ward_id": "null::bigint", "problem": f"case when {unreadable} then '{ledger.BAD_CONCEPT}' end"}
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
            **(_as_ward(labels) if name == "visit_detail" else labels),
            **{label: cells.text(column) for label, column in words.items()},
            **result_labels,
            "source_value": f"tidy_text({source_value}::varchar)",
            "domain": f"'{layout.domain}'",
        },
    )


def _as_ward(labels: dict[str, str]) -> dict[str, str]:
    """A part of a visit keeps no concept, or a study of admissions would match it as a descendant."""
    ward = labels["concept_id"]
    nothing_new = f"case when {ward} is null or {ward} in {WHOLE_VISITS} then 'says no more than its visit' end"
    none = dict.fromkeys(("concept_id", "source_concept_id"), "null::bigint")
    return labels | none | {"ward_id": ward, "problem": f"coalesce({labels['problem']}, {nothing_new})"}


def _source_value(layout: Layout, cells: Cells) -> str:
    value = cells.raw(f"{layout.stem}_source_value")
    # A visit's source value is often its number or the patient's, which must not become a code.
    return rf"if(regexp_matches({value}::varchar, '\d'), null, {value})" if "visit" in layout.stem else value


def _result(cells: Cells) -> tuple[tuple[str, ...], dict[str, str]]:
    """What a kind needs for results that are no plain number, such as `>6` or `positive`: its parts and its labels."""
    columns = ("value_as_number", "value_as_string", "value_source_value")
    plain = f"{cells.plain_number(columns[0])} is not null"
    signed = f"{cells.raw(columns[2])}::varchar >= '<'"  # past the digits
    parts = (plain, *(f"if(not {plain}, {cells.raw(column)}, null)" for column in columns[:2]))
    parts += (f"if(not {plain} or {signed}, {cells.raw(columns[2])}, null)",)
    texts = [f"if(is_nothing({cells.text(column)}), null, {cells.text(column)})" for column in columns]
    signs = ", ".join(f"operator_of({text})" for text in texts)
    # The source's own number may be in another unit than the row's, so it counts only with a sign, as a limit.
    limits = r"nullif(regexp_extract({}, '^\s*[<>=≤≥]+\s*(.*)$', 1), '')"
    numbers = ", ".join(cells.number(column, limits) for column in columns)
    return parts, {
        "sign": f"coalesce({signs})",
        "value": f"case when not {plain} then finite(coalesce({numbers})) end",
        "numeric": f"coalesce(isfinite({cells.number(columns[0])}), false)",
        "result_text": f"coalesce({', '.join(texts)})",
    }
