"""A ranking of concepts as bars. Each name stands above its bar, so that it has the figure's whole width."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from adverso.report.figures import MAIN_LINE, Figure, draw
from adverso.report.wording import wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LETTERS = 56  # that fit the figure's width


class Bar(NamedTuple):
    name: str
    code: str
    value: float
    interval: tuple[float, float] | None = None


def bar_figure(
    name: str, title: str, note: str, bars: Sequence[Bar], axis: str, tick: Callable[[float], str]
) -> Figure:
    labels = [
        wrapped(bar.name if bar.code == bar.name or "/" not in bar.code else f"{bar.name} ({bar.code})", _LETTERS, 4)
        for bar in bars
    ]
    places = list(accumulate(1 + 0.4 * label.count("\n") for label in labels))

    def plot(axes: "Axes") -> None:
        for place, bar, label in zip(places, bars, labels, strict=True):
            axes.barh(place, bar.value, height=0.3, color=MAIN_LINE["color"], alpha=0.75)
            if bar.interval:
                axes.plot(bar.interval, [place, place], color="#24292f", linewidth=1)
            axes.text(0.01, place - 0.2, label, transform=axes.get_yaxis_transform(), fontsize=8, va="bottom")
        axes.set(xlabel=axis, yticks=[], ylim=(places[-1] + 0.4, 0.2))
        axes.xaxis.set_major_formatter(lambda value, _: tick(value))
        axes.locator_params(axis="x", nbins=5)

    return draw(name, title, note, plot, size=(4.2, 0.7 + 0.36 * places[-1]))
