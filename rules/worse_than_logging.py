"""A candidate is worse than the baseline.

## What it checks
Whether the verdict is `worse`: the estimate can be trusted, and the whole lift interval lies on the
wrong side of 0. The baseline is the logging policy, unless `--baseline` names another.

## Why it matters
An A/B test of this candidate would cost reward and teach little.

## What to do
Drop it, unless it serves a goal that the reward does not measure.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import change
from opelint.lint.rule import Evidence, NotRunError, Problem, rule


@rule("DEC002", "warning", stage="decision")
def worse_than_logging(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    verdict = evidence.verdict(policy.name)
    if verdict == "untrusted":
        raise NotRunError("the candidate is untrusted")
    if verdict == "worse":
        yield Problem(
            change(evidence.log.goal, policy.goal, evidence.baseline),
            "Do not spend an A/B test on it.",
        )
