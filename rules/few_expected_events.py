"""The rows that speak for the candidate hold too few rewards.

## What it checks
Whether the expected number of events is at least `min_events`. For clicks, that is the effective
sample size times the logged click rate, divided by the design effect. Below 5 the overlap is weak,
whatever the setting. On a metric other than the goal it is a warning, and only that metric is
untrusted.

## Why it matters
140 effective rows sound like plenty, but at a click rate of 0.5% they hold less than one click.
The estimate then says whether that click happened, and little about the policy.

## What to do
Collect more rows or more exploration. `opelint plan` says how much.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.grades import MODERATE_EVENTS
from opelint.facts.log import MetricFacts
from opelint.lint.phrases import require_rows
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import figure


@rule("OVL003", "error", caused_by=POOR_OVERLAP, reads_weights=True)
def few_expected_events(
    evidence: Evidence,
    policy: Evaluation,
    metric: MetricFacts,
    *,
    min_events: float = MODERATE_EVENTS,
) -> Iterator[Problem]:
    require_rows(evidence)
    name = metric.metric.name
    if (events := policy.results[name].expected_events) >= min_events:
        return
    what = "reward events" if metric.is_goal else f"events of '{name}'"
    message = (
        f"Its {figure(policy.weights.ess)} effective rows hold {figure(events, 2)} expected "
        f"{what} (limit {figure(min_events)})."
    )
    if metric.is_goal:
        yield Problem(message, evidence.plans[policy.name])
    else:
        yield Problem(
            message, "Use a longer log, or watch that metric in the test.", severity="warning"
        )
