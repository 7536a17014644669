"""A figure as SVG, drawn without pyplot and untouched by the user's Matplotlib settings."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, with dashes that still tell lines apart in black and white.
_LINES = (("#D55E00", (4, 1.5)), ("#009E73", (1, 1.2)), ("#CC79A7", (5, 1.5, 1, 1.5)), ("#E69F00", (2, 2)))
MAIN_LINE: dict[str, Any] = {"color": "#0b5c94", "linewidth": 2.0, "zorder": 3}
REFERENCE_LINE: dict[str, Any] = {"color": "#8b949e", "linewidth": 0.9, "zorder": 1}

_STYLE = {
    "svg.fonttype": "none",  # text stays text, which can be searched and read aloud
    "text.parse_math": False,
    "font.size": 9,
    "axes.edgecolor": "#8b949e",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#e8ebee",
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@dataclass(frozen=True)
class Figure:
    """`name` is unique in a report, and `svg` is a whole image that also stands as a file."""

    name: str
    title: str
    note: str
    svg: str


def draw(name: str, title: str, note: str, plot: Callable[["Axes"], None]) -> Figure:
    """Let `plot` draw on fresh axes. Whatever it labels goes into a legend below them."""
    import matplotlib.figure
    import matplotlib.style

    # The salt keeps ids apart between the figures of one page, and the same from run to run.
    with matplotlib.style.context(["default", _STYLE, {"svg.hashsalt": name}]):
        canvas = matplotlib.figure.Figure(figsize=(4.2, 4.0), layout="constrained")
        plot(canvas.add_subplot())
        canvas.legend(loc="outside lower center", ncols=2)
        drawn = io.StringIO()
        canvas.savefig(drawn, format="svg", metadata=_NO_METADATA)
    svg = drawn.getvalue()
    # Every figure numbers its groups alike, and a page may hold an id only once.
    return Figure(name, title, note, re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def other_line(number: int) -> dict[str, Any]:
    colour, dashes = _LINES[number % len(_LINES)]
    return {"color": colour, "linestyle": (0, dashes), "linewidth": 1.3, "zorder": 2}
