"""Rows seem to have been kept or dropped because of their reward.

## What it checks
Three signs. Next to every unit has a reward, although at least `min_expected` should have none. The
runs of rows without a reward stop short, although as many should be longer. Or the actions that
earn more, or a candidate that is better, occur more often than their propensities allow, by over
`min_z` standard errors and by about as much as dropping rows without a reward would cause.

## Why it matters
Every value is then too high, and every lift is distorted. The propensities are right, and describe
traffic that the log no longer holds.

## What to do
Export all impressions, also those of sessions without a click. If rows without a reward were
down-sampled, give 1 / keep rate with `--row-weight`.
"""

from collections.abc import Iterator
from statistics import NormalDist

from opelint.facts.candidate import Evaluation
from opelint.facts.interval import LARGEST_Z, Interval
from opelint.lint.phrases import keep_rates, require_rows
from opelint.lint.rule import BROKEN_LOG, Evidence, Problem, rule
from opelint.words import figure, quoted

MIN_TILT, MAX_TILT = 0.05, 3
"""Dropping rows tilts the frequencies by about the share dropped. Other faults lie outside. A
judgement: both are wide, as the tilt is only roughly known."""
NEXT_TO_NONE = 0.02
"""A judgement: a filter may let a few rows through."""


# The three-sigma convention; and a judgement: a count of 10 is 0 once in 20,000 times.
@rule("LOG011", "error", stage="log", caused_by=BROKEN_LOG)
def selected_by_reward(
    evidence: Evidence, *, min_expected: float = 10, min_z: float = 3
) -> Iterator[Problem]:
    require_rows(evidence)
    log, signs = evidence.log, evidence.log.selection
    expected = signs.expected_without_reward
    if expected >= min_expected and signs.units_without_reward <= NEXT_TO_NONE * expected:
        yield Problem(
            f"Next to every '{log.unit}' has a reward, where chance would leave many without: "
            "only those with a reward seem to have been kept.",
            "Export the others too; a left join to the rewards keeps them.",
        )
        return
    if signs.expected_longer_runs >= min_expected:
        yield Problem(
            f"At most {signs.longest_run} successive rows lack a reward, where chance would give "
            "longer runs: only sessions with a reward seem to have been kept.",
            "Export the others too; a left join to the rewards keeps them.",
        )
        return
    if signs.tilt_z > min_z and MIN_TILT < signs.tilt < MAX_TILT:
        sign = "The actions that earn more occur more often than their propensities allow"
    elif tilted := _tilted_candidates(evidence, min_z):
        sign = (
            f"The choices of {quoted(policy.name for policy in tilted)} earn more, and occur more "
            f"often than the propensities allow (mean weight {figure(tilted[0].weights.mean, 4)})"
        )
    else:
        return
    yield Problem(
        f"{sign}, as when rows without a reward are down-sampled or sessions without one dropped.",
        keep_rates(log)
        or "Give 1 / keep rate with --row-weight, or export all rows. If none were dropped, check "
        "the propensities.",
    )


def _tilted_candidates(evidence: Evidence, min_z: float) -> list[Evaluation]:
    policies = [each for each in evidence.policies.values() if each.table.can_test_propensities]
    size = evidence.log.selection.event_size
    if evidence.log.goal.denominator or not size:
        return []
    chance = NormalDist().cdf(-min(min_z, LARGEST_Z)) / max(len(policies), 1)
    return [
        policy
        for policy in policies
        if policy.excess_weight_z > -NormalDist().inv_cdf(chance)
        and (gain := _over_logger(evidence, policy).scaled(1 / size)).low > 0
        and MIN_TILT < (policy.weights.mean - 1) / gain.estimate < MAX_TILT
    ]


def _over_logger(evidence: Evidence, policy: Evaluation) -> Interval:
    if evidence.baseline is None:
        return policy.goal.lift
    value, logged = policy.goal.value, evidence.log.mean_reward
    return Interval(value.estimate - logged, value.low - logged, value.high - logged)
