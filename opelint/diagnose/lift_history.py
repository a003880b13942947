"""Whether the periods' lifts differ beyond chance: by a change, or by scatter."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from opelint.arrays import Floats
from opelint.diagnose.series import CLEARLY_BETTER, Series
from opelint.estimate.value import ALPHA

STEP_ALPHA, TREND_ALPHA, SCATTER_ALPHA = 0.003, 0.01, 0.01
"""The chances of a false alarm. Together they are about what a steady log may get. A judgement: a
step gets the least, as it throws rows away."""
FURTHER_Z, FURTHER_ALPHA = 1.5, 0.05
"""Once a lift has changed, these are enough to show that it went on changing, or scatters. A
judgement: missing that costs more than a shorter stretch does."""


@dataclass(frozen=True)
class History:
    since: int | None = None
    """The first period after the last change."""
    scatter: float = 0.0
    """The variance of the periods' true lifts, over that of their estimates."""
    degrees: int = 0
    """Those of the scatter."""
    rose: bool = False


def lift_history(lifts: Series, levels: Floats, latest: int, tests: int) -> History:
    """`levels` are the baseline's values; a lift that keeps in proportion to them is steady too.

    The chance of a false alarm is shared among `tests` lifts.
    """
    if len(lifts) < 2:
        return History()
    if ((level := levels[lifts.period]) > 0).all():
        relative = Series(lifts.period, lifts.value / level, lifts.variance / level**2, lifts.cycle)
        lifts = min(lifts, relative, key=Series.misfit)
    step, total = lifts.best_step(), lifts.misfit()
    as_step, as_line = lifts.misfit(lifts.period >= step.period), lifts.misfit(lifts.period)
    left, degrees = min(as_step, as_line), len(lifts) - 2
    # Periods that scatter make steps and trends by chance.
    spread = math.sqrt(max(left / max(degrees, 1), 1))
    scatters = degrees > 0 and chdtrc(degrees, left) < FURTHER_ALPHA

    def limit(alpha: float) -> float:
        return -spread * float(stdtrit(degrees if scatters else np.inf, alpha / 2 / tests))

    has_step = abs(step.z) > limit(STEP_ALPHA / (len(lifts) - 1))
    has_trend = total - as_line > limit(TREND_ALPHA) ** 2
    if not (has_step or has_trend):
        return _scatter(lifts, total, SCATTER_ALPHA / tests)
    since, direction = step.period, np.sign(step.z)
    is_gradual = as_line < as_step + CLEARLY_BETTER
    further = spread * (FURTHER_Z if is_gradual else -ndtri(FURTHER_ALPHA / len(lifts)))
    while (step := lifts.between(since).best_step()).z * direction > further:
        since = step.period
    if is_gradual:
        since = max(since, latest)
    return History(since, left / degrees - 1 if scatters else 0.0, degrees, bool(direction > 0))


def _scatter(lifts: Series, misfit: float, alpha: float) -> History:
    degrees, phases = len(lifts) - 1, lifts.phases()
    chance = chdtrc(degrees, misfit)
    # A lift that only follows the days of the week is the same in every week.
    is_cycle = phases and chdtrc(len(phases), misfit - lifts.misfit(*phases)) < SCATTER_ALPHA
    if is_cycle:
        chance = chdtrc(degrees - len(phases), lifts.misfit(*phases))
    return History(None, misfit / degrees - 1, degrees) if chance < alpha else History()


def scatter_variance(history: History, lifts: Series, rows: Floats) -> float:
    """What to add to the variance of these periods' pooled lift, so that periods are its units."""
    if not (history.scatter and len(lifts)):
        return 0.0
    squares = np.square(rows[lifts.period] / rows[lifts.period].sum())
    sampling, between = squares @ lifts.variance, history.scatter / np.mean(1 / lifts.variance)
    student = (stdtrit(history.degrees, ALPHA) / ndtri(ALPHA)) ** 2
    return float(student * (sampling + between * squares.sum()) - sampling)
