"""The ROC, precision-recall, calibration and decision curves."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from adverso.report.figures import REFERENCE_LINE, Figure, comparator_line, draw, nth_line
from adverso.report.wording import Results, contenders, model_label, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEGEND_WIDTH = 22  # letters that fit half a figure


@dataclass(frozen=True)
class Series:
    """One result of `evaluate`, and how to draw it."""

    label: str
    measures: dict[str, Any]
    line: dict[str, Any]

    @property
    def curves(self) -> dict[str, Any]:
        return self.measures["curves"]


def model_series(results: Results) -> list[Series]:
    """The selected model first, and comparators last."""
    others = [model for model in contenders(results) if model != results["selected"]]
    comparators = [model for model in results["models"] if model not in contenders(results)]
    lines = {model: nth_line(number) for number, model in enumerate([results["selected"], *others])}
    lines |= {model: comparator_line(number) for number, model in enumerate(comparators)}
    return [
        Series(
            legend_label(model_label(model, results)),
            results["models"][model]["test"],
            line,
        )
        for model, line in lines.items()
    ]


def legend_label(text: str) -> str:
    return wrapped(text, _LEGEND_WIDTH, 4)


def curve_figures(series: list[Series], only: Collection[str] = (), prefix: str = "") -> list[Figure]:
    """The four figures or `only` some; none if the first series has no curves. Only the first shows its intervals."""
    if not series[0].curves["roc"]:
        return []
    drawn = [one for one in series if one.curves["roc"]]
    return [
        draw(prefix + name, title, note, partial(plot, series=drawn))
        for name, title, note, plot in _FIGURES
        if not only or name in only
    ]


def _roc(axes: "Axes", series: list[Series]) -> None:
    for one in series:
        curve = one.curves["roc"]
        axes.plot(curve["false_positive_rate"], curve["sensitivity"], label=one.label, **one.line)
    axes.plot([0, 1], [0, 1], label="Chance", **REFERENCE_LINE)
    axes.set(xlabel="Non-cases flagged (1 − specificity)", ylabel="Cases flagged (sensitivity)")
    _in_percent(axes, 1, 1.01)


def _precision_recall(axes: "Axes", series: list[Series]) -> None:
    for one in series:
        curve = one.curves["precision_recall"]
        recall, precision = [0, *curve["recall"]], [curve["precision"][0], *curve["precision"]]
        axes.plot(recall, precision, drawstyle="steps-pre", label=one.label, **one.line)
    axes.axhline(series[0].measures["observed_risk"]["value"], label="Chance", **REFERENCE_LINE)
    axes.set(xlabel="Cases flagged (recall)", ylabel="Alerts that are right (precision)")
    _in_percent(axes, 1, min(1.01, 1.15 * max(max(one.curves["precision_recall"]["precision"]) for one in series)))


def _calibration(axes: "Axes", series: list[Series]) -> None:
    for one in series:
        bins = one.curves["calibration"]
        predicted, observed = [each["predicted"] for each in bins], [each["observed"]["value"] for each in bins]
        axes.plot(predicted, observed, marker="o", markersize=2 * one.line["linewidth"], label=one.label, **one.line)
    for each in series[0].curves["calibration"]:
        interval = [each["observed"]["low"], each["observed"]["high"]]
        axes.plot([each["predicted"]] * 2, interval, color=series[0].line["color"], linewidth=0.8, alpha=0.6)
    top = min(1.0, 1.05 * max(axes.dataLim.xmax, axes.dataLim.ymax))
    axes.plot([0, top], [0, top], label="Perfect", **REFERENCE_LINE)
    axes.set(xlabel="Predicted risk", ylabel="Observed risk")
    _in_percent(axes, top, top)


def _decision(axes: "Axes", series: list[Series]) -> None:
    for one in series:
        curve = one.curves["net_benefit"]
        benefit = [1000 * value for value in curve["model"]]
        axes.plot(curve["threshold"][: len(benefit)], benefit, label=one.label, **one.line)
    curve = series[0].curves["net_benefit"]
    everyone = [1000 * value for value in curve["flag_all"]]
    axes.plot(curve["threshold"], everyone, label="Flag everyone", **REFERENCE_LINE)
    axes.axhline(0, label="Flag nobody", color="#24292f", linewidth=0.9)
    axes.set(xlabel="Risk at which one would act", ylabel="Net benefit per 1,000")
    axes.set(xlim=(0, curve["threshold"][-1]), ylim=(-0.15 * everyone[0], 1.05 * everyone[0]))
    axes.xaxis.set_major_formatter(_percent_tick)


def _in_percent(axes: "Axes", right: float, top: float) -> None:
    axes.set(xlim=(0, right), ylim=(0, top))
    axes.xaxis.set_major_formatter(_percent_tick)
    axes.yaxis.set_major_formatter(_percent_tick)


def _percent_tick(share: float, _position: float) -> str:
    return f"{100 * share:g}%"


_FIGURES = (
    (
        "roc",
        "ROC curve",
        "Each point is a threshold. The nearer a curve comes to the top left corner, the better the model separates "
        "cases from non-cases.",
        _roc,
    ),
    (
        "precision_recall",
        "Precision-recall curve",
        "Catching more of the cases usually makes more of the alerts false. Flagging at random gives the flat line.",
        _precision_recall,
    ),
    (
        "calibration",
        "Calibration",
        "Up to ten groups by predicted risk. Risks can be believed where the points lie on the diagonal. Bars are 95% "
        "intervals for the heavy line.",
        _calibration,
    ),
    (
        "decision",
        "Decision curve",
        "Cases caught, less a charge for false alerts. A model helps where it lies above both flagging everyone and "
        "flagging nobody. A line ends where it would flag fewer than ten.",
        _decision,
    ),
)
