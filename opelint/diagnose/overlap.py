"""How much of a log speaks for a candidate."""

import numpy as np

from opelint.arrays import Floats
from opelint.estimate.means import WeightedMean
from opelint.estimate.terms import LOGGER
from opelint.facts.grades import (
    MIN_ESS,
    MIN_UNITS,
    MODERATE_EVENTS,
    STRONG_EVENTS,
)
from opelint.facts.interval import Overlap


def expected_events(
    mean: WeightedMean, effective_size: Floats, design_effect: Floats | float
) -> Floats:
    """For clicks, the effective sample size times the logged click rate."""
    efficiency = np.minimum(effective_size / mean.of(LOGGER).effective_size, 1)
    return np.nan_to_num(efficiency * mean.logged_events / design_effect)


def grade(ess: float, events: float, missing_support: float, units: float) -> Overlap:
    if ess <= MIN_ESS or events < MODERATE_EVENTS or missing_support > 0 or units < MIN_UNITS:
        return "weak"
    return "strong" if events >= STRONG_EVENTS else "moderate"
