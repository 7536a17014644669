"""Models or variations, ranked across tasks."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from adverso.report.curves import legend_label
from adverso.report.figures import MAIN_LINE, Figure, draw, nth_line
from adverso.report.model_tables import flattened
from adverso.report.section import Section
from adverso.report.tables import Cell, Row, Table
from adverso.report.verdicts import SIGNIFICANT
from adverso.report.wording import DASH, Results, capital, decimal, fine, listed, model_label, p_value, percent, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Comparison = dict[str, Any]

_KEEP = "features.keep"
_MOST_IN_A_DIAGRAM, _MOST_COLUMNS, _MOST_LINES = 12, 6, 10


def comparison_section(results: Results) -> Section:
    """The page shows the last table only where it is narrow enough. It is always written as a file."""
    comparison = results["comparison"]
    figures = (
        [_diagram(comparison)] if comparison["friedman"] and len(comparison["methods"]) <= _MOST_IN_A_DIAGRAM else []
    )
    if len({method["settings"].get(_KEEP) for method in comparison["methods"]}) > 1 and comparison["tasks"]:
        figures += [_by_share(comparison, measure) for measure in ("auroc", "accuracy")] + [_by_task(comparison)]
    tables = [_ranks(comparison), _pairs(comparison), _kept(comparison), _aurocs(comparison)]
    return Section("comparison", "Across the tasks", tables, figures)


def comparison_findings(results: Results) -> list[str]:
    comparison = results["comparison"]
    left_out = [*(f"“{name}”" for name in comparison["variations_left_out"]), *comparison["tasks_left_out"]]
    return _verdict(comparison) + (
        [f"Left out of the comparison, as a variation has too few cases or controls: {listed(left_out)}."]
        if left_out
        else []
    )


def _verdict(comparison: Comparison) -> list[str]:
    if not (test := comparison["friedman"]):
        return []
    labels, best = _labels(comparison), int(np.argmin(test["mean_ranks"]))
    figures = (
        f"Friedman's test over {len(comparison['tasks'])} tasks, p {'= ' * (test['p'] >= 0.001)}{p_value(test['p'])}"
    )
    if test["p"] >= SIGNIFICANT:
        return [f"The {len(labels)} methods do not differ by more than chance could explain ({figures})."]
    beaten = [f"“{labels[other]}”" for other in range(len(labels)) if _differ(test, best, other)]
    others = [f"{len(beaten)} others"] if len(beaten) > _MOST_COLUMNS else beaten
    lead = f"and is clearly better than {listed(others)}" if others else "but is not clearly better than any one other"
    tied = np.count_nonzero(np.isclose(test["mean_ranks"], test["mean_ranks"][best])) > 1
    standing = "shares the best rank" if tied else "ranks best"
    return [f"The methods differ ({figures}). “{labels[best]}” {standing}, {lead}."]


def _labels(comparison: Comparison) -> list[str]:
    methods = comparison["methods"]
    models, variations = (len({method[key] for method in methods}) > 1 for key in ("model", "variation"))
    parts = (
        [model_label(each["model"])] * (models or not variations) + [each["variation"]] * variations for each in methods
    )
    return [capital("; ".join(own)) for own in parts]


def _differ(test: dict[str, Any], first: int, second: int) -> bool:
    pairs = (pair for pair in test["pairs"] if {pair["first"], pair["second"]} == {first, second})
    return test["p"] < SIGNIFICANT and any(pair["p_adjusted"] < SIGNIFICANT for pair in pairs)


def _ranks(comparison: Comparison) -> Table:
    test, note = comparison["friedman"], "Ranks need two tasks or more."
    rows: list[Row] = [
        [
            label,
            fine(method.get("auroc")),
            percent(method.get("accuracy")),
            decimal(test["mean_ranks"][place]) if test else DASH,
        ]
        for place, (label, method) in enumerate(zip(_labels(comparison), comparison["methods"], strict=True))
    ]
    if test:
        note = f"Rank 1 is a task's best AUROC. Friedman's χ² is {decimal(test['chi_square'])} (p {p_value(test['p'])})"
        if other := test["iman_davenport"]:
            note += f", and Iman and Davenport's F {decimal(other['f'])} (p {p_value(other['p'])})"
        note += "."
    table = Table("ranks", "Means over the tasks", ["Method", "AUROC", "Accuracy", "Rank"], rows, note)
    if comparison["repeats"]:
        return table
    return Table(table.name, table.title, ["Method", "AUROC", "Rank"], [[row[0], row[1], row[3]] for row in rows], note)


def _pairs(comparison: Comparison) -> Table:
    test, labels = comparison["friedman"] or {"pairs": [], "adjustment": ""}, _labels(comparison)
    pairs, note = test["pairs"], f"Adjusted for the number of pairs by the {test['adjustment']} procedure."
    if len(labels) > _MOST_IN_A_DIAGRAM and pairs:
        pairs = [pair for pair in pairs if int(np.argmin(test["mean_ranks"])) in (pair["first"], pair["second"])]
        note += " Only the pairs with the best method are listed."
    rows: list[Row] = [
        [
            labels[pair["first"]],
            labels[pair["second"]],
            decimal(pair["z"]),
            p_value(pair["p"]),
            p_value(pair["p_adjusted"]),
        ]
        for pair in sorted(pairs, key=lambda pair: pair["p"])
    ]
    return Table("rank_tests", "Which pairs differ?", ["First", "Second", "z", "p", "Adjusted p"], rows, note, 2)


def _kept(comparison: Comparison) -> Table:
    by_share = {method["settings"].get(_KEEP, 1): method for method in reversed(comparison["methods"])}
    shares = sorted(by_share)
    shares = sorted({shares[place] for place in np.linspace(0, len(shares) - 1, 4).round().astype(int)})
    groups = sorted(key.removeprefix("gain: ") for key in by_share[shares[-1]] if key.startswith("gain: "))
    rows: list[Row] = [
        [
            capital(group),
            fine(by_share[shares[-1]][f"gain: {group}"]),
            *(percent(by_share[s].get(f"kept: {group}")) for s in shares),
        ]
        for group in groups
    ]
    columns: Row = [
        "Features",
        Cell("Mean gain", "bits"),
        *(Cell("Share", f"of the top {share:.0%}") for share in shares),
    ]
    return Table(
        "kept", "What selection keeps", columns, rows if len(shares) > 1 else [], "Means over folds and tasks."
    )


def _aurocs(comparison: Comparison) -> Table:
    rows: list[Row] = [
        [task, *map(fine, line)] for task, line in zip(comparison["tasks"], comparison["auroc"], strict=True)
    ]
    return Table("task_aurocs", "AUROC by task", ["Task", *_labels(comparison)], rows)


def _diagram(comparison: Comparison) -> Figure:
    test, labels = comparison["friedman"], _labels(comparison)
    order = np.argsort(test["mean_ranks"], kind="stable").tolist()
    ranks, groups, reached = [test["mean_ranks"][method] for method in order], [], 0
    for first in range(len(order)):
        last = first
        while last + 1 < len(order) and not any(_differ(test, order[last + 1], one) for one in order[first : last + 1]):
            last += 1
        if last > max(first, reached):
            groups.append((first, reached := last))

    def plot(axes: "Axes") -> None:
        for place, rank in enumerate(ranks):
            axes.plot([rank, rank, 0.5], [-0.4 * len(groups) - 0.8, place, place], color="#56616d", linewidth=0.8)
            axes.plot(rank, place, "o", color=MAIN_LINE["color"], markersize=4)
        for number, (first, last) in enumerate(groups):
            ends = [ranks[first] - 0.04, ranks[last] + 0.04]
            axes.plot(ends, [-0.4 * number - 0.7] * 2, color=MAIN_LINE["color"], linewidth=3.5, solid_capstyle="butt")
        axes.set_yticks(range(len(order)), [wrapped(labels[method], 24, 3) for method in order])
        axes.set(xlim=(0.8, len(order) + 0.2), ylim=(len(order) - 0.5, -0.4 * len(groups) - 0.8), xlabel="Mean rank")
        axes.set_xticks(range(1, len(order) + 1))
        axes.xaxis.set(ticks_position="top", label_position="top")
        axes.grid(visible=False)
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)

    note = "Lower ranks are better. A bar joins methods of which no two differ clearly."
    return draw("critical_difference", "Critical differences", note, plot, size=(4.2, 1.4 + 0.42 * len(order)))


def _lines(axes: "Axes", points: dict[str, list[tuple[float, float]]], measure: str) -> None:
    for number, (label, own) in enumerate(list(points.items())[:_MOST_LINES]):
        axes.plot(
            *zip(*sorted(own), strict=True), marker="o", markersize=2.5, label=legend_label(label), **nth_line(number)
        )
    axes.set(xlabel="Share of features kept", ylabel=measure, xlim=(0, 1.03))
    axes.xaxis.set_major_formatter(lambda share, _: f"{share:.0%}")


def _by_share(comparison: Comparison, measure: str) -> Figure:
    points, name = defaultdict(list), "AUROC" if measure == "auroc" else measure
    for method in comparison["methods"]:
        others = [value for key, value in flattened(method["settings"]) if key not in (_KEEP, "models")]
        points["; ".join([model_label(method["model"]), *others])].append((method["settings"][_KEEP], method[measure]))
    title = f"Mean {name} by the share kept"
    return draw(f"{measure}_by_share", title, "", lambda axes: _lines(axes, points, capital(name)))


def _by_task(comparison: Comparison) -> Figure:
    first = comparison["methods"][0]

    def is_like_the_first(method: dict[str, Any]) -> bool:
        return method["model"] == first["model"] and method["settings"] | {_KEEP: 1} == first["settings"] | {_KEEP: 1}

    def plot(axes: "Axes") -> None:
        own = sorted(
            (each["settings"][_KEEP], place)
            for place, each in enumerate(comparison["methods"])
            if is_like_the_first(each)
        )
        for line in comparison["auroc"]:
            axes.plot(
                [share for share, _ in own],
                [line[place] for _, place in own],
                color=MAIN_LINE["color"],
                alpha=0.5,
                linewidth=0.9,
            )
        _lines(axes, {}, "AUROC")

    return draw(
        "task_auroc_by_share", "Each task by the share kept", f"{model_label(first['model'])}, a line a task.", plot
    )
