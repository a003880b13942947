"""What is known about the log itself."""

import math
from dataclasses import dataclass, field

from opelint.facts.interval import Bin, Interval
from opelint.facts.metric import Metric
from opelint.facts.model import PropensityFit
from opelint.facts.rows import FaultyRows, Span


@dataclass(frozen=True)
class TailFacts:
    """The largest rewards, where they have a tail that a curve can be laid through."""

    events: int
    """The rows above the median."""
    top_share: float
    """The share of all rewards' distance from the median that the largest holds."""
    unseen_share: float
    """The share of the events' mean that lies beyond the reach of this many of them."""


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
    mean_absolute: float = field(repr=False)
    commonest: float = field(repr=False)
    uncommon_rows: int = field(repr=False)
    """The rows whose reward is not the commonest."""
    tail: TailFacts | None = field(repr=False)


@dataclass(frozen=True)
class Change:
    before: float = math.nan
    after: float = math.nan
    z: float = 0.0
    span: int = 0
    """In days for a trend, and in hours for the newest rows."""


@dataclass(frozen=True)
class Drift:
    trend: Change
    newest: Change


@dataclass(frozen=True)
class Coarseness:
    hundredths: int = 0
    """The number of distinct values, if all are multiples of 0.01."""
    tied_rows: int = 0
    tied_actions: int = 0
    branches: tuple[float, float] | None = None
    """The two values, if they are those of ε-greedy's branches and not of its actions."""
    probe_mean: float = 1.0
    """The mean weight of the uniform policy, which a floor pulls below 1."""
    floor_evidence: float = -math.inf


@dataclass(frozen=True)
class CellEvidence:
    log_e_value: float
    """Of the mean e-value over all cells, those that the log never shows included."""
    action: str = ""
    position: str | None = None
    excess: float = math.nan
    """How many times more often the most suspect cell occurs than its propensities allow."""
    share_in_excess: float = 0.0
    """The share of rows in cells that are at least a tenth too frequent."""


@dataclass(frozen=True)
class OutcomeSelection:
    """Signs that rows were kept or dropped because of their reward."""

    units_without_reward: int
    expected_without_reward: float
    """Both in a sample of the units; the second if their rows were independent."""
    longest_run: int
    """Of consecutive rows without a reward."""
    expected_longer_runs: float
    tilt_z: float
    """By how many standard errors the actions that earn more are too frequent."""
    tilt: float
    """Their relative excess, for each unit by which their rate of rewards is higher."""
    event_size: float
    """The mean distance from the commonest reward, of the rows that have another."""


@dataclass(frozen=True)
class BusiestUnit:
    name: str
    share: float
    """Of the rows."""


@dataclass(frozen=True)
class SlateFacts:
    """What a sample of whole events shows."""

    repeats: bool = False
    """Whether slates hold an item twice, about as often as independent slots would."""
    never_repeats: bool = False
    """Whether none does, although many would by chance."""
    uniform_ranking: bool = False
    copied: tuple[str, ...] = ()
    """The metrics that have one value for all slots of an event."""
    below_gap: float = 0.0
    """The share of rows that are below a slot which their event lacks."""
    together: float = math.nan
    """How often two slots of one event both have a reward, against what chance gives."""
    compete: bool = False
    """Whether a reward in one slot surely makes one in another less likely."""
    displacement: float = 0.0
    """At most what share of the other slots' rewards it takes away."""
    reward_rates: tuple[float, ...] = ()
    """The share of rows with a reward, in each slot from the top."""
    propensities_are_steps: bool = False
    """Whether they are conditional on the slots above, though given as marginal."""


@dataclass(frozen=True)
class LoggerFacts:
    """How a log compares with the policies that are said to have written it."""

    names: list[str]
    impossible: FaultyRows
    """The rows whose action it would never have taken."""
    mismatched: FaultyRows
    """Those whose logged propensity is another."""
    uneven_z: float
    """By how many standard errors a logger was given richer or poorer events than the others."""
    scores_only_shown: bool
    """Whether its table lists no more items for an event than a slate holds."""


@dataclass(frozen=True)
class MetricFacts:
    """A metric in the log as it is."""

    metric: Metric
    value: Interval
    """The logging policy's."""
    rows: int
    """Those that have a value."""
    is_goal: bool
    rewards: Rewards = field(repr=False)
    """For a ratio, these are of its numerator."""
    missing: FaultyRows = field(repr=False)
    missing_share: float = field(repr=False)
    """The largest share that those rows hold of the rows, or of any policy's weight."""
    filled: int = field(repr=False)
    """The empty values that `--missing-reward` filled."""
    mean_denominator: float = field(repr=False)
    drift: Drift | None = field(repr=False)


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
    metrics: dict[str, MetricFacts]
    """By name, with the goal first."""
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
    empty_roles: set[str] = field(repr=False)
    """Roles whose column is there, and holds nothing."""
    faults: dict[str, FaultyRows] = field(repr=False)
    """By role for unusable values, and under "incomplete", "overridden", "duplicate",
    "no unit", "empty reward" and "empty timestamp". A fault that no row has may be absent."""
    fault_shares: dict[str, float] = field(repr=False)
    """For a fault, the largest share that its rows hold of the rows, any weight or the reward."""
    bad_propensity: Span = field(repr=False)
    weights_are_rates: bool = field(repr=False)
    """Whether the row weights differ and are all at most 1, as keep rates are."""
    coarseness: Coarseness = field(repr=False)
    cell_evidence: CellEvidence = field(repr=False)
    selection: OutcomeSelection = field(repr=False)
    slates: SlateFacts = field(repr=False)
    logger: LoggerFacts | None = field(repr=False)
    propensity_fit: PropensityFit | None
    """Where the propensities were estimated."""
    lacks_propensities: bool = field(repr=False)
    """Whether it has none, and nothing stands in for them."""
    like_propensities: list[str] = field(repr=False)
    """If so, the columns whose values could be them."""
    has_amounts: bool = field(repr=False)
    may_need_bandwidth: bool = field(repr=False)
    """Whether its actions look like amounts, though they were read as ids."""
    is_fixed_ranker: bool = field(repr=False)
    """Whether a position bias stands in for exploration."""
    busiest_unit: BusiestUnit | None = field(repr=False)

    @property
    def goal(self) -> Metric:
        return next(iter(self.metrics.values())).metric

    def has(self, role: str) -> bool:
        return role in self.columns and role not in self.empty_roles

    @property
    def rows_per_day(self) -> float:
        return self.used_rows / self.days if self.days > 0 else math.nan
