"""How far competition between slots can bias an estimate that takes each slot alone.

Each reward that a candidate gains in one slot may be taken from another: from those below if users
stop at their first click, or from all others if they choose one item. The lift in each slot and the
other slots' rates of rewards bound that loss.
"""

import numpy as np

from opelint.arrays import Floats
from opelint.engine.cells import Cells
from opelint.engine.sketches import scatter
from opelint.estimate.means import REWARD, WEIGHT, WeightedMean
from opelint.estimate.value import Allowance
from opelint.facts.log import SlateFacts

MARGIN = 1.25
SIDEWAYS = 0.25
"""An item in one slot is kept out of the others, which adds a smaller bias of either sign. Both
figures were chosen on the worlds of `benchmarks/slates.py`."""


def competition_allowance(
    mean: WeightedMean, baseline: WeightedMean, cells: Cells, slates: SlateFacts, from_above: bool
) -> Allowance:
    """From means by cell. Without `from_above`, the weights already allow for the slots above."""
    slot, rates = (
        cells.slots.of(cells.positions.keys)[cells.position],
        np.array(slates.reward_rates),
    )

    def by_slot(each: WeightedMean) -> tuple[Floats, Floats]:
        sums = (each.table.total(each.term(kind)) for kind in (REWARD, WEIGHT))
        reward, weight = (scatter(slot, values, len(rates)) for values in sums)
        return reward / weight, weight / weight.sum()

    (own, _), (other, share) = by_slot(mean), by_slot(baseline)
    gains = np.nan_to_num(own - other) * share
    above, below = rates.cumsum() - rates, rates.sum() - rates.cumsum()
    if_stopping = np.minimum(below / np.maximum(1 - above - rates, below), 1) * from_above
    if_choosing = np.minimum(above + below * from_above, 1)
    losses = MARGIN * np.nan_to_num([0, gains @ np.nan_to_num(if_stopping), gains @ if_choosing])
    sideways = SIDEWAYS * np.abs(gains) @ if_choosing
    down, up = (
        slates.displacement * (losses.max() + sideways),
        slates.displacement * (sideways - losses.min()),
    )
    return Allowance(float(down), float(up))
