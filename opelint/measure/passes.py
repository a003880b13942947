"""What the passes over a log found, and what several statistics derive from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opelint.engine.duplicates import Duplicates
from opelint.engine.profile import Profile
from opelint.estimate.headline import RewardScale, design_effect
from opelint.estimate.tails import RewardTail, reward_tail
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.measure.setup import Setup
from opelint.measure.summary import Summary
from opelint.policies.provenance import Training


@dataclass
class Passes:
    log: Log
    candidates: Sequence[KeyedTable]
    profile: Profile
    duplicates: Duplicates
    setup: Setup
    summary: Summary
    training: dict[str, Training]
    """For the candidates that record what they were fitted on."""

    @property
    def unit_role(self) -> str | None:
        return next((role for role in ("cluster", "event_id") if role in self.log.roles), None)

    @cached_property
    def clustered(self) -> bool:
        """Whether units have several rows; a count of many units is good to about 3%."""
        units, rows = self.profile.units, self.profile.used_rows
        return self.unit_role is not None and units.count < rows * (
            1 if units.is_complete else 0.97
        )

    @cached_property
    def effective_units(self) -> float:
        rows = self.summary.log.bucket_rows
        total, squares = rows.sum(), np.dot(rows, rows)
        if not self.profile.units.is_complete:
            # Units that share a bucket by chance add this much to the squares.
            squares = max(squares - total**2 / len(rows), total**2 / self.units)
        return float(np.nan_to_num(total**2 / squares))

    @property
    def units(self) -> int:
        return self.profile.units.count if self.clustered else self.profile.used_rows

    @property
    def max_row_weight(self) -> float:
        return max(self.profile.row_weight_span.high / self.profile.mean_row_weight, 1.0)

    @cached_property
    def tail(self) -> RewardTail:
        return reward_tail(self.summary.log, self.profile.reward)

    @cached_property
    def scale(self) -> RewardScale:
        span, sums = self.profile.reward_span, self.summary.log.baseline.sums
        extent = span.high - span.low if span else 0.0
        two_valued = math.isclose(sums.wwxx, extent * sums.wwx, rel_tol=1e-9)
        ceiling = (extent or 1.0) if two_valued else math.inf
        return RewardScale(
            self.setup.orientation,
            self.setup.oriented_median,
            ceiling,
            self.tail,
            self.profile.used_rows,
        )

    def design_effect(self, unit_sums: np.ndarray, row_squares: float) -> float:
        return design_effect(unit_sums, row_squares) if self.unit_role else 1.0
