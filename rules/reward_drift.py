"""The mean reward changes over the time of the log.

## What it checks
Two things, both beyond `min_z` standard errors. Whether a line through the means of whole days
rises or falls by more than `max_trend` of the mean absolute reward. And whether the newest hours
earned less than `max_newest` of what the same hours earned on earlier days. It needs two whole
days.

## Why it matters
An estimate describes the period of the log. If rewards drift, the A/B test will meet another
world; and if the newest rows still await their conversions, every value is too low.

## What to do
End the log before the attribution window of its last row closes. For a trend, check the recent
days on their own.
"""

from collections.abc import Iterator

from opelint.facts.log import MetricFacts
from opelint.lint.phrases import require_column
from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.words import count, figure, percent


# Judgements: days differ by more than chance gives, so a change must be both large and sure.
@rule("LOG009", "warning", stage="log", caused_by=("LOG001", "LOG002"))
def reward_drift(
    evidence: Evidence,
    metric: MetricFacts,
    *,
    max_trend: float = 0.2,
    max_newest: float = 0.6,
    min_z: float = 3.5,
) -> Iterator[Problem]:
    require_column(evidence, "timestamp")
    column = metric.metric.column
    if metric.drift is None:
        raise NotRunError("the log's times span less than two days")
    trend, newest = metric.drift.trend, metric.drift.newest
    if newest.z < -min_z and 0 <= newest.after < max_newest * newest.before:
        yield Problem(
            f"The mean '{column}' of the newest {count(newest.span, 'hour')} is "
            f"{figure(newest.after)}, against {figure(newest.before)} at the same hours of earlier "
            "days. Those rows may still await their rewards.",
            "End the log earlier, so that every row has had its full attribution window.",
        )
    elif abs(trend.z) > min_z and (
        abs(trend.after - trend.before) > max_trend * metric.rewards.mean_absolute
    ):
        yield Problem(
            f"The mean '{column}' trends from {figure(trend.before)} to {figure(trend.after)} over "
            f"{count(trend.span, 'day')} (limit {percent(max_trend)}).",
            "Check the most recent days on their own; they are the best guide to a test.",
        )
