"""What the models rely on, over the whole cohort."""

from typing import Any

from adverso.report.bars import Bar, bar_figure
from adverso.report.figures import Figure
from adverso.report.section import Section
from adverso.report.tables import Cell, Row, Table, estimate_cell
from adverso.report.wording import DASH, Results, capital, count, decimal, model_label

_LISTED = 10
_DIRECTIONS = {1: "raises", -1: "lowers", 0: ""}


def importance_section(results: Results) -> Section:
    """The attention tables are only written as files, since their figures show the same."""
    by_model = {model: lines for model, lines in results["importance"]["permutation"]["models"].items() if lines}
    by_model = dict(sorted(by_model.items(), key=lambda item: item[0] != results["selected"]))
    domains = (results["importance"]["attention"] or {"domains": {}})["domains"]
    figures = [_permutation_figure(model, lines) for model, lines in by_model.items()]
    figures += [_attention_figure(domain, lines) for domain, lines in domains.items()]
    return Section(
        "importance", "What the models rely on", [_permutation_table(by_model), _attention_table(domains)], figures
    )


def _permutation_figure(model: str, lines: list[dict[str, Any]]) -> Figure:
    bars = [
        Bar(line["name"], line["code"], (rise := line["importance"])["value"], (rise["low"], rise["high"]))
        for line in lines[:_LISTED]
    ]
    axis = "Rise in log loss when shuffled"
    return bar_figure(f"importance_{model}", model_label(model), "", bars, axis, lambda share: f"{100 * share:g}%")


def _attention_figure(domain: str, lines: list[dict[str, Any]]) -> Figure:
    bars = [Bar(line["name"], line["code"], line["attention"]) for line in lines]
    return bar_figure(f"attention_{domain}", capital(domain), "", bars, "Mean attention in cases", "{:g}".format)


def _permutation_table(by_model: dict[str, list[dict[str, Any]]]) -> Table:
    leading = {line["code"]: line for lines in reversed(by_model.values()) for line in lines[:_LISTED]}
    by_code = [{line["code"]: line for line in lines} for lines in by_model.values()]
    rows: list[Row] = [
        [
            Cell(line["name"], code if "/" in code else ""),
            _direction(by_code[0][code]),
            *(estimate_cell(own[code]["importance"], lambda share: f"{decimal(100 * share, 1)}%") for own in by_code),
        ]
        for code, line in sorted(leading.items(), key=lambda item: -by_code[0][item[0]]["importance"]["value"])
    ]
    note = (
        "Every concept in some model's top ten, with 95% intervals. The direction is that of the first model: what "
        "having the concept, or a higher value, does to the risk. A nearly perfect model has almost no loss to begin "
        "with, so its rises can be far above 100%."
    )
    columns = ["Name and code", "Direction", *map(model_label, by_model)]
    return Table("importance", "Rise in log loss when a concept is shuffled", columns, rows, note, text_columns=2)


def _direction(line: dict[str, Any]) -> str:
    if not (word := _DIRECTIONS[line["direction"]]):
        return DASH
    if line["code"] == "female":
        return f"Female {word}"
    return capital(word) if line["measure"] in ("ordered", "seen", "repeats", "count") else f"Higher {word}"


def _attention_table(domains: dict[str, list[dict[str, Any]]]) -> Table:
    rows: list[Row] = [
        [domain, Cell(line["name"], line["code"]), decimal(line["attention"], 4), count(line["cases"])]
        for domain, lines in domains.items()
        for line in lines
    ]
    return Table("attention", "Attention", ["Domain", "Name and code", "Attention", "Cases"], rows, text_columns=2)
