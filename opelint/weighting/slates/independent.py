"""Each slot on its own, by the usual importance weight."""

from opelint.weighting.per_action import PerAction
from opelint.weighting.request import Request


def for_log(request: Request) -> PerAction:
    return PerAction(has_slots=len(request.slots) > 1)
