"""A store's profile as a page. As in a report, nothing on it rests on fewer than five patients."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adverso.report.figures import MAIN_LINE, Figure, draw
from adverso.report.html import write_page
from adverso.report.small_counts import NOTE, hidden_among, masked, shown, splits_small
from adverso.report.tables import Cell, Row, Table
from adverso.report.wording import DASH, FEWEST, capital, count, is_small, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Facts = dict[str, Any]

_LABS_LISTED = 30
_RECORDED = {"birth": "a birth date", "sex": "a sex", "race": "a race", "death": "a death on record"}


def write_profile(facts: Facts, path: Path) -> None:
    commonest = {domain: list(lines) for domain, lines in groupby(facts["commonest"], lambda line: line["domain"])}
    write_page(
        "profile.html",
        path,
        facts,
        remarks=[masked(note) for note in facts["notes"]],
        people=_people(facts),
        plots=_years(facts["years"]),
        by_domain=_domains(facts["domains"]),
        listings=[
            _codes(f"codes-{place}", capital(domain), lines) for place, (domain, lines) in enumerate(commonest.items())
        ],
        unmapped=_codes("unmapped", "The commonest unmapped codes", facts["commonest_unmapped"]),
        units=_units(facts["mixed_units"]),
        accounts=_ledger(facts["ledger"]),
        small_counts=NOTE,
    )


def _share(part: int, whole: int) -> list[str]:
    """A count and its share, unless it or the rest is small."""
    if splits_small(part, whole) or not whole:
        return [shown(part, hidden=True), DASH]
    return [count(part), percent(part / whole)]


def _people(facts: Facts) -> Table:
    everyone, hidden = facts["patients"], hidden_among(list(facts["splits"].values()))
    rows: list[Row] = [
        [f"In the {part} part", *([shown(size, True), DASH] if place in hidden else _share(size, everyone))]
        for place, (part, size) in enumerate(facts["splits"].items())
    ]
    rows += [[f"With {words}", *_share(facts["recorded"][name], everyone)] for name, words in _RECORDED.items()]
    return Table("patients", "Patients", ["Who", "Patients", "Share"], rows)


def _years(years: Sequence[Facts]) -> list[Figure]:
    drawn = [year for year in years if not is_small(year["patients"])]
    note = f"Years with fewer than {FEWEST} patients are left out." * (len(drawn) < len(years))

    def figure(measure: str, title: str) -> Figure:
        def plot(axes: "Axes") -> None:
            places = [year["year"] for year in drawn]
            axes.bar(places, [year[measure] for year in drawn], color=MAIN_LINE["color"], alpha=0.75)
            axes.set(xlabel="Year", ylabel=capital(measure), xlim=(places[0] - 1, places[-1] + 1))
            axes.locator_params(integer=True, nbins=6)
            axes.xaxis.set_major_formatter("{x:.0f}")
            axes.yaxis.set_major_formatter("{x:,.0f}")

        return draw(f"{measure}-by-year", title, note, plot, size=(4.2, 2.6))

    return [figure("patients", "Patients with an event"), figure("events", "Events")] if drawn else []


def _domains(domains: Sequence[Facts]) -> Table:
    few = [place for place, line in enumerate(domains) if is_small(line["patients"])]
    hidden = hidden_among([line["events"] for line in domains], few)
    rows: list[Row] = [
        [
            capital(line["domain"]),
            f"{line['first_day'][:4]} to {line['last_day'][:4]}" if line["first_day"] and place not in few else DASH,
            count(line["patients"]),
            shown(line["events"], place in hidden),
            *(DASH if place in few else _share(line[key], line["events"])[1] for key in ("unmapped", "by_id_only")),
        ]
        for place, line in enumerate(domains)
    ]
    note = (
        "An unmapped event has only a local code, which no other site's study or model knows. An event by id only has "
        "an OMOP concept that the vocabulary lacks, and so no name or ancestors."
    )
    columns = ["Domain", "Years", "Patients", "Events", "Unmapped", "By id only"]
    return Table("domains", "Events by domain", columns, rows, note, text_columns=2)


def _named(line: Facts) -> Cell:
    return (
        Cell(line["name"], line["code"], wraps=True) if line["name"] not in (None, line["code"]) else Cell(line["code"])
    )


def _codes(name: str, title: str, lines: Sequence[Facts]) -> Table:
    """A rare code is left out whole: a local one may be free text about its patient."""
    rows: list[Row] = [
        [_named(line), count(line["patients"]), count(line["events"])] for line in lines if line["patients"] >= FEWEST
    ]
    return Table(name, title, ["Name and code", "Patients", "Events"], rows)


def _units(lines: Sequence[Facts]) -> Table:
    labs = [list(units) for _, units in groupby(lines, lambda line: line["code"])]
    labs = [units for units in labs if any(line["patients"] >= FEWEST for line in units)]
    rows: list[Row] = []
    for units in labs[:_LABS_LISTED]:
        common = [line for line in units if line["patients"] >= FEWEST]
        listed = [f"{line['unit'] or 'no unit'} ({count(line['events'])})" for line in common]
        rows.append([_named(units[0]), "; ".join(listed + ["a rare unit"] * (len(common) < len(units)))])
    note = "Values are never converted: each unit is a feature of its own."
    note += f" {len(labs) - _LABS_LISTED:,} rarer labs are not shown." * (len(labs) > _LABS_LISTED)
    return Table("units", "Labs in several units", ["Name and code", "Units, with results"], rows, note, text_columns=2)


def _ledger(ledger: Sequence[Facts]) -> list[Table]:
    totals: list[Row] = []
    reasons: list[Row] = []
    for line in ledger:
        table, aside = Cell(line["table"], line.get("export", ""), wraps=True), line["set_aside"]
        hidden = hidden_among([line["stored"], *aside.values()])
        all_aside = shown(sum(aside.values()), 0 in hidden)
        totals.append([table, count(line["read"]), shown(line["stored"], 0 in hidden), all_aside])
        for place, (reason, rows) in enumerate(aside.items(), 1):
            examples = line.get("examples", {}).get(reason, [])[: 1 if is_small(rows) else None]
            reasons.append([table, capital(reason), _places(examples), shown(rows, place in hidden)])
    return [
        Table("ledger", "Rows of each table", ["Table", "Read", "Stored", "Set aside"], totals),
        Table(
            "set-aside", "Why rows were set aside", ["Table", "Reason", "For example", "Rows"], reasons, text_columns=3
        ),
    ]


def _places(examples: Sequence[Facts]) -> str:
    files = [(file, [str(each["row"]) for each in own]) for file, own in groupby(examples, lambda each: each["file"])]
    return "; ".join(f"{file}, row{'s' * (len(rows) > 1)} {', '.join(rows)}" for file, rows in files) or DASH
