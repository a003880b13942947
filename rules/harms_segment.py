"""A candidate harms a segment that its overall value hides.

## What it checks
With `--by`: whether a trusted candidate that is not worse overall is `worse` in a segment, or
breaks a guardrail only there. The intervals allow for the number of candidates times the number of
segments.

## Why it matters
A gain on most of the traffic can hide a real loss for one country, device or group of users.

## What to do
Keep the logging policy for that segment, or watch it as a guardrail in the A/B test.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.log import MetricFacts
from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.words import figure, quoted


@rule("DEC003", "warning", stage="decision")
def harms_segment(evidence: Evidence, policy: Evaluation, metric: MetricFacts) -> Iterator[Problem]:
    name, overall = metric.metric.name, evidence.judged[policy.name][metric.metric.name]
    if not policy.segments:
        raise NotRunError("no --by column was given")
    if evidence.verdict(policy.name) == "untrusted":
        raise NotRunError("the candidate is untrusted")
    if overall.verdict == "untrusted" or overall.guardrail == "broken":
        return
    if metric.is_goal:
        harmed = [each for each in policy.segments if each.verdict == "worse" != overall.verdict]
    else:
        harmed = [each for each in policy.segments if each.metrics[name].guardrail == "broken"]
    if harmed:
        found = harmed[0] if metric.is_goal else harmed[0].metrics[name]
        yield Problem(
            f"It is worse than {evidence.baseline_name} for {quoted(s.name for s in harmed)}: in "
            f"'{harmed[0].name}' its '{name}' is {figure(found.value.estimate)} against "
            f"{figure(found.baseline_value.estimate)}.",
            f"Keep {evidence.baseline_name} there, or make that segment a guardrail of the test.",
        )
