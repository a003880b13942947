"""An estimate for each period, and the tests that tell whether it stayed the same."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.sketches import scatter

CLEARLY_BETTER = 4
"""The difference in χ² at which one curve fits clearly better than another. About the 95% point for
one degree of freedom."""
MIN_FOR_JITTER = 6
"""A judgement: the median of five steps withstands two real changes."""
_MEDIAN_STEP = 0.954
"""The median distance of two standard normal values."""


@dataclass(frozen=True)
class Step:
    period: int = 0
    """The first one after it."""
    before: float = math.nan
    after: float = math.nan
    z: float = 0.0

    @property
    def size(self) -> float:
        return abs(self.after - self.before)


@dataclass(frozen=True)
class Series:
    period: Ints
    value: Floats
    variance: Floats
    cycle: int

    @classmethod
    def of(cls, value: Floats, variance: Floats, cycle: int) -> Self:
        """From a figure per group. Empty periods and the rows without a time are left out."""
        period = np.flatnonzero((np.isfinite(value) & (variance > 0) & np.isfinite(variance))[:-1])
        return cls(period, value[period], variance[period], cycle)

    def __len__(self) -> int:
        return len(self.period)

    def between(self, first: int, end: float = math.inf) -> "Series":
        kept = (self.period >= first) & (self.period < end)
        return Series(self.period[kept], self.value[kept], self.variance[kept], self.cycle)

    @property
    def mean(self) -> float:
        return float(np.average(self.value, weights=1 / self.variance))

    @property
    def typical_move(self) -> float:
        """From one period to the next. A single step does not change it."""
        return float(np.median(np.abs(np.diff(self.value)))) if len(self) >= MIN_FOR_JITTER else 0.0

    def with_jitter(self) -> "Series":
        """With the variance that real traffic has from period to period."""
        return replace(
            self, variance=np.maximum(self.variance, (self.typical_move / _MEDIAN_STEP) ** 2)
        )

    def misfit(self, *terms: Floats | Bools | Ints) -> float:
        """The χ² of a weighted regression on a constant and these terms."""
        scale = 1 / np.sqrt(self.variance)
        design = np.column_stack([np.ones(len(self)), *terms]).astype(np.float64) * scale[:, None]
        centred = (self.value - self.mean) * scale
        return float(np.square(centred - design @ np.linalg.lstsq(design, centred)[0]).sum())

    def phases(self) -> list[Bools]:
        """Terms for the days of the week, or the hours of the day, if each occurs twice or so."""
        phase = self.period % self.cycle
        return (
            [phase == each for each in np.unique(phase)[1:]] if len(self) >= 2 * self.cycle else []
        )

    def best_step(self) -> Step:
        """Where a single step fits best. It is as sure as it is against like periods before it."""
        steps = [self._step(at, np.ones(len(self))) for at in range(1, len(self))]
        if not steps:
            return Step()
        at = int(np.argmax([abs(step.z) for step in steps]))
        return self.step_at(at + 1)

    def step_at(self, at: int) -> Step:
        """A weekend at a log's end is no change, if it is like the weekend before."""
        phase, weight = self.period % self.cycle, 1 / self.variance
        old, new = (
            scatter(phase[side], weight[side], self.cycle) for side in (slice(at), slice(at, None))
        )
        plain, shared = self._step(at, np.ones(len(self))), (old > 0) & (new > 0)
        if not shared.any():
            return plain
        even = old * new / (old + new)
        factor = np.nan_to_num(
            np.where(np.arange(len(self)) < at, (even / old)[phase], (even / new)[phase])
        )
        matched = self._step(at, factor)
        # The matched step rests on fewer periods, and need only bear the plain one out.
        is_borne_out = (
            abs(matched.after - matched.before) > plain.size / 2 and matched.z * plain.z > 0
        )
        return plain if is_borne_out else matched

    def _step(self, at: int, factor: Floats) -> Step:
        weight = factor / self.variance
        old, new = weight[:at] / weight[:at].sum(), weight[at:] / weight[at:].sum()
        before, after = float(old @ self.value[:at]), float(new @ self.value[at:])
        error = math.sqrt(np.square(np.append(old, new)) @ self.variance)
        return Step(int(self.period[at]), before, after, (after - before) / error)
