"""A few very large rewards dominate the log.

## What it checks
TODO

## Why it matters
The mean of heavy-tailed revenue is decided by orders so large that the log may hold none of them.
An interval drawn from the orders that it does hold is then too low and too narrow.

## What to do
Cap the reward at a value that the business accepts, or evaluate its logarithm or the conversion,
and look at the largest orders separately.
"""

from collections.abc import Iterator

from opelint.lint.phrases import require_rows
from opelint.lint.rule import Evidence, Problem, rule


@rule("LOG008", "warning", caused_by=("LOG001", "LOG002"))
def reward_tail(evidence: Evidence, *, max_share: float = 0.1) -> Iterator[Problem]:
    require_rows(evidence)
    tail = evidence.log.clues.tail
    if tail.pareto_k > 0.7:
        yield Problem("Heavy.", "Cap.")
