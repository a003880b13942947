"""The pseudoinverse estimator (Swaminathan and others, 2017), where it has a closed form.

All slots of an event get one weight, which may be negative.
"""

import numpy as np

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.engine.events import Slots, events_of
from opelint.engine.sketches import scatter
from opelint.errors import OpelintError
from opelint.policies.choices import Decider
from opelint.weighting.base import Weighting
from opelint.weighting.request import Request


class Additive(Weighting):
    name = "additive"
    assumes = ("An event's reward is a sum of parts, one for each action in its slot.",)
    needs_whole_events = is_signed = one_per_event = True

    def __init__(self, slots: Slots, uniform_ranking: bool) -> None:
        """Unless the logger ranks uniformly at random, it fills its slots independently."""
        self._slots, self._uniform_ranking = slots, uniform_ranking

    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        events, slots = batch.shared(events_of, self._slots), len(self._slots)
        parts = policy.probability / batch.propensity - 1
        if self._uniform_ranking:
            items = np.rint(1 / batch.propensity)
            anywhere = sum(policy.in_slot(slot) for slot in range(slots)) - slots / items
            # Where every item is always shown, only its slot matters.
            unshown = np.where(items > slots, items - slots, np.inf)
            parts = (items - 1) * (policy.probability - 1 / items + anywhere / unshown)
        return 1 + scatter(events.event, parts, len(events.row_at)).take(events.event)


def for_log(request: Request) -> Additive:
    request.require_whole_events()
    uniform = request.slates.uniform_ranking or request.logger_is_uniform
    if not (uniform or request.slates.repeats):
        raise OpelintError(
            "--slates additive needs a logger that fills its slots independently, or ranks "
            "uniformly at random. Use --slates whole."
        )
    return Additive(request.slots, uniform and not request.slates.repeats)
