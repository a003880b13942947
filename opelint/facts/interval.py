"""An estimate with its interval, and the verdict that follows from it."""

import math
from dataclasses import dataclass
from typing import Literal

Overlap = Literal["strong", "moderate", "weak"]
Verdict = Literal["better", "worse", "inconclusive", "untrusted"]


@dataclass(frozen=True)
class Interval:
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @property
    def width(self) -> float:
        return self.high - self.low

    def covers(self, value: float) -> bool:
        return self.low <= value <= self.high


def verdict_of(grade: Overlap, lift: Interval) -> Verdict:
    if grade == "weak":
        return "untrusted"
    return "better" if lift.low > 0 else "worse" if lift.high < 0 else "inconclusive"


@dataclass(frozen=True)
class Bin:
    """A bar of a histogram. Zeros have a bar of their own, from 0 to 0."""

    low: float
    high: float
    rows: int
