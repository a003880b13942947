"""A candidate breaks a guardrail.

## What it checks
Whether a metric given with `--guardrail` is proven worse than the baseline's, and not proven to be
within its margin. Such a candidate is never recommended, and never meets `--require-better`.

## Why it matters
A gain on the goal is often bought with a loss elsewhere: more clicks and less revenue, or more
e-mails opened and more people who unsubscribe.

## What to do
Drop the candidate, or change it. If a small loss is a fair price, give the guardrail a margin.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.phrases import change
from opelint.lint.rule import Evidence, NotRunError, Problem, rule
from opelint.words import figure, percent


@rule("DEC004", "warning", stage="decision")
def broken_guardrail(evidence: Evidence, policy: Evaluation) -> Iterator[Problem]:
    guardrails = [
        each.metric for each in evidence.log.metrics.values() if each.metric.margin is not None
    ]
    if not guardrails:
        raise NotRunError("no --guardrail was given")
    if evidence.verdict(policy.name) == "untrusted":
        raise NotRunError("the candidate is untrusted")
    for metric in guardrails:
        if evidence.judged[policy.name][metric.name].guardrail != "broken":
            continue
        result = policy.results[metric.name]
        message = change(metric, result, evidence.baseline)
        if result.verdict == "untrusted":
            message = (
                f"Its '{metric.name}' is {figure(result.value.estimate)}, against "
                f"{figure(result.baseline_value.estimate)} for {evidence.baseline_name}."
            )
        margin = f" The margin is {percent(metric.margin)}." if metric.margin else ""
        yield Problem(message + margin, "Do not test it as it is.", metric=metric.name)
