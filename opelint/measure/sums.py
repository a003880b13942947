"""The plain sums behind the headline, for a whole log or for each of its segments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.merging import Mergeable, merged_by, scatter
from opelint.measure.kinds import Kinds

Total = Any
"""A number for the whole log, or an array with one per segment."""


@dataclass
class WeightSums(Mergeable):
    """Each name spells the product that is summed.

    `u` is the row weight, `w` the importance weight times `u`, and `x` the oriented reward.
    """

    w: Total
    wx: Total
    ww: Total
    wwx: Total
    wwxx: Total
    wu: Total
    wux: Total
    wuxx: Total
    max_w: Total = merged_by(np.maximum)
    max_wx: Total = merged_by(np.maximum)
    max_ratio: Total = merged_by(np.maximum)
    """The largest importance weight, before `u`."""

    @property
    def mean(self) -> Total:
        """Of `x`, weighted by `w`: SNIPS."""
        return self.wx / self.w

    def squares(self, centre: Total) -> Total:
        """Σ w²(x − centre)²"""
        return self.wwxx - 2 * centre * self.wwx + centre**2 * self.ww

    def products(self, centre: Total, other: Total) -> Total:
        """Σ w·u·(x − centre)(x − other)"""
        return self.wuxx - (centre + other) * self.wux + centre * other * self.wu

    def weight_squares(self, logged: "WeightSums") -> Total:
        """Σ (w − mean weight · u)²"""
        mean_weight = self.w / logged.w
        return np.maximum(self.ww - 2 * mean_weight * self.wu + mean_weight**2 * logged.ww, 0)


@dataclass
class Baseline(Mergeable):
    """The logging policy's own sums, and the spread of the rewards around their median."""

    rows: Total
    sums: WeightSums
    distance: Total
    squared_distance: Total


class Adder:
    """Adds up a batch as a whole."""

    def __init__(self, x: Floats, row_weight: Floats | None, kinds: Kinds) -> None:
        self._x, self._u, self._kinds = x, row_weight, kinds

    def total(self, values: Floats, factor: Floats | Bools | None = None) -> Total:
        values = self._kinds.counted(values)
        return values.sum() if factor is None else np.dot(values, factor)

    def largest(self, values: Floats) -> Total:
        return values.max(initial=0.0)

    def weight_sums(self, ratio: Floats, w: Floats, wx: Floats) -> WeightSums:
        total, u = self.total, self._u
        sums = total(w), total(wx)
        squares = total(w, w), total(w, wx), total(wx, wx)
        if u is None:
            crossed = *sums, total(wx, self._x)
        else:
            crossed = total(w, u), total(wx, u), total(wx, u * self._x)
        max_w = self.largest(w)
        max_ratio = max_w if u is None else self.largest(ratio)
        return WeightSums(*sums, *squares, *crossed, max_w, self.largest(wx), max_ratio)

    def baseline(self, distance: Floats) -> Baseline:
        ones = np.ones(len(distance))
        u, ux = (ones, self._x) if self._u is None else (self._u, self._u * self._x)
        distance = distance if self._u is None else distance * u
        spread = self.total(distance), self.total(distance, distance)
        return Baseline(self.total(ones), self.weight_sums(ones, u, ux), *spread)


class SegmentAdder(Adder):
    """Adds up a batch segment by segment."""

    def __init__(self, whole: Adder, segment: Ints, segments: int) -> None:
        super().__init__(whole._x, whole._u, whole._kinds)
        self._segment, self._segments = segment, segments

    def total(self, values: Floats, factor: Floats | Bools | None = None) -> Total:
        values = self._kinds.counted(values if factor is None else values * factor)
        return scatter(self._segment, values, self._segments)

    def largest(self, values: Floats) -> Total:
        largest = np.zeros(self._segments)
        np.maximum.at(largest, self._segment, values)
        return largest
