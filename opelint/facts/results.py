"""The facts that the statistics establish, as plain records.

A NaN stands for "undefined", and becomes `null` in JSON. A field declared with `repr=False`
is for the rules alone, and stays out of reports.
"""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from opelint.facts.clues import LogClues, PolicyClues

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


@dataclass(frozen=True)
class Propensities:
    min: float
    mean: float
    max: float
    histogram: list[Bin]


@dataclass(frozen=True)
class Rewards:
    min: float
    median: float
    max: float
    std: float
    binary: bool


@dataclass(frozen=True)
class LogFacts:
    source: str
    rows: int
    used_rows: int
    represented_rows: float
    """The sum of their row weights: the traffic that a down-sampled log stands for."""
    mean_reward: float
    value: Interval
    """The logging policy's own value."""
    columns: dict[str, str]
    """The column used for each role."""
    actions: int
    positions: int
    unit: str
    """The column whose values are resampled, or "row"."""
    units: int
    effective_units: float
    design_effect: float
    rows_without_unit: int
    filled_rewards: int
    """Empty rewards that `--missing-reward` filled."""
    start: str | None
    end: str | None
    days: float
    rewards: Rewards
    propensities: Propensities
    left_out: dict[str, int]
    """Records of the file that are not decisions, and are not counted in `rows`."""
    notes: list[str]
    clues: "LogClues" = field(repr=False, compare=False)

    @property
    def scale_of_lift(self) -> float:
        """What a relative lift is relative to; undefined if the mean reward may be 0."""
        return abs(self.mean_reward) if self.value.low > 0 or self.value.high < 0 else math.nan

    def has(self, role: str) -> bool:
        return role in self.columns and role not in self.clues.empty_roles

    @property
    def rows_per_day(self) -> float:
        return self.used_rows / self.days if self.days > 0 else math.nan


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
    """An (action, position) cell's part in a candidate's lift. Shares are of its position."""

    action: str
    position: str | None
    logged_share: float
    candidate_share: float
    mean_reward: float
    contribution: float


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


@dataclass(frozen=True)
class Contribution:
    """A cell's part in an oracle value: the product of the three other numbers."""

    action: str
    position: str | None
    position_share: float
    probability: float
    mean_reward: float
    contribution: float


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """One candidate, measured but not yet judged."""

    name: str
    overlap: Overlap
    value: Interval
    lift: Interval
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
    source: str
    form: str
    keys: list[str]
    outlook: str = ""
    """What it would take to get an answer, or a firmer one: the plan in one line."""
    oracle: Interval | None = None
    oracle_contributions: list[Contribution] = field(default_factory=list)
    clues: "PolicyClues" = field(repr=False, compare=False)


@dataclass(frozen=True)
class Comparison:
    """`first` minus `second`, by SNIPS on the same resamples."""

    first: str
    second: str
    difference: Interval
    chance_first_wins: float


@dataclass(frozen=True)
class EstimatorScore:
    """An estimator against the oracle, over all candidates."""

    mean_absolute_error: float
    mean_width: float
    coverage: float
    top1_accuracy: float
    spearman: Interval
    """The mean over resamples, and their central 95%."""


@dataclass(frozen=True)
class TauError:
    tau: float
    mean_absolute_error: float


@dataclass(frozen=True)
class OracleFacts:
    source: str
    rows: int
    mean_reward: float
    ranking: list[str]
    margin: Interval | None
    """The first of the ranking minus the second."""
    estimators: dict[str, EstimatorScore]
    tau_errors: list[TauError]
    best_tau: float | None
    not_evaluated: dict[str, str]
    """Candidates that cannot be applied to the oracle's log, with the reason."""
