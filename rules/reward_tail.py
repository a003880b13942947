"""A few very large rewards dominate the log.

## What it checks
A log-normal curve through the upper rewards says what share of their mean lies beyond the largest
that a log of this size can be expected to hold. It is a warning when that share is above
`max_unseen`, or when one row holds over `max_share` of all the reward; and an error above
`fatal_unseen`, where widening the interval no longer makes it cover. It needs `min_events` rewards
above the median, and does not apply to clicks, ratings or capped rewards.

## Why it matters
The mean of heavy-tailed revenue is decided by orders so large that the log may hold none of them.
An interval drawn from the orders that it does hold is then too low and too narrow.

## What to do
Cap the reward at a value that the business accepts, or evaluate its logarithm or the conversion,
and look at the largest orders separately.
"""

from collections.abc import Iterator

from opelint.facts.log import MetricFacts
from opelint.lint.phrases import require_rows
from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.words import percent


# Judgements, as the tail is extrapolated; 30 is the usual rule of thumb for a sample.
@rule("LOG008", "warning", stage="log", caused_by=("LOG001", "LOG002"))
def reward_tail(
    evidence: Evidence,
    metric: MetricFacts,
    *,
    max_share: float = 0.2,
    max_unseen: float = 0.3,
    fatal_unseen: float = 0.8,
    min_events: float = 30,
) -> Iterator[Problem]:
    require_rows(evidence)
    tail = metric.rewards.tail
    if tail is None:
        return
    if tail.events < min_events:
        raise NotRunError(f"only {tail.events} rewards lie above the median")
    if tail.unseen_share > max_unseen or tail.top_share > max_share:
        fatal = tail.unseen_share > fatal_unseen
        yield Problem(
            f"The largest reward in column '{metric.metric.column}' holds "
            f"{percent(tail.top_share)} of the total (limit {percent(max_share)}), and rewards too "
            f"rare to be in this log may make up {percent(tail.unseen_share)} of the true mean "
            f"(limit {percent(fatal_unseen if fatal else max_unseen)}).",
            "Cap the rewards, or evaluate conversions; the intervals are wide until then.",
            severity="error" if fatal else "warning",
        )
