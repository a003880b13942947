"""The slots of an event take each other's rewards.

## What it checks
Whether rewards within one event come together less often than chance gives, or fall with the appeal
of the items above; and how far that can bias a lift that takes slots alone. `--slates auto` widens
the interval by that much. It is an error if the bias may pass both the sampling error and
`max_share` of the lift, or if the interval was not widened and it may pass half of that error.

## Why it matters
Where users stop at their first click, moving the best item up gains clicks there and loses as many
below. Judged slot by slot, a mere reordering looks like a gain.

## What to do
Log each slot's probability given those above it, or describe the logger with `--logger`, and give
the candidate as scores. Whole slates can then be weighed, if the candidate is near enough.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.lint.rule import POOR_OVERLAP, Evidence, NotRunError, Problem, rule
from opelint.words import figure


# A judgement: a bias of under half the lift leaves its sign.
@rule("OVL006", "error", caused_by=POOR_OVERLAP, reads_weights=True)
def slots_compete(
    evidence: Evidence, policy: Evaluation, *, max_share: float = 0.5
) -> Iterator[Problem]:
    slates, lift, bias = evidence.log.slates, policy.goal.lift, policy.competition
    if not slates.reward_rates:
        raise NotRunError("the log has no events with several positions")
    sampling = (lift.width - bias * evidence.chose_weighting) / 2
    if not slates.compete or not bias > sampling / 2:
        return
    is_fatal = bias > max(sampling, max_share * abs(lift.estimate)) or not evidence.chose_weighting
    yield Problem(
        f"A reward in one slot makes one in another less likely. The '{policy.weighting}' "
        "weighting "
        f"leaves that out, so its lift of {figure(lift.estimate)} may be off by {figure(bias)}.",
        _remedy(evidence, policy),
        severity="error" if is_fatal else "warning",
    )


def _remedy(evidence: Evidence, policy: Evaluation) -> str:
    if not evidence.chose_weighting:
        return "Leave the weighting to --slates auto."
    if "cascade" in (policy.weighting, *policy.lift_by_weighting):
        return "Whole slates leave too little overlap: bring the candidate nearer to the logger."
    return (
        "To weigh whole slates, log every slot, give --logger or --conditional-propensity, and "
        "give the candidate as scores."
    )
