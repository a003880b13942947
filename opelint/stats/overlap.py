"""How much of a log speaks for a candidate."""

import numpy as np

from opelint.arrays import Floats
from opelint.stats.grades import (
    MIN_ESS,
    MIN_MEAN_WEIGHT,
    MIN_UNITS,
    MODERATE_EVENTS,
    STRONG_EVENTS,
)
from opelint.stats.results import Overlap
from opelint.summary.sums import Baseline, Total, WeightSums

DEFICIT_ERRORS = 3
HARMLESS_DEFICIT = 0.1
"""In standard errors of the value: a shortfall biases it by about its own share."""


def effective_size(sums: WeightSums) -> Total:
    return np.nan_to_num(sums.w**2 / sums.ww)


def expected_events(sums: WeightSums, baseline: Baseline, design_effect: Total) -> Total:
    """For clicks, the effective sample size times the logged click rate."""
    events = np.nan_to_num(baseline.distance**2 / baseline.squared_distance)
    efficiency = np.minimum(effective_size(sums) / effective_size(baseline.sums), 1)
    return np.nan_to_num(efficiency * events / design_effect)


def deficit(mean_weight: Total, standard_error: Total, events: Total) -> Total:
    """The shortfall of the mean weight from 1, where it is real and matters; elsewhere 0."""
    shortfall = 1 - mean_weight
    is_real = (mean_weight < MIN_MEAN_WEIGHT) & (shortfall > DEFICIT_ERRORS * standard_error)
    matters = (shortfall * np.sqrt(events) > HARMLESS_DEFICIT) | (mean_weight == 0)
    return np.where(is_real & matters, shortfall, 0.0)


def exact_deficit(unsupported: Total, events: Total) -> Total:
    """The same for a share that was counted, and so has no error."""
    matters = (unsupported > 1 - MIN_MEAN_WEIGHT) | (unsupported * events**0.5 > HARMLESS_DEFICIT)
    return np.where(matters, unsupported, 0.0)


def mean_weight_error(weight: Floats, rows: Floats) -> float:
    """The standard error of the mean weight, from the buckets, so that clusters count."""
    return float(np.linalg.norm(weight - weight.sum() / rows.sum() * rows) / rows.sum())


def grade(ess: float, events: float, missing_support: float, units: float) -> Overlap:
    if ess <= MIN_ESS or events < MODERATE_EVENTS or missing_support > 0 or units < MIN_UNITS:
        return "weak"
    return "strong" if events >= STRONG_EVENTS else "moderate"
