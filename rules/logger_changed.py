"""The logger changed during the log.

## What it checks
Whether its mean log-propensity, the appeal of the actions that it takes, or its agreement with the
candidate moves between periods by more than traffic does. It does not apply to a baseline that the
policy files describe. It is an error if too few rows are left for a verdict.

## Why it matters
An A/B test is against the logger as it is now. A candidate can beat the log's average and lose to
the model that shipped last week. So the lift is that of the rows since the change; for a logger
that keeps learning, of at least the newest quarter.

## What to do
Nothing, for the verdict. Values and segments follow with `--since`. To use all rows, describe
today's logger in the policy files and name it with `--baseline`. `--pool-periods` compares with the
log's average.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import on_stretch, require_timeline, when
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule


@rule("TIM001", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def logger_changed(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    goal = evidence.log.metrics[evidence.log.goal.name]
    if since := require_timeline(evidence, policy, goal).logger_since:
        yield on_stretch(
            f"The logger has been as it is now only since {when(since)}.",
            "To use all rows, give today's logger as --baseline.",
            policy,
            goal,
        )
