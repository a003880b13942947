"""The probability of the whole slate, which needs no model of the user."""

import numpy as np

from opelint.arrays import Floats
from opelint.engine.events import Events
from opelint.policies.choices import Decider
from opelint.weighting.request import Request
from opelint.weighting.slates.cascade import Cascade


class Whole(Cascade):
    name = "whole"
    assumes = ()
    one_per_event = True

    def _joint(self, events: Events, policy: Decider, logger: Decider) -> Floats:
        last_row = events.row_at[events.event, np.maximum(events.unbroken - 1, 0)]
        return super()._joint(events, policy, logger).take(last_row)


def for_log(request: Request) -> Whole:
    request.require_joint()
    return Whole(request.slots)
