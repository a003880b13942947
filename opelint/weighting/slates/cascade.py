"""Reward interaction IPS (McInerney and others, 2020): a slot is weighed with those above it."""

import numpy as np

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.engine.events import Events, Slots, events_of
from opelint.policies.choices import Decider
from opelint.weighting.base import Weighting, ratio
from opelint.weighting.request import Request, require_order


class Cascade(Weighting):
    name = "cascade"
    assumes: tuple[str, ...] = ("An action's reward depends only on the slots above it.",)
    needs_whole_events = needs_joint = True

    def __init__(self, slots: Slots) -> None:
        self._slots = slots

    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        events = batch.shared(events_of, self._slots)
        # Below a slot that the log lacks, the joint probability is unknown.
        alone = policy.probability / batch.propensity
        return np.where(events.slot < events.unbroken, self._joint(events, policy, logger), alone)

    def _joint(self, events: Events, policy: Decider, logger: Decider) -> Floats:
        return ratio(policy.prefix, logger.prefix)


def for_log(request: Request) -> Cascade:
    require_order(request.log, request.slots, "this weighting")
    request.require_joint()
    return Cascade(request.slots)
