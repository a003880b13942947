"""Candidates against metrics, at a glance."""

from collections.abc import Sequence
from dataclasses import replace

from opelint.decide.records import Candidate, ReportData
from opelint.facts.interval import Interval
from opelint.facts.metric import Metric, MetricResult
from opelint.render.question import direction
from opelint.render.standing import GUARDRAILS, named
from opelint.render.tables import (
    WITHHELD,
    Cell,
    DisplayTable,
    interval_cell,
    lift_cell,
    verdict_cell,
)
from opelint.words import baseline_name, figure

_GUARDRAIL_NOTE = (
    "A guardrail is held if it is proven within its margin, broken if it is proven worse and not "
    "held, and otherwise unproven."
)


def scorecard(report: ReportData, policies: Sequence[Candidate]) -> DisplayTable:
    """A row per metric and a column per trusted candidate; empty if the goal is all there is.

    The goal comes first, and then the guardrails.
    """
    title = f"Each metric against {baseline_name(report.baseline)}"
    if not (policies and policies[0].metrics):
        return DisplayTable(title, [], [])
    goal = report.log.goal
    rows = [
        [
            Cell(goal.name, f"goal, {direction(goal)}"),
            _baseline(report.baseline_value),
            *(_judged(policy) for policy in policies),
        ]
    ]
    notes = []
    for name in sorted(first := policies[0].metrics, key=lambda name: not first[name].guardrail):
        metric, results = report.log.metrics[name].metric, [each.metrics[name] for each in policies]
        is_known = any(result.verdict != "untrusted" for result in results)
        baseline = _baseline(results[0].baseline_value) if is_known else Cell(WITHHELD)
        rows.append([Cell(name, role(metric)), baseline, *map(result_cell, results)])
        if metric.margin is not None:
            notes = [_GUARDRAIL_NOTE]
    return DisplayTable(title, ["Metric", "Baseline", *map(named, policies)], rows, notes)


def role(metric: Metric) -> str:
    """What a reader must know of a further metric; nothing if it is just watched to go up."""
    parts = ["guardrail"] * (metric.margin is not None)
    if metric.margin:
        parts.append(f"margin {figure(100 * metric.margin)}%")
    parts += [direction(metric)] * metric.less_is_better
    return ", ".join(parts)


def result_cell(result: MetricResult) -> Cell:
    """For a guardrail, its state takes the place of the verdict."""
    cell = _judged(result)
    if result.guardrail is None:
        return cell
    mark, look = GUARDRAILS[result.guardrail]
    return replace(cell, state=f"{mark} {result.guardrail}", verdict=look)


def _judged(result: Candidate | MetricResult) -> Cell:
    is_trusted = result.verdict != "untrusted"
    cell = lift_cell(result.lift, result.relative_lift) if is_trusted else Cell(WITHHELD)
    return replace(cell, state=verdict_cell(result.verdict).text, verdict=result.verdict)


def _baseline(value: Interval) -> Cell:
    return Cell(interval_cell(value).text)
