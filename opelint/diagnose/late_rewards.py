"""Which periods still await their rewards.

If rewards arrive after an exponential delay, a period of some age lacks the share
`late·exp(−age/delay)` of them. That curve must fit the periods' means better than a steady decline
does, and about as well as a sudden drop.
"""

import math

import numpy as np

from opelint.diagnose.series import CLEARLY_BETTER, Series
from opelint.facts.time import LateRewards

MIN_Z, SUSPECT_Z = 4, 2
"""A judgement: strict where the drop is the only sign, and the usual 95% where the lift rose
too."""
MIN_MISSING = 0.15
"""Of the newest period's rewards, before any are taken to be late. A judgement: ordinary days
differ by less."""
MAX_MISSING = 0.03
"""Of those of a period that is then used. A judgement: asking for none would leave no period."""
MIN_PERIODS = 3
"""The fewest that can tell a curve from a line."""
_DELAYS = np.geomspace(0.2, 60, 60)
"""In periods. A judgement: from next to none to half of the most periods that a log has."""


def late_rewards(means: Series, lift_rose: bool = False) -> LateRewards | None:
    """A lift that rose is a sign of late rewards too, so the means then need to show less."""
    if len(means) < MIN_PERIODS or means.value.min() < 0:
        return None
    newest = means.with_jitter().step_at(len(means) - 1)
    if (
        newest.z > -(SUSPECT_Z if lift_rose else MIN_Z)
        or newest.after > (1 - MIN_MISSING) * newest.before
    ):
        return None
    age, phases = means.period[-1] - means.period, means.phases()
    misfits = np.array([means.misfit(np.exp(-age / delay), *phases) for delay in _DELAYS])
    best, drop = misfits.min(), means.period >= means.best_step().period
    margin = CLEARLY_BETTER * max(best / max(len(means) - len(phases) - 3, 1), 1)
    otherwise = min(means.misfit(age, *phases) - margin, means.misfit(drop, *phases) + margin)
    if best > otherwise and not lift_rose:
        return None
    # Of the delays that fit, the longest is the safe one.
    delay = _DELAYS[misfits <= best + margin / CLEARLY_BETTER].max()
    slope, level = np.polyfit(np.exp(-age / delay), means.value, 1, w=means.variance**-0.5)
    missing = float(np.clip(-slope / level, MIN_MISSING, 1))
    return LateRewards(missing, math.ceil(delay * math.log(missing / MAX_MISSING)))
