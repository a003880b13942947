"""Signs that propensities were rounded or floored before they were saved."""

import math

import numpy as np
import polars as pl

from opelint.arrays import Floats
from opelint.diagnose.e_values import log_e_value
from opelint.engine.cells import Cells
from opelint.engine.profile import BUCKETS
from opelint.engine.sketches import scatter
from opelint.facts.log import Coarseness

_GLANCE = 1_000
"""Rows that are tried first. It changes only the speed."""
_EXACT_FIT = 0.01
"""In actions. A judgement: far less than the one action by which counts differ."""
_LEAST_EXCESS = 0.01
"""A judgement: it keeps the scale finite where no weight is above 1."""


def coarseness(sample: pl.DataFrame, cells: Cells) -> Coarseness:
    propensity = sample["propensity"].to_numpy()
    if not len(propensity):
        return Coarseness()
    tied = propensity == propensity.min()
    tied_actions = sample["action"].filter(tied).n_unique()
    probe_mean, evidence = _floor(sample, cells) if tied_actions > 1 else (1.0, -math.inf)
    hundredths = 0
    if _in_hundredths(propensity[:_GLANCE]) and _in_hundredths(propensity):
        hundredths = int(np.count_nonzero(np.bincount(np.rint(100 * propensity).astype(np.int64))))
    return Coarseness(
        hundredths,
        int(tied.sum()),
        tied_actions,
        _branches(propensity, cells),
        probe_mean,
        evidence,
    )


def _branches(propensity: Floats, cells: Cells) -> tuple[float, float] | None:
    """1 − ε and ε/K, where the greedy action's own probability is their sum."""
    low, high, actions = propensity.min(), propensity.max(), len(cells.actions)
    two_values = high > low and np.isin(propensity, (low, high)).all()
    # Rounding can take a few percent off the smaller one, so only an exact fit counts.
    return (high, low) if two_values and abs((1 - high) / low - actions) < _EXACT_FIT else None


def _in_hundredths(values: Floats) -> bool:
    return bool(np.allclose(values, values.round(2), rtol=1e-6, atol=0))


def _floor(sample: pl.DataFrame, cells: Cells) -> tuple[float, float]:
    """The uniform probe's mean weight, and the evidence that it is below 1."""
    actions = scatter(cells.position, None, len(cells.positions))
    position = cells.positions.find(sample["position"].to_numpy())
    probe = 1 / (actions.take(position) * sample["propensity"].to_numpy())
    weights = sample["row_weight"].to_numpy()
    shortfall = (1 - probe) / max(probe.max() - 1, _LEAST_EXCESS) * weights / weights.max()
    bucket = sample["unit"].to_numpy() & (BUCKETS - 1)
    by_bucket = scatter(bucket, shortfall, BUCKETS) / np.maximum(scatter(bucket, None, BUCKETS), 1)
    return float(np.average(probe, weights=weights)), log_e_value(by_bucket)
