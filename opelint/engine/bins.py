"""Logarithmic bins, read straight from the bits of a float."""

from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.engine.sketches import scatter

_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1_023


@dataclass(frozen=True)
class Bins:
    """2**`bits` bins per doubling, from 2**`lowest` to 2**`highest`; the end bins take the rest."""

    lowest: int
    highest: int
    bits: int

    def __len__(self) -> int:
        return ((self.highest - self.lowest) << self.bits) + 1

    def of(self, values: Floats) -> Ints:
        bins = values.view(np.int64) >> (_MANTISSA_BITS - self.bits)
        bins -= self._first
        return bins.clip(0, len(self) - 1, out=bins)

    def count(self, values: Floats, weights: Floats | None = None) -> Floats:
        return scatter(self.of(values), weights, len(self))

    @property
    def edges(self) -> Floats:
        """Each bin's lower end, and the upper end of the last."""
        bins = np.arange(len(self) + 1) + self._first
        return (bins << (_MANTISSA_BITS - self.bits)).view(np.float64)

    @property
    def centres(self) -> Floats:
        edges = self.edges
        return (edges[:-1] + edges[1:]) / 2

    @property
    def _first(self) -> int:
        return (self.lowest + _EXPONENT_BIAS) << self.bits


# A centre is within 0.8% of anything in a weight bin.
WEIGHT_BINS = Bins(lowest=-20, highest=44, bits=6)
PROPENSITY_BINS = Bins(lowest=-40, highest=0, bits=3)
PREDICTION_BINS = Bins(lowest=-24, highest=0, bits=10)
