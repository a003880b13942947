"""A bootstrap interval has no width.

## What it checks
Whether the interval of IPS, SNIPS, DR, SNDR or MRDR is a single point.

## Why it matters
It reads as certainty and means the opposite: all the rows that match the candidate happen to have
one reward, so no resample can differ.

## What to do
Read the value's interval, which allows for the reward that was not seen.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section IV-B.
"""

from collections.abc import Iterator

from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import require_rows
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import figure, listing


@rule("EST004", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def degenerate_interval(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    require_rows(evidence)
    points = {
        ESTIMATORS[name].label: interval.estimate
        for name, interval in policy.estimates.items()
        if not ESTIMATORS[name].leans_on_model and interval.width <= 1e-12 * abs(interval.estimate)
    }
    if points:
        yield Problem(
            f"Every resample gives {listing(points)} the same value, "
            f"{figure(next(iter(points.values())))}: the rows that match have equal rewards.",
            "Go by the value's own interval instead; this is not certainty.",
        )
