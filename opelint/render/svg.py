"""Charts as SVG to put inside a page: the same bytes each time, and no id shared with another."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from opelint.render.escaping import printable
from opelint.words import exact, shortened

INK, MUTED, FAINT = "#1b2430", "#596573", "#dfe3e8"
BLUE, GREEN, RED, AMBER = "#1f5fa8", "#14713d", "#b3261e", "#8a5a00"

_COLOURS = (BLUE, "#c4510a", GREEN, "#8e44ad", INK, "#0b8a9a", AMBER, RED)
_MARKERS = "os^DvPX"
_DASHES = ("-", "--", "-.", ":")

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "opelint",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "lines.markersize": 5,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_TAG = re.compile(r"<[^>]+>")
_ID = re.compile(r'(?<= id=")|(?<=href="#)|(?<=url\(#)')


def chart(
    name: str,
    description: str,
    draw: Callable[[Axes], object],
    *,
    width: float = 4.6,
    height: float = 2.7,
) -> Markup:
    """What `draw` puts on the axes. The default size, in inches, stays legible on a phone.

    `name` is unique in its page, and `description` is for those who cannot see the chart. Math is
    off, so a logarithmic axis needs a formatter of its own.
    """
    output = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(axes := figure.add_subplot())
        for axis in (axes.xaxis, axes.yaxis):
            _write_ticks_in_full(axis)
        figure.savefig(output, format="svg", metadata=_NO_METADATA)
    # What comes before the figure's group is a header, and a style that would reach the whole page.
    drawing = output.getvalue().partition("</defs>")[2]
    drawing = _TAG.sub(lambda tag: _ID.sub(f"{name}-", tag[0]), drawing)
    opening = Markup(
        '<svg class="chart" id="{}" role="img" aria-label="{}" viewBox="0 0 {:g} {:g}">'
    )
    return opening.format(name, printable(description), 72 * width, 72 * height) + Markup(drawing)


def _write_ticks_in_full(axis: Axis) -> None:
    """Matplotlib would put a factor such as 1e-6 in a corner, where it is overlooked."""
    if isinstance(axis.get_major_formatter(), ScalarFormatter):
        low, high = axis.get_view_interval()
        noise = 1e-9 * abs(high - low)
        axis.set_major_formatter(lambda tick, _: exact(tick if abs(tick) > noise else 0))


def label(name: str, most: int = 24) -> str:
    """A user's name for an axis or a legend."""
    return shortened(printable(name), most)


def series(index: int) -> dict[str, Any]:
    """Keywords for `Axes.plot` that tell a line from its neighbours without colour too."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }
