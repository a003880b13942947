"""Change in the mean reward over time, with the daily cycle taken out."""

import math

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.engine.periods import DAY, first_and_last_hour
from opelint.engine.profile import Profile
from opelint.engine.sketches import Tally, scatter
from opelint.facts.log import Change, Drift
from opelint.inputs.moments import HOUR

_RECENT_HOURS = (1, 2, 4, 8, 16, 24)
"""A judgement: doublings up to a day find a drop of any length in few tests."""


def drift(hours: Tally, variance: float) -> Drift | None:
    """`variance` is that of one row's reward, times the design effect. `None` under two days."""
    if not len(hours):
        return None
    # Days are counted back from the newest hour, so that the last of them is whole.
    age = hours.keys[0].max() - hours.keys[0]
    whole_days = int(age.max() + 1) // DAY
    if whole_days < 2:
        return None
    whole = age < whole_days * DAY
    newest = [_newest(age, hours.sums, variance, span) for span in _RECENT_HOURS]
    return Drift(
        _trend(age[whole] // DAY, hours.sums[whole], variance),
        min(newest, key=lambda change: change.z),
    )


def _trend(days_ago: Ints, sums: Floats, variance: float) -> Change:
    """A straight line through the days' means."""
    weight, reward, squares = sums.T
    centre = np.average(days_ago, weights=weight)
    offset = centre - days_ago
    spread = np.dot(weight, offset**2)
    if not spread:
        return Change()
    slope, mean = np.dot(reward, offset) / spread, reward.sum() / weight.sum()
    error = math.sqrt(variance * np.dot(squares, offset**2)) / spread
    before, after = mean + slope * offset.min(), mean + slope * offset.max()
    return Change(before, after, float(np.nan_to_num(slope / error)), int(np.ptp(days_ago)) + 1)


def _newest(age: Ints, sums: Floats, variance: float, span: int) -> Change:
    """The last `span` hours against the same hours of the earlier days."""
    hour = age % DAY
    periods = (age < span, (age >= DAY) & (hour < span))
    (weight, reward, squares), (old_weight, old_reward, old_squares) = (
        np.array([scatter(hour[at], column, DAY) for column in sums[at].T]) for at in periods
    )
    both = (weight > 0) & (old_weight > 0)
    if not both.any():
        return Change()
    scale, total = weight[both] / old_weight[both], weight[both].sum()
    before, after = np.dot(scale, old_reward[both]) / total, reward[both].sum() / total
    error = (
        math.sqrt(variance * (squares[both].sum() + np.dot(scale**2, old_squares[both]))) / total
    )
    return Change(before, after, float(np.nan_to_num((after - before) / error)), span)


def days_spanned(profile: Profile) -> float:
    """A few stray timestamps, such as a 0, do not stretch it."""
    times, hours = profile.time_span, profile.reward.hours
    if not hours:
        return math.nan
    oldest, newest = first_and_last_hour(hours)
    whole, most = (times.high - times.low) / HOUR, newest - oldest + 1
    return (most if whole > 2 * most else whole) / DAY
