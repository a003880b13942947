"""A candidate was fitted on the rows that now judge it.

## What it checks
`opelint derive` records the period of its training log, and a fingerprint of some rows, in the
column `trained_on`. The rule fires when that period overlaps this log's, unless the fingerprint
shows that they are different logs. Without timestamps it goes by the fingerprint alone.

## Why it matters
A policy fitted on a log picks the actions that were lucky in it, and is then credited with that
same luck.

## What to do
Part the log with `opelint split`, derive on the first part and check on the second.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section III-B.
"""

from collections.abc import Iterator

from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.stats.results import Evaluation


@rule("POL006", "error")
def trained_on_log(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    training = policy.clues.training
    if training is None:
        raise NotRunError("the candidate does not record what it was fitted on")
    if training.shares_rows is None:
        raise NotRunError("the log has no timestamps to compare with the training period")
    if training.shares_rows:
        period = f" ({training.start} to {training.end})" if training.start else ""
        yield Problem(
            f"It was fitted on {training.source}{period}, which overlaps this log.",
            "Part the log with 'opelint split'; derive on the first part and check on the second.",
        )
