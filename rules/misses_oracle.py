"""An interval misses the value measured on random traffic.

## What it checks
Whether the headline interval, or an estimator's, has no point in common with the oracle's own
interval.

## Why it matters
That estimator is biased on this log, or the two logs come from different worlds. Intervals that
lean on the reward model miss most often.

## What to do
Do not use the estimators named. If the headline is among them, check the propensities, and that
both logs cover the same period and users.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section IV-F.
"""

from collections.abc import Iterator

from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.candidate import Evaluation
from opelint.lint.rule import POOR_OVERLAP, Evidence, NotRunError, Problem, rule
from opelint.words import figure, listing


@rule("EST007", "warning", caused_by=POOR_OVERLAP)
def misses_oracle(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    oracle = evidence.oracle.values.get(policy.name) if evidence.oracle else None
    if oracle is None:
        no_log = evidence.oracle is None
        raise NotRunError(
            "no --oracle was given" if no_log else "the candidate has no oracle value"
        )
    intervals = {"the value": policy.value}
    intervals |= {ESTIMATORS[name].label: found for name, found in policy.estimates.items()}
    missed = [
        label
        for label, interval in intervals.items()
        if interval.high < oracle.low or interval.low > oracle.high
    ]
    if missed:
        yield Problem(
            f"The oracle value is {figure(oracle.estimate)} ({figure(oracle.low)} to "
            f"{figure(oracle.high)}), outside the interval of {listing(missed, most=9)}.",
            "Do not rely on those estimates from this log.",
        )
