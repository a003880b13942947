"""The review's charts. Shapes and labels carry their meaning, so that colour is never needed."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from opelint.decide.records import Candidate, ReportData
from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.candidate import Driver
from opelint.facts.interval import Bin
from opelint.facts.oracle import Contribution, OracleFacts
from opelint.lint.phrases import when
from opelint.render import svg
from opelint.render.outcome_tables import on_oracle, place
from opelint.render.question import direction, has_baseline_value
from opelint.render.reliance import has_stretch
from opelint.render.standing import caveat, in_order, standing, standing_cell, trusted
from opelint.render.tables import chance
from opelint.words import exact, figure

MOST_ROWS = 12
MOST_LINES = 4

_LOOKS: dict[str, dict[str, Any]] = {
    "better": {"color": svg.GREEN, "marker": "^"},
    "inconclusive": {"color": svg.BLUE, "marker": "o", "markerfacecolor": "white"},
    "worse": {"color": svg.RED, "marker": "v"},
    "ruled out": {"color": svg.RED, "marker": "X"},
}
_PLAIN_HEIGHT = 2.7


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: Markup


def charts(report: ReportData) -> dict[str, Chart]:
    """Those for which the report has something to draw, by name."""
    drawn: dict[str, Chart] = {}

    def add(
        name: str, title: str, caption: str, draw: Callable[[Axes], None], rows: int = 0
    ) -> None:
        height = 0.9 + 0.27 * max(rows, 2) if rows else _PLAIN_HEIGHT
        drawn[name] = Chart(title, caption, svg.chart(name, title, draw, height=height))

    if not report.log.used_rows:
        return drawn
    policies = in_order(report)
    if not report.log.has_amounts and (bars := _positive(report.log.propensities.histogram)):
        caption = "Rows with a small propensity can get a large weight."
        add("propensities", "Logged propensities", caption, partial(_propensities, bars))
    if (shown := policies[:MOST_ROWS]) and has_baseline_value(report):
        caption = "Lines are 95% intervals. The verdict compares the same rows, so it can be "
        caption += "clear where intervals overlap." + _of(shown, policies)
        caption += " These are of the whole log, and lifts are not." * has_stretch(report)
        add("values", "Values", caption, partial(_values, report, shown), len(shown) + 1)
    if shown := [policy for policy in trusted(policies) if policy.periods][:MOST_LINES]:
        caption = "The band is the first candidate's 95% interval in each period."
        if shown[0].lift_since or shown[0].lift_until:
            caption += " Its verdict leaves out the hatched periods."
        add(
            "periods",
            "Lift over time",
            caption + _of(shown, trusted(policies)),
            partial(_periods, report, shown),
        )
    if shown := [policy for policy in policies if _positive(policy.weights.histogram)][:MOST_LINES]:
        caption = "A long tail to the right means that a few rows decide."
        add("weights", "Weights", caption + _of(shown, policies), partial(_weights, shown))
    modelled = [policy for policy in policies if policy.decomposition]
    if shown := modelled[:MOST_LINES]:
        caption = "From the model alone to DR. The band is the first candidate's interval, which "
        caption += "leaves out the model's error." + _of(shown, modelled)
        add("tau-sweep", "Switch-DR as tau grows", caption, partial(_tau_sweep, shown))
    if shown := modelled[: MOST_ROWS // 2]:
        caption = "DR is the model's value plus a correction from the log." + _of(shown, modelled)
        draw = partial(_decomposition, shown)
        add("decomposition", "What DR is made of", caption, draw, len(shown) + 2)
    if (sound := trusted(policies)) and (parts := sound[0].drivers) and not has_stretch(report):
        title = f"Where the lift of '{sound[0].name}'{caveat(sound[0])} comes from"
        draw = partial(_contributions, parts, "Part in the lift")
        add("drivers", title, "The actions with the largest parts.", draw, len(parts))
    if (oracle := report.oracle) and (ranked := on_oracle(report)):
        best, scored = ranked[0], len(oracle.estimators)
        if cells := best.oracle_contributions:
            title = f"Where the oracle value of '{best.name}' comes from"
            draw = partial(_contributions, cells, "Part in the value")
            add("contributions", title, "The actions with the largest parts.", draw, len(cells))
        caption = "The mean distance from the oracle's values. Less is better."
        add("errors", "Estimator error", caption, partial(_errors, oracle), scored)
        if len(oracle.ranking) > 1:
            caption = "The share of resamples in which an estimator picks the oracle's best."
            add("top-1", "Top-1 accuracy", caption, partial(_top1, oracle), scored)
        if oracle.tau_errors:
            caption = "The mean distance from the oracle's values."
            add("tau-errors", "Switch-DR's error", caption, partial(_tau_errors, oracle))
    return drawn


def _of(shown: Sequence[Candidate], policies: Sequence[Candidate]) -> str:
    return f" The first {len(shown)} of {len(policies)} candidates." * (len(shown) < len(policies))


def _name(policy: Candidate) -> str:
    return svg.label(policy.name, 20) + caveat(policy)


def _rows(axes: Axes, labels: Sequence[str], measure: str) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.set_xlabel(measure)
    axes.grid(axis="x")


def _legend(axes: Axes, handles: Iterable[Any], labels: Sequence[str]) -> None:
    # Some versions of matplotlib hide a label that starts with an underscore.
    spaced = [f" {label}" for label in labels]
    axes.figure.legend(handles, spaced, loc="outside upper center", ncols=2, fontsize=8)


def _values(report: ReportData, policies: Sequence[Candidate], axes: Axes) -> None:
    baseline, goal = report.baseline_value, report.log.goal
    axes.axvline(baseline.estimate, color=svg.INK, linestyle="--", linewidth=1)
    axes.plot([baseline.low, baseline.high], [0, 0], color=svg.INK)
    axes.plot(baseline.estimate, 0, color=svg.INK, marker="s")
    for row, policy in enumerate(policies, 1):
        if policy.verdict == "untrusted":
            axes.annotate(
                "untrusted: no usable estimate",
                (0.02, row),
                xycoords=("axes fraction", "data"),
                color=svg.AMBER,
                style="italic",
                va="center",
                backgroundcolor="white",
            )
            continue
        look = _LOOKS[standing(policy)]
        axes.plot([policy.value.low, policy.value.high], [row, row], color=look["color"])
        axes.plot([policy.value.estimate], [row], markersize=6, **look)
    names = (f"{svg.label(policy.name)} {standing_cell(policy).text[0]}" for policy in policies)
    first = f"{svg.label(report.baseline)} (baseline)" if report.baseline else "logging policy"
    _rows(axes, [first, *names], f"{svg.label(goal.name)} ({direction(goal)})")


def _periods(report: ReportData, policies: Sequence[Candidate], axes: Axes) -> None:
    first = policies[0]
    starts = [period.start for period in first.periods]
    times = [datetime.fromisoformat(start).timestamp() for start in starts]
    for at, policy in enumerate(policies):
        axes.plot(times, [period.lift.estimate for period in policy.periods], **svg.series(at))
    _legend(axes, axes.lines, [_name(policy) for policy in policies])
    lows, highs = zip(*((each.lift.low, each.lift.high) for each in first.periods), strict=True)
    axes.fill_between(times, lows, highs, color=svg.BLUE, alpha=0.13, linewidth=0)
    half = min((later - earlier for earlier, later in pairwise(times)), default=1) / 2
    for time, start in zip(times, starts, strict=True):
        if start < (first.lift_since or start) or (first.lift_until and start >= first.lift_until):
            axes.axvspan(
                time - half,
                time + half,
                fill=False,
                hatch="//",
                color=svg.MUTED,
                alpha=0.4,
                linewidth=0,
            )
    axes.axhline(0, color=svg.INK, linewidth=0.8)
    ticks = range(0, len(times), math.ceil(len(times) / 4))
    axes.set_xticks(
        [times[at] for at in ticks], [when(starts[at]).replace("T", "\n") for at in ticks]
    )
    axes.set_ylabel(f"Lift in {svg.label(report.log.goal.name)}")
    axes.grid(axis="y")


def _decades(axes: Axes, measure: str, rows: str) -> None:
    """For what was drawn at its logarithm, against a count of rows."""
    axes.set_xlim(math.floor(axes.dataLim.x0), math.floor(axes.dataLim.x1) + 1)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(lambda power, _: figure(10.0**power))
    axes.set_yscale("log")
    axes.set_ylim(0.6, 2 * axes.dataLim.y1)
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel=measure, ylabel=rows)
    axes.grid(axis="y")


def _propensities(bars: Sequence[Bin], axes: Axes) -> None:
    starts, rows = [math.log10(bar.low) for bar in bars], [bar.rows for bar in bars]
    axes.bar(starts, rows, math.log10(2), align="edge", color=svg.BLUE, edgecolor="white")
    _decades(axes, "Propensity", "Rows")


def _weights(policies: Sequence[Candidate], axes: Axes) -> None:
    for at, policy in enumerate(policies):
        bars = _positive(policy.weights.histogram)[::-1]
        heavier = list(accumulate(bar.rows for bar in bars))
        axes.step([math.log10(bar.low) for bar in bars], heavier, where="post", **svg.series(at))
    _legend(axes, axes.lines, [_name(policy) for policy in policies])
    _decades(axes, "Weight", "Rows with at least this weight")


def _positive(bars: Sequence[Bin]) -> list[Bin]:
    return [bar for bar in bars if bar.low]


def _taus(axes: Axes, labels: Sequence[str], measure: str) -> None:
    step = math.ceil(len(labels) / 11)
    places = range(len(labels))[::-step]
    axes.set_xticks(places, [labels[at] for at in places])
    axes.set(xlabel="Tau", ylabel=measure)
    axes.grid(axis="y")


def _tau_sweep(policies: Sequence[Candidate], axes: Axes) -> None:
    curves = [[*policy.tau_sweep, policy.estimates["dr"]] for policy in policies]
    for at, curve in enumerate(curves):
        axes.plot([point.estimate for point in curve], **svg.series(at))
    lows, highs = zip(*((point.low, point.high) for point in curves[0]), strict=True)
    axes.fill_between(range(len(lows)), lows, highs, color=svg.BLUE, alpha=0.13, linewidth=0)
    _legend(axes, axes.lines, [_name(policy) for policy in policies])
    _taus(axes, [*(exact(point.tau) for point in policies[0].tau_sweep), "DR"], "Estimate")


def _tau_errors(oracle: OracleFacts, axes: Axes) -> None:
    axes.plot([point.mean_absolute_error for point in oracle.tau_errors], **svg.series(0))
    axes.axhline(0, color=svg.MUTED, linewidth=0.8)
    _taus(axes, [exact(point.tau) for point in oracle.tau_errors], "Mean absolute error")


def _decomposition(policies: Sequence[Candidate], axes: Axes) -> None:
    parts = [policy.decomposition for policy in policies if policy.decomposition]
    rows = range(len(parts))
    model = axes.barh(
        [row - 0.18 for row in rows], [part.direct for part in parts], 0.36, color=svg.BLUE
    )
    correction = axes.barh(
        [row + 0.18 for row in rows],
        [part.correction for part in parts],
        0.36,
        color="white",
        edgecolor=svg.INK,
        linewidth=0.8,
    )
    axes.axvline(0, color=svg.MUTED, linewidth=0.8)
    _legend(axes, [model, correction], ["Model (DM)", "Correction"])
    _rows(axes, [_name(policy) for policy in policies], "Value")


def _bars(
    axes: Axes,
    bars: Sequence[tuple[str, float]],
    measure: str,
    show: Callable[[float], str] = figure,
) -> None:
    """Each bar's figure stands in a column at the right, clear of the bars and their names."""
    labels, values = zip(*bars, strict=True)
    axes.barh(range(len(bars)), values, 0.6, color=svg.BLUE)
    axes.axvline(0, color=svg.MUTED, linewidth=0.8)
    for row, value in enumerate(values):
        axes.annotate(show(value), (1.03, row), xycoords=("axes fraction", "data"), va="center")
    _rows(axes, labels, measure)


def _contributions(parts: Sequence[Driver | Contribution], measure: str, axes: Axes) -> None:
    _bars(axes, [(svg.label(place(part)), part.contribution) for part in parts], measure)
    axes.set_ylabel("Action")


def _errors(oracle: OracleFacts, axes: Axes) -> None:
    scores = oracle.estimators.items()
    bars = [(ESTIMATORS[name].label, score.mean_absolute_error) for name, score in scores]
    _bars(axes, bars, "Mean absolute error")


def _top1(oracle: OracleFacts, axes: Axes) -> None:
    scores = oracle.estimators.items()
    bars = [(ESTIMATORS[name].label, score.top1_accuracy) for name, score in scores]
    _bars(axes, bars, "Share of resamples", chance)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
