"""What a uniformly random log says of the candidates and of the estimators."""

from dataclasses import dataclass, field

from opelint.facts.interval import Interval


@dataclass(frozen=True)
class Contribution:
    """A cell's part in an oracle value: the product of the three other numbers."""

    action: str
    position: str | None
    position_share: float
    probability: float
    mean_reward: float
    contribution: float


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
    values: dict[str, Interval] = field(repr=False)
    contributions: dict[str, list[Contribution]] = field(repr=False)
