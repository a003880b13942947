"""A candidate is worse than the logging policy.

## What it checks
Whether the verdict is `worse`: the estimate can be trusted, and the whole lift interval lies below
0.

## Why it matters
An A/B test of this candidate would cost reward and teach little.

## What to do
Drop it, unless it serves a goal that the reward does not measure.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.words import figure


@rule("DEC002", "warning", stage="decision")
def worse_than_logging(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    verdict, lift = evidence.verdicts[policy.name], policy.lift
    if verdict == "untrusted":
        raise NotRunError("the candidate is untrusted")
    if verdict == "worse":
        yield Problem(
            f"It earns {figure(-lift.estimate)} less per row than the logging policy "
            f"({figure(-lift.high)} to {figure(-lift.low)}).",
            "Do not spend an A/B test on it.",
        )
