"""A candidate harms a segment that its overall value hides.

## What it checks
With `--by`: whether a trusted candidate that is not worse overall is `worse` in a segment. The
intervals allow for the number of candidates times the number of segments.

## Why it matters
A gain on most of the traffic can hide a real loss for one country, device or group of users.

## What to do
Keep the logging policy for that segment, or watch it as a guardrail in the A/B test.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.words import figure, quoted


@rule("DEC003", "warning", stage="decision")
def harms_segment(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    verdict = evidence.verdicts[policy.name]
    if not policy.segments:
        raise NotRunError("no --by column was given")
    if verdict == "untrusted":
        raise NotRunError("the candidate is untrusted")
    harmed = [segment for segment in policy.segments if segment.verdict == "worse"]
    if harmed and verdict != "worse":
        worst = min(harmed, key=lambda segment: segment.lift.high)
        yield Problem(
            f"It is worse than the logging policy for {quoted(s.name for s in harmed)}: "
            f"in '{worst.name}' it earns {figure(worst.value.estimate)} against "
            f"{figure(worst.mean_reward)}.",
            "Keep the logging policy there, or make that segment a guardrail of the test.",
        )
