"""A candidate would show one item twice in a slate.

## What it checks
Where the log never repeats an item within an event: whether a candidate's probabilities of one
item, over all positions of an event, add up to more than 1. A policy without positions has the same
ones in every slot.

## Why it matters
Each slot alone has seen the best item do well, but no user has met it three times over. The
estimate is of a slate that cannot be served.

## What to do
Give the candidate as scores, which fill a slate without repeats, or give each position its own
items.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import BROKEN_INPUT, Evidence, NotRunError, Problem, rule
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.words import figure


@rule("POL007", "error", caused_by=BROKEN_INPUT)
def impossible_slate(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    if not evidence.log.slates.never_repeats:
        raise NotRunError("the log does not show that its slates never repeat an item")
    total, row = policy.largest_exposure
    if total > 1 + PROPENSITY_TOLERANCE:
        yield Problem(
            f"It shows the item of row {row:,} {figure(total)} times in one event, and the log "
            "never shows an item twice.",
            "Give it as a column 'score', or give each position its own items.",
            [row],
        )
