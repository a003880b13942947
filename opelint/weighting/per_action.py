"""The usual importance weight: the candidate's probability of an action over the logger's."""

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.policies.choices import Decider
from opelint.weighting.base import Weighting


class PerAction(Weighting):
    name = "independent"

    def __init__(self, has_slots: bool) -> None:
        if has_slots:
            self.assumes = (
                "An action's reward does not depend on what fills the other positions.",
            )

    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        return policy.probability / batch.propensity
