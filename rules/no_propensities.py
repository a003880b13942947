"""The log does not say how likely each action was.

## What it checks
Whether it has a column of propensities, or an option that stands in for one.

## Why it matters
Without them, an action that the logger kept for the best visitors gets the credit for those
visitors. The log's other faults are still found, but no candidate can be judged.

## What to do
In order of safety: name the column with `--propensity`, if it has another name; give the live
model's scores with `--logger`; for a ranker, judge another order of the same items with
`--position-bias`; or fit the logger with `--estimate-propensities`. From now on, log the
probability of each choice, and randomise a few percent of the traffic.
"""

from collections.abc import Iterator

from opelint.lint.rule import Evidence, Problem, rule
from opelint.words import quoted


@rule("LOG015", "error", stage="log")
def no_propensities(evidence: Evidence) -> Iterator[Problem]:
    log = evidence.log
    if not log.lacks_propensities:
        return
    ways = [f"--propensity, if {quoted(log.like_propensities[:1])} holds them"] * bool(
        log.like_propensities
    )
    ways += ["--logger with the live model's scores, or 'uniform'"]
    ways += ["--position-bias, to judge another order of the same items"] * (log.positions > 1)
    ways += ["--estimate-propensities with --features"]
    yield Problem(
        f"{log.source} has no propensities.",
        f"From the safest down, give {'; or '.join(ways)}. From now on, log each choice's "
        "probability.",
    )
