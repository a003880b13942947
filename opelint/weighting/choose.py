"""From `--slates` and what the log shows to the weightings that a check computes."""

from collections.abc import Sequence
from importlib import import_module

from opelint.engine.profile import Profile
from opelint.errors import OpelintError
from opelint.facts.log import SlateFacts
from opelint.inputs.keyed import Layout
from opelint.inputs.log import Log
from opelint.options.check import CheckOptions
from opelint.weighting.base import Weighting
from opelint.weighting.kernel import kernels
from opelint.weighting.request import MAX_BELOW_GAP, Request
from opelint.weighting.slates import independent
from opelint.weighting.slates.cascade import Cascade
from opelint.weighting.slates.whole import Whole


def weightings_for(
    log: Log, profile: Profile, slates: SlateFacts, loggers: Sequence[Layout], options: CheckOptions
) -> tuple[Weighting, ...]:
    """From the one that assumes most to the one that assumes least."""
    if options.bandwidth is not None:
        return kernels(options.bandwidth, profile)
    request, model = Request(log, profile, slates, loggers, options), options.slates
    if options.position_bias is not None:
        if model not in ("auto", "position"):
            raise OpelintError(f"--position-bias cannot be used with --slates {model}.")
        model = "position"
    if len(request.slots) < 2 and model != "position":
        model = "independent"
    if model == "auto":
        return _automatic(request)
    return (import_module(f"opelint.weighting.slates.{model}").for_log(request),)


def _automatic(request: Request) -> tuple[Weighting, ...]:
    slots, roles, by_action = request.slots, request.log.roles, independent.for_log(request)
    is_whole = slots.is_ordered and request.slates.below_gap <= MAX_BELOW_GAP
    if not (request.joint_is_known and is_whole):
        return (by_action,)
    by_slate = Cascade(slots), Whole(slots)
    only_conditional = (
        "conditional_propensity" in roles and roles["conditional_propensity"] == roles["propensity"]
    )
    return by_slate if only_conditional and not request.loggers else (by_action, *by_slate)
