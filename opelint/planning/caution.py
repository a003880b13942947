"""The margin of a plan, since both this log and the next are noisy."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from opelint.arrays import Floats
from opelint.estimate.tails import RewardTail

# Every constant here was chosen on the worlds of `benchmarks/plans.py`, with other seeds.
MAX_DOUBT = 0.15
"""A sum that one row dominates is more often too large than too small, so its relative variance
counts only up to this."""
LIGHT_SIGMA, HEAVY_SIGMA = 0.5, 2.0
"""Between these σ of the rewards' log-normal fit, a log ceases to show their variance."""
HEAVY_MARGIN = 5.0
"""The factor on the rows from `HEAVY_SIGMA` on."""
POWER_LAW_MARGIN = 2.5
"""The further factor where a power law without a variance fits too."""
INFINITE_VARIANCE = 0.5
"""1/α of a Pareto tail, from which on it has no variance."""


@dataclass(frozen=True)
class Caution:
    errors: float
    """How many standard errors a plan adds; negative for the hopeful end of a range."""
    least_doubt: float = 0.0
    """A relative variance that no length of log removes: that of the plan's approximations."""

    def reversed(self) -> Self:
        return replace(self, errors=-self.errors)

    def margin(self, doubt: Floats | float) -> Floats:
        """The factor that covers an estimate with this relative variance."""
        factor: Floats = np.exp(self.errors * np.sqrt(doubt + self.least_doubt))
        return factor

    def with_rewards(self, growth: Floats, doubt: Floats | float, tail: RewardTail) -> Floats:
        """Lengthens a log `growth` times this one, for noise and for its larger rewards."""
        longer: Floats = growth * tail.dilution(growth) * self.margin(np.minimum(doubt, 1))
        # A log nearly always understates a heavy tail, so the hopeful end takes nothing off.
        return longer * _tail_margin(tail) if self.errors > 0 else longer


FOR_OVERLAP = Caution(2.0)
FOR_EXPLORATION = Caution(1.4)
FOR_POWER = Caution(1.5, 0.07)


def _tail_margin(tail: RewardTail) -> float:
    heaviness = np.clip((tail.sigma - LIGHT_SIGMA) / (HEAVY_SIGMA - LIGHT_SIGMA), 0, 1)
    return math.pow(HEAVY_MARGIN, heaviness) * POWER_LAW_MARGIN ** (tail.power > INFINITE_VARIANCE)


def reward_doubt(tail: RewardTail, design_effect: float) -> float:
    """The relative variance of a log's count of events, and of its rewards' variance."""
    doubt = min(1 / np.float64(tail.effective_rows), max(MAX_DOUBT, 1 / max(tail.events, 1)))
    return float(design_effect * doubt)
