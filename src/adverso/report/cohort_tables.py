"""Tables of who is in the cohort, and how they got there."""

from collections.abc import Iterable
from typing import Any

from adverso.report.tables import Cell, Row, Table
from adverso.report.wording import DASH, Results, capital, count, decimal, p_value, percent, row_noun

_PARTS = {"all": "All", "cases": "Cases", "non_cases": "Non-cases", "lost": "Lost"}


def attrition(results: Results) -> Table:
    steps = results["cohort"]["attrition"]
    measures = {"patients": "Patients", "rows": "Episodes", "cases": "Outcomes"}
    if all(step["rows"] in (None, step["patients"]) for step in steps):
        del measures["rows"]
    rows: list[Row] = [[capital(step["description"]), *_left_and_remaining(step, measures)] for step in steps]
    rows.append(["The cohort", *(text for measure in measures for text in ("", count(steps[-1][measure])))])
    headings = [Cell(heading, side) for heading in measures.values() for side in ("left out", "remaining")]
    return Table("attrition", "Attrition", ["Step", *headings], rows, marked_row=len(rows) - 1)


def matched(cohort: Results, role: str) -> Table:
    concepts, title = cohort["matched"][role], "Commonest products" if role == "exposure" else "Commonest diagnoses"
    rows: list[Row] = [[Cell(each["name"] or each["code"], each["code"]), count(each["patients"])] for each in concepts]
    return Table(f"matched_{role}", title, ["Name and code", "Patients"], rows)


def characteristics(results: Results) -> Table:
    entries = results["cohort"]["characteristics"]
    parts = [part for part in _PARTS if entries and (part != "lost" or entries[0]["lost"]["rows"])]
    headings = [Cell(_PARTS[part], f"n = {count(entries[0][part]['rows'])}") for part in parts]
    rows = [
        [
            capital(entry["name"]),
            *(_summary(entry[part]) for part in parts),
            decimal(entry["standardised_difference"]),
            p_value(entry["p"]),
        ]
        for entry in entries
    ]
    note = (
        "Mean and SD, or count and share. The last two columns compare cases with non-cases, by Welch's "
        "t-test or Fisher's exact test. A standardised difference beyond ±0.1 is usually read as an imbalance."
    )
    if row_noun(results) != "patient":
        note += " The tests use one episode of each patient, drawn at random."
    columns: Row = ["Characteristic", *headings, "Standardised difference", "p"]
    return Table("characteristics", "Characteristics", columns, rows, note)


def _left_and_remaining(step: dict[str, Any], measures: Iterable[str]) -> list[str]:
    return [count(step[key]) for measure in measures for key in (f"{measure}_removed", measure)]


def _summary(part: dict[str, Any]) -> str | Cell:
    if "count" in part:
        return Cell(count(part["count"]), percent(part["share"])) if part["rows"] else DASH
    details = [] if part["sd"] is None else [f"SD {decimal(part['sd'], 1)}"]
    if part["missing"]:
        details.append(f"{count(part['missing'])} missing")
    return Cell(decimal(part["mean"], 1), ", ".join(details), wraps=len(details) > 1)
