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
class Need:
    """The size of a whole log, not of an addition to this one."""

    rows: int
    rows_at_best: int
    days: float


@dataclass(frozen=True)
class Exploration:
    share: float
    cost: Interval
    """The reward lost per row of all traffic; negative if that traffic earns more."""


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
