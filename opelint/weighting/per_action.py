"""The usual importance weight: the candidate's probability of an action over the logger's."""

from dataclasses import dataclass

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.policies.lookup import Choices


@dataclass(frozen=True)
class PerAction:
    has_slots: bool
    name = "independent"

    @property
    def assumes(self) -> tuple[str, ...]:
        independent = "An action's reward does not depend on what fills the other positions."
        return (independent,) if self.has_slots else ()

    def weights(self, batch: Batch, choices: Choices) -> Floats:
        return choices.probability / batch.propensity
