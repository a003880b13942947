"""Intervals that hold however often a growing log is checked.

The asymptotic confidence sequence of Waudby-Smith and others (2024) only replaces the quantile:

    z = √(2(nρ² + 1)/(nρ²) · log(√(nρ² + 1)/α))

Here `n` counts rewarded events and not rows, so that one `ρ` suits common and rare rewards.
"""

import math

from scipy.special import ndtr

TIGHTEST_AT = 2_000
"""In events. It must be fixed before any log is seen."""
_BEST_PRODUCT = 8.2
"""The `nρ²` at which `z` is least, for α = 0.05."""
_MAX_Z = 30
"""Beyond it the normal tail underflows."""


def sequential_alpha(alpha: float, events: float) -> float:
    """The chance of missing on one side at this look, for `alpha` over all looks."""
    product = _BEST_PRODUCT * max(events, 1) / TIGHTEST_AT
    z = math.sqrt(2 * (product + 1) / product * math.log(math.sqrt(product + 1) / (2 * alpha)))
    return float(ndtr(-min(z, _MAX_Z)))
