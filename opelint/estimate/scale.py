"""The scale on which a metric is estimated, and the way back to its own."""

import math
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from opelint.arrays import Floats
from opelint.engine.sketches import Moments
from opelint.estimate.tails import RewardTail
from opelint.facts.interval import Interval
from opelint.facts.rows import Span

_Reward = TypeVar("_Reward", float, Floats)


@dataclass(frozen=True)
class Orientation:
    """Rewards as `x = sign · (r − origin)`: never negative, with their long tail to the right."""

    origin: float
    sign: int

    @classmethod
    def of(cls, moments: Moments, span: Span) -> Self:
        if not span:
            return cls(0.0, 1)
        left_skewed = moments.m3 < -1e-9 * moments.m2**1.5 / math.sqrt(moments.weight)
        # Where every row is a click, the reward that was not seen is a miss.
        return cls(span.high, -1) if left_skewed or span.low == span.high == 1 else cls(span.low, 1)

    def apply(self, reward: _Reward) -> _Reward:
        return reward - self.origin if self.sign > 0 else self.origin - reward

    def undo(self, x: _Reward) -> _Reward:
        return self.origin + self.sign * x

    def interval(self, estimate: float, one_end: float, other_end: float) -> Interval:
        """An interval for a mean, turned back."""
        return Interval(self.undo(estimate), *sorted(map(self.undo, (one_end, other_end))))


@dataclass(frozen=True)
class RewardScale:
    orientation: Orientation
    median: float
    """Oriented, like `ceiling`."""
    ceiling: float
    """No mean can pass it: the larger of two-valued rewards, and otherwise infinite."""
    tail: RewardTail
    rows: int
    is_ratio: bool
    is_bounded: bool


def median_and_mode(rewards: Floats, weights: Floats) -> tuple[float, float]:
    """The median reward, allowing for row weights, and the commonest one."""
    if not len(rewards):
        return 0.0, 0.0
    ordered = np.sort(rewards)
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    commonest = float(ordered[ends[np.diff(ends, prepend=-1).argmax()]])
    lower, upper = (len(ordered) - 1) // 2, len(ordered) // 2
    if np.ptp(weights):
        mass = weights[np.argsort(rewards)].cumsum()
        lower, upper = np.searchsorted(mass, mass[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(ordered[lower] + ordered[upper]) / 2, commonest
