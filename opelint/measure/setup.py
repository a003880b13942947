"""What the Profile decides for the Summary pass: the same for every batch, on every machine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
import polars as pl

from opelint.arrays import Floats, Hashes, Ints
from opelint.engine.batch import Batch
from opelint.engine.cells import Cells
from opelint.engine.duplicates import Duplicates
from opelint.engine.index import Index
from opelint.engine.profile import BUCKETS, EXACT_ROWS, Profile
from opelint.inputs.log import Log
from opelint.measure.sums import Total
from opelint.options.check import CheckOptions
from opelint.policies.expectation import Scores

WATCHED_CELLS = 512
MAX_TAIL = 10_000


class RewardModel(Protocol):
    def columns(self, log: Log) -> dict[str, pl.Expr]:
        """What it needs in each batch, beyond the log's roles."""

    def scores(self, batch: Batch) -> Scores:
        """Predictions for a batch, by a model that has not seen its rows."""


@dataclass(frozen=True)
class Orientation:
    """Rewards as `x = sign · (r − origin)`: never negative, with their long tail to the right."""

    origin: float
    sign: int

    @classmethod
    def of(cls, profile: Profile) -> Self:
        moments, span = profile.reward, profile.reward_span
        if not span:
            return cls(0.0, 1)
        left_skewed = moments.m3 < -1e-9 * moments.m2**1.5 / math.sqrt(moments.weight)
        # Where every row is a click, the reward that was not seen is a miss.
        return cls(span.high, -1) if left_skewed or span.low == span.high == 1 else cls(span.low, 1)

    def apply(self, reward: Total) -> Total:
        return reward - self.origin if self.sign > 0 else self.origin - reward

    def undo(self, x: Total) -> Total:
        return self.origin + self.sign * x


@dataclass
class Setup:
    rows: int
    cells: Cells
    orientation: Orientation
    median: float
    commonest: float
    mean_row_weight: float
    units: Index | None
    """Each unit's own bucket, where there are few enough."""
    watched: Ints
    """The commonest cells, whose frequencies are held against their propensities."""
    taus: Floats
    shrinkages: tuple[float, ...]
    tail: int
    """How many of the largest weights have their shape examined."""
    reward_tail: int
    kept: int
    """How many of the largest weights are kept: the tail, and those down to an exact p99."""
    segments: Index | None
    duplicates: Index | None
    model: RewardModel | None = None
    """`None` stands for the user's predictions."""
    grade_model: bool = False
    mrdr: Mapping[str, RewardModel] = field(default_factory=dict)
    frequencies: Floats | None = None
    """If given, each cell's observed frequency replaces its propensity."""

    @classmethod
    def of(cls, profile: Profile, duplicates: Duplicates, options: CheckOptions) -> Self:
        rows = profile.used_rows
        median, commonest = _centres(profile)
        tail = max(1, min(rows // 5, int(3 * math.sqrt(rows)), MAX_TAIL))
        units = profile.units
        return cls(
            rows=rows,
            cells=profile.cells,
            orientation=Orientation.of(profile),
            median=median,
            commonest=commonest,
            mean_row_weight=profile.mean_row_weight,
            units=Index.of(units.hashes.view(np.int64))[0] if units.is_complete else None,
            watched=np.argsort(-profile.cells.weight, kind="stable")[:WATCHED_CELLS],
            taus=np.array(sorted({options.tau, *options.tau_sweep})),
            shrinkages=tuple(sorted({options.shrinkage, *options.shrinkage_sweep})),
            tail=tail,
            reward_tail=min(5 * math.isqrt(rows) + 10, MAX_TAIL),
            kept=max(tail + 1, rows // 100 + 2 if rows <= EXACT_ROWS else 0),
            segments=Index.of(profile.segments.keys[0])[0] if profile.segments else None,
            duplicates=Index.of(duplicates.rows)[0] if len(duplicates.rows) else None,
        )

    @property
    def oriented_median(self) -> float:
        return float(self.orientation.apply(self.median))

    @property
    def buckets(self) -> int:
        return BUCKETS if self.units is None else len(self.units)

    def bucket(self, unit: Hashes) -> Ints:
        codes = unit.view(np.int64)
        return codes & (BUCKETS - 1) if self.units is None else self.units.find(codes)


def _centres(profile: Profile) -> tuple[float, float]:
    """The median reward, allowing for row weights, and the commonest one."""
    rewards = profile.sample["reward"].to_numpy()
    if not len(rewards):
        return 0.0, 0.0
    ordered = np.sort(rewards)
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    commonest = float(ordered[ends[np.diff(ends, prepend=-1).argmax()]])
    lower, upper = (len(ordered) - 1) // 2, len(ordered) // 2
    if "row_weight" in profile.sample.columns:
        mass = profile.sample["row_weight"].to_numpy()[np.argsort(rewards)].cumsum()
        lower, upper = np.searchsorted(mass, mass[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(ordered[lower] + ordered[upper]) / 2, commonest
