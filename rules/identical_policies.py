"""Two candidates behave alike on this log.

## What it checks
Whether a candidate gives every row the same weight as an earlier one.

## Why it matters
It is usually one file exported twice. The copy also widens every lift interval, since those allow
for the number of candidates.

## What to do
Check the export, and drop one of the two.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import require_rows
from opelint.lint.rule import BROKEN_INPUT, Evidence, Problem, rule


@rule("POL005", "warning", caused_by=BROKEN_INPUT)
def identical_policies(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    require_rows(evidence)
    if twin := policy.twin:
        yield Problem(
            f"It weights every row as '{twin}' does.", "Check the export, and drop one of the two."
        )
