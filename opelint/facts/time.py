"""How a lift fared over the time of the log."""

from dataclasses import dataclass

from opelint.facts.interval import Interval


@dataclass(frozen=True)
class Period:
    start: str
    rows: int
    lift: Interval
    """With its own 95% interval, of the rows' scatter alone. It is no verdict."""


@dataclass(frozen=True)
class LateRewards:
    missing: float
    """The share of the newest period's rewards."""
    periods: int
    """How many of the newest lack too much to be used."""


@dataclass(frozen=True)
class Timeline:
    """The rows that one lift rests on, and why."""

    unit: str
    """What a period is, such as "day"."""
    rows: int
    since: str | None = None
    until: str | None = None
    logger_since: str | None = None
    lift_changed: bool = False
    earlier_lift: float = 0.0
    """That of the rows before `since`."""
    late: LateRewards | None = None
    loses_lately: bool = False
    """Whether the rows after `until` show a loss, which the interval then reaches."""
    scatter: float = 0.0
    """The variance of the periods' true lifts, over that of their estimates."""

    @property
    def is_partial(self) -> bool:
        return bool(self.since or self.until)
