"""Testing propensities by betting against them.

If `Y ≥ −1` has a mean of at most 0, then `Π(1 + λY)` has a mean of at most 1 and reaches `e`
with a chance of at most `1/e`, however heavy its tail. We bet once per bucket, on its average
`Y`. That product is an average of products over one row per bucket, and rows of different buckets
belong to different units; so the bound also holds for users who keep one assignment, for slates,
and for a logger that learns as it goes.
"""

import math
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.engine.cells import Cells
from opelint.engine.index import Index
from opelint.measure.log_sums import LogSums
from opelint.tolerances import PROPENSITY_TOLERANCE

_STAKES = 0.5 ** np.arange(1, 17)
_HOPELESS = 4.0
"""Bets whose gains add up to less than this cannot win more than e²."""


@dataclass(frozen=True)
class CellEvidence:
    log_evidence: float
    """Of the mean e-value over all cells, those that the log never shows included."""
    action: str = ""
    position: str | None = None
    excess: float = math.nan
    """How many times more often the most suspect cell occurs than its propensities allow."""
    share_in_excess: float = 0.0
    """The share of rows in cells that are at least a tenth too frequent."""


def log_evidence(gains: Floats) -> float:
    """The log of the e-value, averaged over stakes."""
    if gains.sum() < _HOPELESS:
        return -math.inf
    wealth = np.log1p(_STAKES[:, None] * np.maximum(gains, -1)).sum(axis=1)
    return float(np.logaddexp.reduce(wealth)) - math.log(len(_STAKES))


def excess_gains(weighted: Floats, total: Floats, rows: Floats, max_row_weight: float) -> Floats:
    """Each bucket's mean of `u·(w/1.02 − 1)`, scaled so that it cannot fall below −1."""
    return (weighted / (1 + PROPENSITY_TOLERANCE) - total) / (max_row_weight * np.maximum(rows, 1))


def cell_evidence(
    sums: LogSums, cells: Cells, watched: Ints, max_row_weight: float
) -> CellEvidence:
    """Each action's `[shown] / propensity` must average at most 1 at each position."""
    if not len(watched):
        return CellEvidence(-math.inf)
    counted = sums.frequencies
    _, position = Index.of(cells.position.take(watched))
    weight, rows = counted.position_weight[position], counted.position_rows[position]
    gains = excess_gains(counted.inverse_propensity, weight, rows, max_row_weight)
    evidence = np.array([log_evidence(cell) for cell in gains])
    excess = counted.inverse_propensity.sum(axis=1) / weight.sum(axis=1)
    # The mean of 1/propensity estimates the actions at a position, seen or not.
    mean_inverse = float(sums.probe.w / sums.baseline.sums.w)
    all_cells = max(len(cells), len(cells.positions) * mean_inverse)
    worst = int(evidence.argmax())
    return CellEvidence(
        float(np.logaddexp.reduce(evidence)) - math.log(all_cells),
        *cells.labels(watched[worst]),
        excess=float(excess[worst]),
        share_in_excess=float(cells.weight[watched][excess > 1.1].sum() / cells.weight.sum()),
    )
