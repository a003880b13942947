"""Weights for a uniformly random log, with each cell's observed frequency as its propensity.

SNIPS is then the policy's probabilities times the table of mean rewards.
"""

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.engine.cells import Cells
from opelint.policies.choices import Decider
from opelint.weighting.base import Weighting


class ByFrequency(Weighting):
    name = "frequency"
    assumes = ("Every action was equally likely in every context.",)

    def __init__(self, cells: Cells) -> None:
        self._cells, self._frequency = cells, cells.weight / cells.position_weight()

    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        cell = self._cells.locate(batch.position, batch.action)
        return policy.probability / self._frequency.take(cell)
