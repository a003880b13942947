"""A metric's spread and tail."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.engine.outcomes import MetricProfile
from opelint.estimate.means import DISTANCE, REWARD, WEIGHT, WeightedMean
from opelint.estimate.rows import MetricRows
from opelint.estimate.scale import RewardScale
from opelint.estimate.setup import MetricSetup
from opelint.estimate.tails import TailSums, reward_tail
from opelint.facts.log import Rewards, TailFacts
from opelint.merging import Mergeable


@dataclass
class RewardSums(Mergeable):
    uncommon_rows: int
    tail: TailSums

    @classmethod
    def gather(cls, values: MetricRows) -> Self:
        setup = values.setup
        uncommon = int(np.dot(values.numerator != setup.commonest, values.known))
        return cls(uncommon, TailSums.of(values.above(setup.oriented_median), setup.rows))

    def scale(
        self, logged: WeightedMean, profile: MetricProfile, setup: MetricSetup
    ) -> RewardScale:
        table, span, reward = logged.table, profile.span, logged.term(REWARD)
        extent = span.high - span.low if span else 0.0
        squares, sums = (table.product(reward, logged.term(k)).item() for k in (REWARD, WEIGHT))
        two_valued = math.isclose(squares, extent * sums, rel_tol=1e-9)
        is_ratio, distance = bool(setup.columns.denominator), table.total(logged.term(DISTANCE))
        return RewardScale(
            setup.orientation,
            setup.oriented_median,
            ceiling=(extent or 1.0) if two_valued and setup.is_bounded else math.inf,
            tail=reward_tail(self.tail, profile.moments, distance.item(), setup.rows),
            rows=setup.rows,
            is_ratio=is_ratio,
            is_bounded=setup.is_bounded,
        )

    def describe(self, scale: RewardScale, profile: MetricProfile, setup: MetricSetup) -> Rewards:
        moments, span, tail = profile.moments, profile.span, scale.tail
        return Rewards(
            min=span.low,
            median=setup.median,
            max=span.high,
            std=math.sqrt(np.float64(moments.m2) / moments.weight),
            binary={span.low, span.high} <= {0, 1} and scale.ceiling == 1,
            mean_absolute=float(np.float64(profile.size) / moments.weight),
            commonest=setup.commonest,
            uncommon_rows=self.uncommon_rows,
            tail=TailFacts(tail.events, tail.top_share, tail.unseen_share) if tail.sigma else None,
        )
