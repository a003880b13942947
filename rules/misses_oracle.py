"""An interval misses the value measured on random traffic.

## What it checks
Whether the value's interval has no point in common with the oracle's. That is an error if the gap
is over `min_z` standard errors, which is raised for the number of candidates, or if the candidate
would not keep its verdict at the oracle's value. It is a warning otherwise, and also if only IPS,
SNIPS, DR, SNDR or MRDR is that far off. The other estimators leave the model's error out of their
intervals, and are expected to miss.

## Why it matters
A candidate that was fitted on this log is credited with its luck here, and not on the oracle's
traffic. Otherwise the propensities are wrong, or the two logs come from different worlds.

## What to do
Check that the candidate has not seen this log, that the propensities are right, and that both logs
cover the same period and users.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section IV-F.
"""

import math
from collections.abc import Iterator
from statistics import NormalDist

from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.candidate import Evaluation
from opelint.facts.interval import LARGEST_Z, Interval
from opelint.lint.rule import POOR_OVERLAP, Evidence, NotRunError, Problem, rule
from opelint.words import figure, listing

_NORMAL = NormalDist()
Z_95 = _NORMAL.inv_cdf(0.975)
"""Half of a 95% interval, in standard errors."""


# 2.6 is the two-sided 1% level.
@rule("EST007", "error", caused_by=POOR_OVERLAP, reads_weights=True)
def misses_oracle(
    evidence: Evidence, policy: Evaluation, *, min_z: float = 2.6
) -> Iterator[Problem]:
    if evidence.oracle is None:
        raise NotRunError("no --oracle was given")
    if (oracle := evidence.oracle.values.get(policy.name)) is None:
        raise NotRunError("the candidate has no oracle value")
    found = (
        f"The oracle value is {figure(oracle.estimate)} ({figure(oracle.low)} to "
        f"{figure(oracle.high)})"
    )
    limit = -_NORMAL.inv_cdf(_NORMAL.cdf(-min(min_z, LARGEST_Z)) / len(evidence.oracle.values))
    far = _errors_apart(policy.goal.value, oracle) > limit
    if far or _apart(policy.goal.value, oracle):
        gap = oracle.estimate - policy.goal.value.estimate
        verdict_turns = 0 < policy.goal.lift.low <= -gap or -gap <= policy.goal.lift.high < 0
        yield Problem(
            f"{found}, and this log gives {figure(policy.goal.value.estimate)} "
            f"({figure(policy.goal.value.low)} to {figure(policy.goal.value.high)}).",
            "Check that it was not fitted or chosen on this log, and that both logs cover the "
            "same period and users.",
            severity="error" if far or verdict_turns else "warning",
        )
        return
    missed = [
        ESTIMATORS[name].label
        for name, interval in policy.estimates.items()
        if not ESTIMATORS[name].leans_on_model and _errors_apart(interval, oracle) > limit
    ]
    if missed:
        yield Problem(
            f"{found}, far from the interval of {listing(missed)}.",
            "Go by the value instead.",
            severity="warning",
        )


def _apart(one: Interval, other: Interval) -> bool:
    return one.high < other.low or one.low > other.high


def _errors_apart(one: Interval, other: Interval) -> float:
    """The gap in standard errors, from the halves of the 95% intervals that face each other."""
    lower, upper = sorted((one, other), key=lambda interval: interval.estimate)
    reach = math.hypot(lower.high - lower.estimate, upper.estimate - upper.low)
    gap = upper.estimate - lower.estimate
    return Z_95 * gap / reach if reach else math.inf if gap else 0.0
