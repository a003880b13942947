"""What the Summary holds about each candidate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opelint.arrays import Floats
from opelint.engine.merging import SHOWN_ROWS, FaultyRows, Largest, Mergeable, merged_by
from opelint.measure.sums import WeightSums


class HeavyRow(NamedTuple):
    weight: float
    row: int
    propensity: float


def heaviest_of(*lists: list[HeavyRow]) -> list[HeavyRow]:
    rows = [heavy for rows in lists for heavy in rows]
    return sorted(rows, key=lambda heavy: (-heavy.weight, heavy.row))[:SHOWN_ROWS]


def _add_bands(left: Floats, right: Floats) -> Floats:
    shorter, longer = sorted((left, right), key=len)
    return np.vstack([shorter + longer[: len(shorter)], longer[len(shorter) :]])


@dataclass
class Buckets(Mergeable):
    """Every estimator's terms. The last axis runs over buckets, or, later, over resamples."""

    w: Floats
    wx: Floats
    direct: Floats
    shrunk: Floats
    """The correction under each shrinkage."""
    mrdr: Floats | None
    corrections: Floats = merged_by(_add_bands)
    """A band for the weights up to the first tau, to the second, and so on as far as any reach."""


@dataclass
class PolicySums(Mergeable):
    buckets: Buckets
    sums: WeightSums
    segments: WeightSums | None
    band_weight: Floats
    correction_size: float
    correction_squares: float
    weight_counts: Floats
    largest: Largest
    squares_by_propensity: Floats
    cell_weight: Floats
    cell_reward: Floats
    suspect_weight: dict[str, float]
    uncovered: FaultyRows
    unlisted: int
    """Rows whose logged action has no entry."""
    on_unseen: float
    """The probability of the few most wanted actions that the log lacks, summed over rows."""
    against_certainty: float
    """Likewise, that of other actions than the logged one, where its propensity is 1."""
    supported: float
    """The probability of actions that the logger could take; NaN unless every row tells."""
    heaviest: list[HeavyRow] = merged_by(heaviest_of)
