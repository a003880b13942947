"""An estimate lies outside the range of the rewards.

## What it checks
Whether each estimate lies between the smallest and the largest reward of the log. It is shown as
it is, not clamped.

## Why it matters
No policy can earn that. The estimator's noise is larger than the thing that it measures.

## What to do
Read the value, which is a weighted mean of real rewards.
"""

from collections.abc import Iterator

from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import require_rows
from opelint.lint.rule import POOR_OVERLAP, Evidence, NotRunError, Problem, rule
from opelint.words import figure, listing


@rule("EST005", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def impossible_estimate(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    require_rows(evidence)
    if evidence.log.goal.denominator:
        raise NotRunError("the goal is a ratio")
    low, high = evidence.log.rewards.min, evidence.log.rewards.max
    rounding = 1e-9 * max(abs(low), abs(high))
    impossible = [
        f"{ESTIMATORS[name].label} is {figure(interval.estimate)}"
        for name, interval in policy.estimates.items()
        if interval.estimate < low - rounding or interval.estimate > high + rounding
    ]
    if impossible:
        yield Problem(
            f"{listing(impossible, most=8)}, but rewards run from {figure(low)} to {figure(high)}.",
            "Go by the value instead, which is a mean of real rewards.",
        )
