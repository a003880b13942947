"""The log says that its logger never explored.

## What it checks
Whether every propensity is 1.

## Why it matters
Either the column is a placeholder, or the logger always took one action in each context. Then the
log holds no evidence about any other action, and no estimator can make up for that.

## What to do
Log the true probability of each choice. If the logger is deterministic, send a small share of
traffic through a randomised policy.
"""

from collections.abc import Iterator

from opelint.lint.phrases import require_rows
from opelint.lint.rule import Evidence, Problem, rule


@rule("LOG003", "error")
def deterministic_logger(evidence: Evidence) -> Iterator[Problem]:
    require_rows(evidence)
    log = evidence.log
    if log.propensities.min == 1:
        yield Problem(
            f"Every propensity in column '{log.columns['propensity']}' is 1: it is a placeholder, "
            "or the logger is deterministic.",
            "Log the true probability of each choice, and randomise a share of the traffic.",
        )
