"""What the first pass decides for the second: the same for every batch, on every machine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from opelint.arrays import Floats, Hashes, Ints
from opelint.engine.cells import Cells
from opelint.engine.duplicates import Duplicates
from opelint.engine.index import Index
from opelint.engine.outcomes import MetricColumns, MetricProfile
from opelint.engine.periods import Periods
from opelint.engine.profile import BUCKETS, Profile
from opelint.estimate.scale import Orientation, median_and_mode
from opelint.estimate.terms import LOGGER, Definition
from opelint.facts.log import SlateFacts
from opelint.inputs.log import Log
from opelint.models.base import RewardModel
from opelint.models.features import Feature
from opelint.models.training import Fitted
from opelint.options.check import CheckOptions
from opelint.weighting.base import Weighting

if TYPE_CHECKING:
    from opelint.models.propensity import PropensityModel

WHOLE, BY_CELL, BY_SEGMENT = "whole", "cell", "segment"
BY_SEGMENT_AND_CELL, BY_PERIOD = "segment and cell", "period"
"""The groupings. Each has its own table of terms."""
BY_PROPENSITY = {WHOLE: BY_CELL, BY_SEGMENT: BY_SEGMENT_AND_CELL}
"""For each grouping, the one whose buckets part its rows by their cell and saved propensity."""
_SUMS_PER_TERM = 2**16
_CELL_SUMS = 2**14
_CELL_BUCKETS = 2**10
_PERIOD_BUCKETS = 2**9
MIN_BUCKETS = 64
"""With fewer, a group's design effect would be too noisy, and its 30th unit could not be seen."""


@dataclass(frozen=True)
class MetricSetup:
    name: str
    columns: MetricColumns
    rows: int
    orientation: Orientation
    median: float
    commonest: float
    """That of the numerator."""
    centres: Mapping[str, Floats]
    """The oriented value of each group, for the groupings that get intervals."""
    is_bounded: bool

    @classmethod
    def of(
        cls,
        name: str,
        columns: MetricColumns,
        profile: MetricProfile,
        segments: Index | None,
        weighting: Weighting,
    ) -> Self:
        values, denominators, weights = (column.to_numpy() for column in profile.sample)
        median, commonest = median_and_mode(values, weights)
        orientation = Orientation.of(profile.moments, profile.span)
        if columns.denominator:
            counted = denominators > 0
            ratios = values[counted] / denominators[counted]
            median, _ = median_and_mode(ratios, (weights * denominators)[counted])
            residuals = values - np.nan_to_num(profile.mean) * denominators
            orientation = Orientation(0.0, -1 if np.dot(weights, residuals**3) < 0 else 1)
        means = dict.fromkeys((WHOLE, BY_PERIOD), np.array([profile.mean]))
        if segments and (tally := profile.segments) is not None:
            # There is a spare last one, for segments in which no row has the reward.
            means[BY_SEGMENT] = np.zeros(len(segments) + 1)
            means[BY_SEGMENT][segments.find(tally.keys[0])] = tally.sums[:, 1] / tally.sums[:, 0]
            means[BY_SEGMENT] = means[BY_SEGMENT][:-1]
        centres = {
            key: np.nan_to_num(orientation.apply(mean), posinf=0, neginf=0)
            for key, mean in means.items()
        }
        if not (weighting.averages_one or columns.denominator):
            orientation, centres = (
                Orientation(0.0, 1),
                {key: 0 * centre for key, centre in centres.items()},
            )
        # Without a denominator of positive weights, a mean can lie outside the values.
        is_bounded = weighting.averages_one and not (weighting.is_signed or columns.denominator)
        return cls(name, columns, profile.rows, orientation, median, commonest, centres, is_bounded)

    @property
    def oriented_median(self) -> float:
        return self.orientation.apply(self.median)


@dataclass(frozen=True)
class Setup:
    rows: int
    cells: Cells
    metrics: Mapping[str, MetricSetup]
    """By name, with the reward first."""
    goal: str
    mean_row_weight: float
    clustered: bool
    units: Index | None
    """Each unit's own bucket, where there are few enough."""
    segments: Index | None
    duplicates: Index | None
    taus: tuple[float, ...]
    shrinkages: tuple[float, ...]
    weighting: Weighting
    judged: Sequence[str]
    """The candidates and the baseline."""
    model: RewardModel | None
    """`None` stands for the user's predictions."""
    context_model: RewardModel | None
    context_auc: float
    mrdr: Mapping[str, RewardModel]
    periods: Periods | None
    follows_time: bool
    """Whether verdicts rest on the latest stretch without a change."""
    is_sequential: bool
    features: Sequence[Feature]
    propensity_model: "PropensityModel | None" = None
    baseline: str = LOGGER
    grade_model: bool = False
    has_whole_events: bool = False
    is_automatic: bool = False
    """Whether we chose the weighting, and so must allow for what it leaves out."""
    slates: SlateFacts = field(default_factory=SlateFacts)
    loggers: Mapping[str, float] = field(default_factory=dict)
    """The policies that wrote the log, with their shares, if the files hold them all."""

    @classmethod
    def of(
        cls,
        log: Log,
        profile: Profile,
        duplicates: Duplicates,
        options: CheckOptions,
        weighting: Weighting,
        fitted: Fitted | None,
        judged: Sequence[str],
    ) -> Self:
        units, tally = profile.units, profile.reward.segments
        segments = Index.of(tally.keys[0])[0] if tally else None
        return cls(
            rows=profile.used_rows,
            cells=profile.cells,
            metrics={
                name: MetricSetup.of(name, columns, profile.metrics[name], segments, weighting)
                for name, columns in MetricColumns.of_log(log).items()
            },
            goal=log.goal.name,
            mean_row_weight=profile.mean_row_weight,
            clustered=log.unit_role is not None,
            units=Index.of(units.hashes.view(np.int64))[0] if units.is_complete else None,
            segments=segments,
            duplicates=Index.of(duplicates.rows)[0] if len(duplicates.rows) else None,
            taus=tuple(sorted({options.tau, *options.tau_sweep})),
            shrinkages=tuple(sorted({options.shrinkage, *options.shrinkage_sweep})),
            weighting=weighting,
            judged=judged,
            model=fitted.model if fitted else None,
            context_model=fitted.of_context if fitted else None,
            context_auc=fitted.context_auc if fitted else math.nan,
            mrdr=fitted.mrdr if fitted else {},
            periods=Periods.of(profile) if judged else None,
            features=fitted.features if fitted else (),
            follows_time=not options.pool_periods,
            is_sequential=options.sequential,
        )

    @property
    def reward(self) -> MetricSetup:
        return next(iter(self.metrics.values()))

    @property
    def uses_model(self) -> bool:
        """Predictions can be taken out of a plain mean, under weights that average 1."""
        return self.goal == self.reward.name and self.weighting.averages_one

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        scales = tuple((name, metric.orientation) for name, metric in self.metrics.items())
        conventions = scales, self.baseline, self.mean_row_weight, self.weighting.name

        def define(groups: int, buckets: int, shared: bool = True) -> Definition:
            return Definition(groups, buckets, self.clustered, shared, conventions)

        whole = define(1, BUCKETS) if self.units is None else define(1, len(self.units), False)
        per_cell = next((n for n in (64, 16, 4) if n * len(self.cells) <= _CELL_SUMS), 1)
        found = {WHOLE: whole, BY_CELL: define(len(self.cells), per_cell)}

        def parts(groups: int, buckets: int) -> Definition:
            return (
                define(groups, buckets)
                if buckets < whole.buckets
                else replace(whole, groups=groups)
            )

        if self.segments:
            buckets = max(MIN_BUCKETS, _SUMS_PER_TERM // len(self.segments))
            found[BY_SEGMENT] = parts(len(self.segments), buckets)
            found[BY_SEGMENT_AND_CELL] = define(len(self.segments), min(buckets, _CELL_BUCKETS))
        if self.periods:
            found[BY_PERIOD] = parts(self.periods.count + 1, _PERIOD_BUCKETS)
        return found

    def bucket(self, unit: Hashes) -> Ints:
        codes = unit.view(np.int64)
        return codes & (BUCKETS - 1) if self.units is None else self.units.find(codes)
