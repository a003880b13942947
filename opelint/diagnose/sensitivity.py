"""How wrong estimated propensities may be before a verdict turns (Tan, 2006).

If the true odds are within a factor Γ of the fitted ones, each row's `w − π` is too. A mean then
moves by at most `(Γ − 1)` of the rewards on one side of the median, and `(1 − 1/Γ)` of those on the
other, each weighted by `w − π`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.arrays import Floats
from opelint.engine.profile import PropensityProfile, rounded_up
from opelint.estimate.means import WeightedMean
from opelint.estimate.rows import MetricRows, Rows, Weighed
from opelint.estimate.terms import LOGGER
from opelint.facts.interval import Interval
from opelint.merging import Mergeable

OVER, UNDER = "doubtful above the median", "doubtful below the median"
_GAMMAS = np.geomspace(1, 100, 5_000)
"""A judgement: steps of 0.1%, up to far beyond any plausible confounding."""


@dataclass
class EstimatedPropensities(Mergeable):
    propensities: PropensityProfile

    @classmethod
    def gather(cls, rows: Rows) -> Self | None:
        size = rounded_up(rows.setup.rows)
        return cls(PropensityProfile.of(rows.batch, size)) if rows.setup.propensity_model else None


def sensitivity_columns(policy: Weighed, metric: MetricRows) -> dict[str, Floats]:
    doubtful = policy.weight * (1 - policy.rows.batch.propensity)
    excess = doubtful * metric.above(metric.setup.oriented_median)
    return {OVER: np.maximum(excess, 0), UNDER: np.maximum(-excess, 0)}


def turning_gamma(mean: WeightedMean, baseline: WeightedMean, lift: Interval) -> float:
    """Of an oriented lift: the Γ at which its interval reaches 0, which is 1 if it already does."""
    margin = max(lift.low, -lift.high)
    if not margin > 0:
        return 1.0
    higher, lower = (mean, baseline) if lift.low > 0 else (baseline, mean)

    def share(of: WeightedMean, kind: str) -> float:
        return 0.0 if of.policy == LOGGER else (of.table.total(of.term(kind)) / of.weight).item()

    shrinking = share(higher, OVER) + share(lower, UNDER)
    growing = share(higher, UNDER) + share(lower, OVER)

    moved = (1 - 1 / _GAMMAS) * shrinking + (_GAMMAS - 1) * growing
    return float(_GAMMAS[moved < margin][-1])
