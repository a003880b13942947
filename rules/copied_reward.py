"""One reward is copied to every slot of its event.

## What it checks
For each metric, whether next to every event with a reward has that same reward in all of its slots,
while the candidate is weighed slot by slot.

## Why it matters
Each slot is then credited with what the whole slate earned, and sees only a fraction of what the
candidate changes. Lifts shrink by about the number of slots.

## What to do
Credit the reward to the item that earned it. Or weigh whole slates, with `--logger` or
`--conditional-propensity`; or use `--slates additive`, if each item adds its own part.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.log import MetricFacts
from opelint.lint.rule import BROKEN_INPUT, Evidence, NotRunError, Problem, rule


@rule("OVL007", "error", caused_by=BROKEN_INPUT, reads_weights=True)
def copied_reward(evidence: Evidence, policy: Evaluation, metric: MetricFacts) -> Iterator[Problem]:
    log = evidence.log
    if not log.slates.reward_rates:
        raise NotRunError("the log has no events with several positions")
    if metric.metric.name in log.slates.copied and policy.weighting not in ("whole", "additive"):
        yield Problem(
            f"Column '{metric.metric.column}' is the same in all slots of an event, which the "
            f"weighting '{policy.weighting}' cannot part.",
            "Credit it to its own slot; or give --logger and a candidate of scores, or "
            "--slates additive.",
        )
