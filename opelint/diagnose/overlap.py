"""How much of a log speaks for a candidate."""

import numpy as np

from opelint.facts.grades import (
    MIN_ESS,
    MIN_UNITS,
    MODERATE_EVENTS,
    STRONG_EVENTS,
)
from opelint.facts.results import Overlap
from opelint.measure.sums import Baseline, Total, WeightSums


def effective_size(sums: WeightSums) -> Total:
    return np.nan_to_num(sums.w**2 / sums.ww)


def expected_events(sums: WeightSums, baseline: Baseline, design_effect: Total) -> Total:
    """For clicks, the effective sample size times the logged click rate."""
    events = np.nan_to_num(baseline.distance**2 / baseline.squared_distance)
    efficiency = np.minimum(effective_size(sums) / effective_size(baseline.sums), 1)
    return np.nan_to_num(efficiency * events / design_effect)


def grade(ess: float, events: float, missing_support: float, units: float) -> Overlap:
    if ess <= MIN_ESS or events < MODERATE_EVENTS or missing_support > 0 or units < MIN_UNITS:
        return "weak"
    return "strong" if events >= STRONG_EVENTS else "moderate"
