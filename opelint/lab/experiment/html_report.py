"""An experiment's report.html."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from opelint.lab.bandits.config import RANDOM, SEGMENTED
from opelint.lab.experiment.results import Curve, Experiment, Judgement
from opelint.render import svg
from opelint.render.tables import MARKS
from opelint.render.templating import render
from opelint.render.wording import TONES
from opelint.words import count, figure

MOST_LINES = 8
MOST_POINTS = 200
MARKERS_PER_LINE = 6
# Heights in inches: a chart's own, and what a row of its labels adds.
RELATIVE_HEIGHT, BANDIT_ROW_HEIGHT = 0.75, 0.24
CURVES_HEIGHT, LEGEND_ROW_HEIGHT = 2.6, 0.19

_QUANTITIES = {"cumulative_reward": "Cumulative reward", "rolling_mean": "Rolling mean reward"}


@dataclass(frozen=True)
class Panel:
    title: str
    cumulative: Markup
    rolling: Markup


def to_html(experiment: Experiment) -> str:
    height = RELATIVE_HEIGHT + BANDIT_ROW_HEIGHT * len(experiment.bandits)
    description = "Each bandit's relative value, with its interval"
    relative = svg.chart("relative", description, partial(_relative, experiment), height=height)
    panels = [
        Panel(title, *(_curves(experiment, names, number, kind) for kind in _QUANTITIES))
        for number, (title, names) in enumerate(_families(experiment))
    ]
    charts = {"relative": relative, "panels": panels}
    return render("experiment.html.jinja", experiment=experiment, tones=TONES, **charts)


def _families(experiment: Experiment) -> Iterator[tuple[str, list[str]]]:
    """Few enough bandits at a time that their lines can be told apart."""
    names = [name for name in experiment.bandits if experiment.log or name != RANDOM] or [RANDOM]
    families = {"All bandits": names}
    if len(names) > MOST_LINES:
        families = {"Context-free": [], "Segmented": [], "Linear": []}
        for name in names:
            kind = experiment.settings[name]["kind"]
            family = {SEGMENTED: "Segmented", "lin_": "Linear"}.get(kind[:4], "Context-free")
            families[family].append(name)
    for title, members in families.items():
        for start in range(0, len(members), MOST_LINES):
            yield title + ", continued" * bool(start), members[start : start + MOST_LINES]


def _curves(experiment: Experiment, names: Sequence[str], number: int, quantity: str) -> Markup:
    baseline = experiment.logged_curve or experiment.curves[RANDOM]
    shown = np.unique(np.linspace(0, len(experiment.steps) - 1, MOST_POINTS).round().astype(int))
    steps = np.array(experiment.steps)[shown]

    def values(curve: Curve) -> list[float]:
        return [getattr(curve, quantity)[step] for step in shown]

    def draw(axes: Axes) -> None:
        lines = axes.plot(steps, values(baseline), color=svg.MUTED, linewidth=3, alpha=0.45)
        every = max(len(steps) // MARKERS_PER_LINE, 1)
        for index, name in enumerate(names):
            style = svg.series(index)
            style.update(linewidth=1.3, markevery=(index * every // len(names), every))
            lines += axes.plot(steps, values(experiment.curves[name]), **style)
        # All panels share one scale.
        everything = np.array([values(curve) for curve in experiment.curves.values()])
        axes.update_datalim([(steps[0], y) for y in (0, *everything[np.isfinite(everything)])])
        axes.autoscale_view()
        axes.set_xlabel("rows of the log" if experiment.log else "batch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: figure(value)))
        axes.grid(axis="y")
        labels = ["the log itself" if experiment.log else RANDOM]
        labels += [_label(experiment, name) for name in names]
        axes.figure.legend(lines, labels, loc="outside lower center", ncols=2, handlelength=3)

    description = f"{_QUANTITIES[quantity]} of {count(len(names), 'bandit')}"
    height = CURVES_HEIGHT + LEGEND_ROW_HEIGHT * (len(names) // 2 + 1)
    return svg.chart(f"{quantity}-{number}", description, draw, height=height)


def _relative(experiment: Experiment, axes: Axes) -> None:
    names = experiment.ranking
    for place, name in enumerate(names):
        found = experiment.bandits[name]
        value, doubted = found.relative_value, _is_untrusted(experiment, name)
        colour = svg.MUTED if doubted else svg.BLUE
        axes.plot([value.low, value.high], [place] * 2, ":" if doubted else "-", color=colour)
        axes.plot([value.low, value.high], [place] * 2, "|", color=colour, markersize=7)
        axes.plot(
            value.estimate, place, "o", color=colour, mfc="white" if doubted else colour, ms=4
        )
    axes.axvline(1, color=svg.MUTED, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(names)), [_label(experiment, name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlim(left=min(axes.get_xlim()[0], 0))
    axes.set_xlabel("times the log's own" if experiment.log else "times random")
    axes.tick_params(axis="y", length=0)
    axes.grid()


def _is_untrusted(experiment: Experiment, name: str) -> bool:
    found = experiment.bandits[name]
    return isinstance(found, Judgement) and found.verdict == "untrusted"


def _label(experiment: Experiment, name: str) -> str:
    return f"{MARKS['untrusted']} " * _is_untrusted(experiment, name) + svg.label(name)
