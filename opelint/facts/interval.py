"""An estimate with its interval, and the verdict that follows from it."""

import math
from dataclasses import dataclass
from typing import Literal

Overlap = Literal["strong", "moderate", "weak"]
Verdict = Literal["better", "worse", "inconclusive", "untrusted"]
LARGEST_Z = 8
"""Beyond this, a normal tail is lost in rounding."""


@dataclass(frozen=True)
class Interval:
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def size(self) -> float:
        """What a relative change is relative to; undefined if the value may be 0."""
        return abs(self.estimate) if self.estimate and (self.low > 0 or self.high < 0) else math.nan

    def scaled(self, factor: float) -> "Interval":
        ends = (self.high, self.low) if factor < 0 else (self.low, self.high)
        return Interval(factor * self.estimate, factor * ends[0], factor * ends[1])

    def covers(self, value: float) -> bool:
        return self.low <= value <= self.high


def verdict_of(grade: Overlap, lift: Interval, direction: int) -> Verdict:
    if grade == "weak":
        return "untrusted"
    gain = lift.scaled(direction)
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "inconclusive"


@dataclass(frozen=True)
class Bin:
    """A bar of a histogram. Zeros have a bar of their own, from 0 to 0."""

    low: float
    high: float
    rows: int
