"""A screen's totals as a page. As in any report, nothing on it rests on fewer than five patients."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adverso.report.html import write_page
from adverso.report.small_counts import HIDDEN, NOTE, hidden_among, masked
from adverso.report.tables import Cell, Row, Table
from adverso.report.wording import DASH, FEWEST, capital, count, is_small, percent

Facts = Mapping[str, Any]

_TABLES_NAMED = 3

NO_PROBABILITY = (
    "The rank is an order for review. It is not a probability, and a listed stay is not a confirmed reaction. "
    "A stay that is not listed may still have had one."
)


def scoring_in_words(scoring: Facts) -> str:
    return (
        f"Each finding earns the points of its kind: {scoring['possible']:.0%} of them if it is only possible, and "
        f"{scoring['historical']:.0%} if it is history. Denied, hypothetical and family mentions earn none. "
        "A stay has the points of its strongest finding, and each further one counts "
        f"{scoring['each_further']:.0%} as much as the one before. A finding that is repeated counts once."
    )


def write_screen_report(metrics: Facts, path: Path) -> None:
    commonest = metrics["commonest"]
    few = is_small(metrics["listed_patients"]) or is_small(metrics["stays"] - metrics["listed"])
    write_page(
        "screen.html",
        path,
        metrics,
        headline=_headline(metrics, few),
        remarks=[masked(note) for note in metrics["notes"]] + _set_aside(metrics),
        no_probability=NO_PROBABILITY,
        method=scoring_in_words(metrics["scoring"]),
        strongest=_strongest(metrics, few),
        listings=[
            _commonest("pairs", "Drug and reaction", commonest, "drug", "name"),
            _commonest("drugs", "Suspected drug", commonest, "drug"),
            _commonest("reactions", "Reaction in notes", commonest, "name"),
            _commonest("codes", "Diagnosis code", commonest, "name", "code"),
        ],
        small_counts=NOTE,
    )


def _headline(metrics: Facts, few: bool) -> str:
    if not metrics["listed"]:
        return "No stay has evidence of a drug reaction."
    if is_small(metrics["listed_patients"]):
        return f"The stays of fewer than {FEWEST} patients are listed for review."
    if few:
        return "Nearly all stays are listed for review."
    share = percent(metrics["listed"] / metrics["stays"])
    return f"{count(metrics['listed'])} of {count(metrics['stays'])} stays ({share}) are listed for review."


def _set_aside(metrics: Facts) -> list[str]:
    if sum(bool(line["set_aside"]) for line in metrics["ledger"]) > _TABLES_NAMED:
        return ["The import set aside rows of several tables. The ledger in metrics.json says how many, and why."]
    return [
        f"Rows of {line['table']} were set aside, and so not screened: "
        + ", ".join(f"{count(rows)} ({reason})" for reason, rows in line["set_aside"].items())
        + "."
        for line in metrics["ledger"]
        if line["set_aside"]
    ]


def _strongest(metrics: Facts, few: bool) -> Table:
    lines: list[Facts] = [*metrics["by_strongest"].values(), {"stays": metrics["stays"] - metrics["listed"]}]
    thin = [place for place, line in enumerate(lines) if is_small(line.get("patients"))]
    hidden = hidden_among([line["stays"] for line in lines[:-1]], thin)
    if few:  # the listed stays' total is not given, so it must not follow from the rest
        hidden = hidden_among([line["stays"] for line in lines], [*hidden, len(lines) - 1])
    kinds: list[Facts] = [*metrics["scoring"]["kinds"].values(), {"meaning": "None of these", "points": 0}]
    rows: list[Row] = []
    for place, (kind, line) in enumerate(zip(kinds, lines, strict=True)):
        stays = line["stays"]
        figures = [count(stays), percent(stays / metrics["stays"]) if stays else DASH]
        if place in hidden and stays:
            figures = [count(stays) if is_small(stays) else HIDDEN, DASH]
        rows.append([kind["meaning"], f"{kind['points']:g}", *figures])
    return Table("strongest", "Stays by their strongest evidence", ["Evidence", "Points", "Stays", "Share"], rows)


def _commonest(name: str, heading: str, commonest: Facts, key: str, detail: str = "") -> Table:
    """A rare line is left out whole, since its name could point to a patient."""
    rows: list[Row] = [
        [
            Cell(capital(line[key]), line[detail] if detail and line[detail] != line[key] else "", True),
            count(line["stays"]),
        ]
        for line in commonest[name]
        if line["patients"] >= FEWEST
    ]
    return Table(name, capital(name), [heading, "Stays"], rows)
