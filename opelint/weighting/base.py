"""What every weighting provides."""

from typing import Protocol

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.policies.lookup import Choices


class Weighting(Protocol):
    """Diagnostics, rules and plans read only weights, and so serve every weighting."""

    @property
    def name(self) -> str: ...

    @property
    def assumes(self) -> tuple[str, ...]:
        """What must be true of the world for its estimates to be right, in sentences."""

    def weights(self, batch: Batch, choices: Choices) -> Floats:
        """A policy's importance weight in each row."""
