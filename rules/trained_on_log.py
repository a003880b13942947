"""A candidate was fitted on the rows that now judge it.

## What it checks
`opelint derive` records the period of its training log, and a fingerprint of some rows, in the
column `trained_on`. The rule fires when the periods overlap, unless the fingerprint shows that the
logs differ. It finds rows by event id, or else by time, so logs with only coarse times may look
alike. With neither, it knows only the very same file, and otherwise has not run.

For any other candidate, `--trained-until` declares the last time that it saw. The rule then fires
if the checked rows begin at or before that time.

## Why it matters
A policy fitted on a log picks the actions that were lucky in it, and is then credited with that
same luck.

## What to do
Part the log with `opelint split`, derive on the first part and check on the second. Or leave out
the rows that the candidate saw, with `--since`.

## References
Mu, Ye and Patel, Offline Counterfactual Evaluation for Advertising and Recommendation Slot
Policies, section III-B.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import Evidence, NotRunError, Problem, rule


@rule("POL006", "error")
def trained_on_log(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    training = policy.table.training
    if training is None:
        raise NotRunError("the candidate does not record what it was fitted on")
    if training.shares_rows is None:
        raise NotRunError("the two logs share no event ids or timestamps to compare")
    if training.shares_rows and training.clear_from:
        yield Problem(
            f"It saw data up to {training.end}, and the checked rows begin at "
            f"{evidence.log.start}.",
            f"Check it on later rows only, with --since {training.clear_from}.",
        )
    elif training.shares_rows:
        period = f" ({training.start} to {training.end})" if training.start else ""
        yield Problem(
            f"It was fitted on {training.source}{period}, which overlaps this log.",
            "Part the log with 'opelint split'; derive on the first part and check on the second.",
        )
