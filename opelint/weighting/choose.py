"""From `--slates` and what the log shows to the weightings that a check computes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opelint.engine.events import Slots
from opelint.engine.profile import Profile
from opelint.errors import OpelintError
from opelint.facts.log import SlateFacts
from opelint.inputs.implied import BUILT_IN
from opelint.inputs.keyed import Layout
from opelint.inputs.log import Log
from opelint.options.check import CheckOptions
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.weighting.additive import Additive
from opelint.weighting.base import Weighting
from opelint.weighting.cascade import Cascade
from opelint.weighting.kernel import kernels
from opelint.weighting.per_action import PerAction
from opelint.weighting.position import Position, estimate_bias
from opelint.weighting.whole import Whole
from opelint.words import count, percent, quoted

MAX_BELOW_GAP = 0.01
"""The share of rows whose joint probability may be unknown; they are weighed on their own."""


def weightings_for(
    log: Log, profile: Profile, slates: SlateFacts, loggers: Sequence[Layout], options: CheckOptions
) -> tuple[Weighting, ...]:
    """From the one that assumes most to the one that assumes least."""
    if options.bandwidth is not None:
        return kernels(options.bandwidth, profile)
    slots, model = profile.cells.slots, options.slates
    independent = PerAction(has_slots=len(slots) > 1)
    if options.position_bias is not None and model not in ("auto", "position"):
        raise OpelintError(f"--position-bias cannot be used with --slates {model}.")
    if options.position_bias is not None or model in ("position", "cascade"):
        require_order(log, slots, "this weighting")
    if options.position_bias is not None or model == "position":
        return (_position(log, profile, loggers, options.position_bias),)
    if len(slots) < 2 or model == "independent":
        return (independent,)
    conditional = "conditional_propensity" in log.roles
    joint_is_known = "event_id" in log.roles and (
        conditional or slates.uniform_ranking or (bool(loggers) and all(map(has_joint, loggers)))
    )
    if model == "auto":
        is_whole = slots.is_ordered and slates.below_gap <= MAX_BELOW_GAP
        by_slate = (Cascade(slots), Whole(slots)) if joint_is_known and is_whole else ()
        only_conditional = (
            conditional and log.roles["conditional_propensity"] == log.roles["propensity"]
        )
        return (
            by_slate if by_slate and only_conditional and not loggers else (independent, *by_slate)
        )
    if "event_id" not in log.roles:
        raise OpelintError(f"--slates {model} needs each row's event. Name it with --event-id.")
    if slates.below_gap > MAX_BELOW_GAP:
        raise OpelintError(
            f"--slates {model} needs every slot of an event, and {percent(slates.below_gap)} of "
            f"the rows of {log.name} are below one that it lacks. Sample whole events, not rows."
        )
    if model == "additive":
        uniform = slates.uniform_ranking or [each.form for each in loggers] == [BUILT_IN]
        if not (uniform or slates.repeats):
            raise OpelintError(
                "--slates additive needs a logger that fills its slots independently, or ranks "
                "uniformly at random. Use --slates whole."
            )
        return (Additive(slots, uniform and not slates.repeats),)
    if not (joint_is_known or slates.repeats):
        raise OpelintError(
            f"--slates {model} needs the probability of each slot given those above it. Give "
            "--conditional-propensity, or the logger's scores with --logger."
        )
    return (Cascade(slots) if model == "cascade" else Whole(slots),)


def require_order(log: Log, slots: Slots, needed_by: str, from_top: bool = False) -> None:
    if len(slots) > 1 and not (slots.is_complete if from_top else slots.is_ordered):
        raise OpelintError(
            f"{log.name}: {needed_by} needs to know each slot's place from the top, which "
            f"{quoted(slots.labels)} in column '{log.roles['position']}' do not tell. Number them "
            "1, 2, 3 and so on, with none left out."
        )


def has_joint(layout: Layout) -> bool:
    """Whether its form gives the probabilities of whole slates. A table of 0 and 1 does too."""
    return bool(layout.choose or layout.has_conditional or layout.own_share) or layout.form in (
        BUILT_IN,
        "deterministic",
    )


def _position(log: Log, profile: Profile, loggers: Sequence[Layout], given: Any) -> Position:
    cells, span = profile.cells, profile.propensities.span
    if "position" not in log.roles:
        raise OpelintError("a position bias needs the log's positions. Name them with --position.")
    if not loggers and span.high > (1 + PROPENSITY_TOLERANCE) * span.low:
        raise OpelintError(
            "a position bias needs the logger's chance of each item at every position, which "
            "unequal propensities do not give. Describe the logger with --logger."
        )
    if given is None:
        is_random = span.low < 1 or [each.form for each in loggers] == [BUILT_IN]
        if (estimated := estimate_bias(profile) if is_random else None) is None:
            raise OpelintError(
                "the position bias cannot be estimated, as the log has no logged propensities "
                "that show random positions, or a position has no reward. Give it with "
                "--position-bias."
            )
        return Position(cells, estimated, estimated=True)
    try:
        bias = np.array(given.split(",") if isinstance(given, str) else given, dtype=float).ravel()
    except (TypeError, ValueError):
        bias = np.array([np.nan])
    if len(bias) < len(cells.slots) or not ((bias > 0) & (bias <= 1)).all():
        raise OpelintError(
            f"--position-bias must give a chance above 0 and at most 1 for each of the log's "
            f"{count(len(cells.slots), 'position')}, as in 1,0.6,0.3, not {given!r}."
        )
    return Position(cells, bias[: len(cells.slots)], estimated=False)
