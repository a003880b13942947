"""A log's time in equal periods: days, or what suits its span."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.arrays import Ints
from opelint.engine.profile import Profile
from opelint.engine.sketches import Tally
from opelint.inputs.ids import MISSING
from opelint.inputs.moments import HOUR
from opelint.words import moment

DAY, WEEK = 24, 7 * 24
"""In hours."""
MIN_DAYS = 3
"""A shorter log is parted into hours."""
MAX_PERIODS = 120
STRAY_SHARE = 0.001
"""So few rows at either end, such as those with a time of 0, do not stretch a log."""
NEARLY_MIDNIGHT = 3
"""A log that ends within this many hours of midnight gets calendar days."""


def first_and_last_hour(hours: Tally) -> tuple[int, int]:
    """Without the stray rows at either end."""
    shares, weights = [STRAY_SHARE, 1 - STRAY_SHARE], hours.sums[:, 0]
    oldest, newest = np.quantile(hours.keys[0], shares, weights=weights, method="inverted_cdf")
    return int(oldest), int(newest)


@dataclass(frozen=True)
class Periods:
    """They are counted back from the newest hour, so that the last of them is whole."""

    first_hour: int
    hours: int
    """The length of each."""
    count: int

    @classmethod
    def of(cls, profile: Profile) -> Self | None:
        if not (tally := profile.reward.hours):
            return None
        oldest, newest = first_and_last_hour(tally)
        span, end = newest - oldest + 1, newest + 1
        hours = 1 if span < MIN_DAYS * DAY else DAY
        if span > MAX_PERIODS * DAY:
            hours = WEEK * math.ceil(span / MAX_PERIODS / WEEK)
        only_dates = not (tally.keys[0] % DAY).any()
        hours = max(hours, DAY) if only_dates else hours
        if hours > 1 and (only_dates or -end % DAY <= max(NEARLY_MIDNIGHT, 2 * STRAY_SHARE * span)):
            end += -end % DAY
        count = math.ceil((end - oldest) / hours)
        return cls(end - count * hours, hours, count) if count > 1 else None

    @property
    def cycle(self) -> int:
        """After how many periods the traffic repeats itself."""
        return {1: DAY, DAY: WEEK // DAY}.get(self.hours, 1)

    @property
    def unit(self) -> str:
        return {1: "hour", DAY: "day", WEEK: "week"}.get(self.hours, "period")

    def find(self, times: Ints) -> Ints:
        """Rows without a time are in a group of their own, after the last period."""
        period = (times - self.first_hour * HOUR) // (self.hours * HOUR)
        np.clip(period, 0, self.count - 1, out=period)
        period[times == MISSING] = self.count
        return period

    def start(self, period: int) -> str:
        return moment((self.first_hour + period * self.hours) * HOUR) or ""


@dataclass(frozen=True)
class Stretch:
    """Periods that follow each other, from `first` to before `end`."""

    first: int
    end: int
