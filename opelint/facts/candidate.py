"""What is known about a candidate."""

import math
from dataclasses import dataclass, field

from opelint.facts.blur import Blur
from opelint.facts.groups import GroupBias
from opelint.facts.interval import Bin, Interval, Overlap, Verdict
from opelint.facts.metric import MetricResult
from opelint.facts.policy_table import PolicyTableFacts
from opelint.facts.time import Period, Timeline


@dataclass(frozen=True)
class WeightedRow:
    row: int
    weight: float
    propensity: float
    share: float


@dataclass(frozen=True)
class Weights:
    mean: float
    std: float
    p99: float
    max: float
    ess: float
    pareto_k: float
    heaviest: list[WeightedRow]
    histogram: list[Bin]


@dataclass(frozen=True)
class Decomposition:
    """DR is `direct + correction`."""

    direct: float
    correction: float
    mean_absolute_correction: float
    effective_rows: float
    """How many rows, in effect, make up the correction."""


@dataclass(frozen=True)
class TauPoint(Interval):
    tau: float = math.nan
    weight_kept: float = math.nan
    """The mean of the weights that do not exceed `tau`, counting the others as 0."""


@dataclass(frozen=True)
class ShrinkagePoint(Interval):
    shrinkage: float = math.nan


@dataclass(frozen=True)
class Driver:
    """An (action, position) cell's part in a candidate's lift. Shares are of its position.

    `logged_share` is the baseline's.
    """

    action: str
    position: str | None
    logged_share: float
    candidate_share: float
    mean_reward: float
    contribution: float


@dataclass(frozen=True)
class Imbalance:
    """How far a candidate's weights move the mean of a feature: the one that is surest to move."""

    feature: str
    deviations: float
    z: float


@dataclass(frozen=True)
class Segment:
    name: str
    rows: int
    mean_reward: float
    verdict: Verdict
    overlap: Overlap
    value: Interval
    lift: Interval
    ess: float
    expected_events: float
    baseline_value: Interval
    metrics: dict[str, MetricResult]


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """One candidate, measured but not yet judged."""

    name: str
    results: dict[str, MetricResult] = field(repr=False)
    """By metric, with the goal first, before any finding is held against them."""
    timelines: dict[str, Timeline] = field(repr=False)
    """By metric, where the log has periods."""
    lift_since: str | None
    lift_until: str | None
    """The stretch that its lift and verdict rest on, where that is not the whole log."""
    periods: list[Period]
    overlap: Overlap
    weights: Weights
    estimates: dict[str, Interval]
    expected_events: float
    design_effect: float
    missing_support: float
    """The share of its probability on actions that the logger never takes; 0 if none shows."""
    doubtful_support: float
    """A smaller or less certain such share, which the value and the lift are widened for."""
    decomposition: Decomposition | None
    tau_sweep: list[TauPoint]
    shrinkage_sweep: list[ShrinkagePoint]
    drivers: list[Driver]
    segments: list[Segment]
    weighting: str
    """The model of the user that its figures rest on, by its name in `--slates`."""
    assumes: list[str]
    gamma: float | None
    """With estimated propensities: by what factor the true odds may differ from the fitted ones
    before its verdict, or a guardrail that it holds, turns."""
    blur: Blur | None
    """With --bandwidth."""
    imbalance: Imbalance | None = field(repr=False)
    groups: GroupBias | None
    """With `--action-group`: how far that may bias it."""
    chosen_tau: float | None
    chosen_shrinkage: float | None
    """By SLOPE, of those in the sweeps."""
    lift_by_weighting: dict[str, Interval]
    """Its lift under the other weightings that were computed."""
    competition: float = field(repr=False)
    """How far slots that compete may bias its lift."""
    largest_exposure: tuple[float, int] = field(repr=False)
    """The largest probability that it gives one item over an event's slots, and the row."""
    source: str
    form: str
    keys: list[str]
    value_as_leader: Interval = field(repr=False)
    """Its value, allowing for the luck that it takes to come first among close rivals."""
    excess_weight_z: float = field(repr=False)
    """By how many standard errors its weights average above 1, beyond inexact propensities."""
    table: PolicyTableFacts = field(repr=False)
    unseen_actions: list[str] = field(repr=False)
    """The actions that it wants most, of those that the log lacks."""
    support_is_exact: bool = field(repr=False)
    log_e_value: float = field(repr=False)
    """The log of the e-value against "the mean weight is at most 1"."""
    twin: str | None = field(repr=False)
    """An earlier candidate that weighs every row alike."""
    gaps: dict[tuple[str, str], Interval] = field(repr=False)
    """Paired differences between IPS, SNIPS and DR."""

    @property
    def logger_since(self) -> str | None:
        """When today's logger began, if that was during the log."""
        return next((each.logger_since for each in self.timelines.values()), None)

    @property
    def goal(self) -> MetricResult:
        return next(iter(self.results.values()))


@dataclass(frozen=True)
class Comparison:
    """`first` minus `second`, by SNIPS on the same resamples."""

    first: str
    second: str
    difference: Interval
    chance_first_wins: float
