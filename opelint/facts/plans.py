"""The parts of a plan, as plain records."""

from dataclasses import dataclass
from typing import Literal

from opelint.facts.interval import Interval, Overlap

Goal = Literal["moderate", "strong", "lift"]
Traffic = Literal["uniform", "candidate"]

GOALS: tuple[Goal, ...] = ("moderate", "strong", "lift")
TRAFFICS: tuple[Traffic, ...] = ("uniform", "candidate")


def has_reached(overlap: Overlap, goal: Goal) -> bool:
    return goal == overlap or (goal, overlap) == ("moderate", "strong")


@dataclass(frozen=True)
class Aim:
    lift: float
    """The gain to show, as a share of the baseline's value."""
    power: float


@dataclass(frozen=True)
class Need:
    """The size of a whole log, not of an addition to this one."""

    rows: int
    rows_at_best: int
    days: float


@dataclass(frozen=True)
class Exploration:
    share: float
    cost: Interval
    """How much worse the goal gets over all traffic; negative if it gets better."""


@dataclass(frozen=True)
class ABTest:
    """Two equal arms, and a two-sided test at 5%."""

    lift: float
    power: float
    design_effect: float
    rows_per_arm: int
    units_per_arm: int
    days: float
    """With all of the log's traffic, and new users as the days go by."""
    days_if_same_users: float
    """If a longer test only sees the same users more often; undefined if that never suffices."""


@dataclass(frozen=True)
class GuardrailPlan:
    """What proves a guardrail within its margin, if its metric is truly unchanged."""

    margin: float
    need: Need | None
    """From today's logger. `None` if no number of rows is known to do, as without a margin."""
    ab_test: ABTest | None
