"""The rows that speak for the candidate hold too few rewards.

## What it checks
Whether the expected number of events is at least `min_events`. For clicks, that is the effective
sample size times the logged click rate, divided by the design effect. Below 5 the overlap is weak,
whatever the setting.

## Why it matters
140 effective rows sound like plenty, but at a click rate of 0.5% they hold less than one click.
The estimate then says whether that click happened, and little about the policy.

## What to do
Collect more rows or more exploration. `opelint plan` says how much.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.grades import MODERATE_EVENTS
from opelint.lint.phrases import require_rows
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import figure


@rule("OVL003", "error", caused_by=POOR_OVERLAP)
def few_expected_events(
    evidence: Evidence, policy: Evaluation, *, min_events: float = MODERATE_EVENTS
) -> Iterator[Problem]:
    require_rows(evidence)
    if policy.expected_events < min_events:
        yield Problem(
            f"Its {figure(policy.weights.ess)} effective rows hold "
            f"{figure(policy.expected_events, 2)} expected reward events "
            f"(limit {figure(min_events)}).",
            evidence.plans[policy.name],
        )
