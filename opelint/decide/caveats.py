"""What a verdict rests on beyond the whole log, in sentences for the decision's first lines."""

from collections.abc import Iterator

from opelint.facts.blur import Blur
from opelint.facts.candidate import Evaluation
from opelint.facts.groups import GroupBias
from opelint.facts.time import Timeline
from opelint.lint.phrases import stretch
from opelint.words import figure, listing


def caveats(policy: Evaluation) -> Iterator[str]:
    yield from _stretches(policy)
    if policy.gamma is not None:
        yield "This assumes that the logger went by the features alone."
        if policy.goal.verdict != "inconclusive":
            yield (
                "It holds while each action's true odds are within a factor of "
                f"{policy.gamma:.2f} of the estimated ones."
            )
    if policy.groups:
        yield _grouped(policy.groups)
    if policy.blur:
        yield _blurred(policy.blur)


def _stretches(policy: Evaluation) -> Iterator[str]:
    if not policy.timelines:
        return
    goal = next(iter(policy.timelines.values()))
    if goal.is_partial:
        yield f"That rests on {stretch(goal)}, as {_why(goal)}."
    for name, own in policy.timelines.items():
        differs = (own.since, own.until) != (goal.since, goal.until)
        if own.is_partial and differs and policy.results[name].guardrail:
            yield f"The guardrail on '{name}' rests on {stretch(own)}, as {_why(own)}."


def _why(timeline: Timeline) -> str:
    reasons = {
        "the logger changed": timeline.logger_since,
        "the lift changed": timeline.lift_changed,
        "later rewards may still be arriving": timeline.late,
    }
    return listing(reason for reason, applies in reasons.items() if applies)


def _grouped(found: GroupBias) -> str:
    actions = f"actions with the same '{found.column}'"
    claim = f"the model knows how {actions} differ" if found.with_model else f"{actions} earn alike"
    if not found.bias.width:
        allowed = f" The interval allows for a bias of {figure(found.allowed, 2)} in the baseline."
        return f"That assumes that {claim}." + allowed * bool(found.allowed)
    return (
        f"That assumes that {claim}. In the goal's units, the log puts the bias between "
        f"{figure(found.bias.low, 2)} "
        f"and {figure(found.bias.high, 2)}. The interval allows for up to "
        f"{figure(found.allowed, 2)}."
    )


def _blurred(blur: Blur) -> str:
    holds = f"holds for bandwidths from {blur.holds_from:g} to {blur.holds_to:g}"
    if blur.holds_from == blur.holds_to:
        holds = "holds at neither half nor twice that bandwidth"
    return f"That is for its choices blurred by up to ±{blur.bandwidth:g}, and the verdict {holds}."
