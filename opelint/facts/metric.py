"""What is measured: the goal, further metrics and guardrails."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from opelint.facts.interval import Interval, Overlap, Verdict, verdict_of

Guardrail = Literal["held", "broken", "unproven"]


@dataclass(frozen=True)
class Metric:
    name: str
    """A column, or two with a slash between them."""
    column: str
    denominator: str | None = None
    less_is_better: bool = False
    margin: float | None = None
    """For a guardrail, by what share of the baseline's value it may get worse."""

    @property
    def direction(self) -> int:
        return -1 if self.less_is_better else 1


@dataclass(frozen=True)
class MetricResult:
    """A candidate on one metric, in that metric's own units and sign."""

    verdict: Verdict
    guardrail: Guardrail | None
    overlap: Overlap
    value: Interval
    lift: Interval
    relative_lift: Interval
    """The lift as a share of the baseline's size; undefined if that may be 0."""
    expected_events: float
    baseline_value: Interval

    @classmethod
    def of(
        cls,
        metric: Metric,
        overlap: Overlap,
        value: Interval,
        lift: Interval,
        expected_events: float,
        baseline_value: Interval,
    ) -> Self:
        verdict = verdict_of(overlap, lift, metric.direction)
        guardrail = None if metric.margin is None else _guardrail(metric, lift, baseline_value)
        relative = lift.scaled(1 / baseline_value.size)
        result = cls(
            verdict, guardrail, overlap, value, lift, relative, expected_events, baseline_value
        )
        if verdict != "untrusted":
            return result
        # Events that are rare under the logger may be plain to see in the candidate's own rows.
        apart = Interval(
            lift.estimate, value.low - baseline_value.high, value.high - baseline_value.low
        )
        harmed = guardrail and _guardrail(metric, apart, baseline_value) == "broken"
        return replace(result, guardrail="broken" if harmed else guardrail).distrusted(bool(harmed))

    def distrusted(self, stays_broken: bool = False) -> Self:
        """An untrusted lift has no ends, and holds no guardrail."""
        broken = stays_broken and self.guardrail == "broken"
        return replace(
            self,
            verdict="untrusted",
            guardrail="broken" if broken else self.guardrail and "unproven",
            lift=Interval(self.lift.estimate),
            relative_lift=Interval(self.relative_lift.estimate),
        )


def _guardrail(metric: Metric, lift: Interval, baseline: Interval) -> Guardrail:
    gain = lift.scaled(metric.direction)
    # The baseline is an estimate too, so the margin is a share of the least that it may be.
    least = max(0.0, baseline.low, -baseline.high)
    if gain.low >= -(metric.margin or 0.0) * least:
        return "held"
    return "broken" if gain.high < 0 else "unproven"


def beside_goal(
    metrics: Sequence[Metric], results: Mapping[str, MetricResult]
) -> dict[str, MetricResult]:
    """The results of the further metrics, and of the goal only if it is a guardrail too."""
    return {
        metric.name: results[metric.name]
        for at, metric in enumerate(metrics)
        if at or metric.margin is not None
    }
