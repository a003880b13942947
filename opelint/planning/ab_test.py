"""The size of the A/B test that would settle a lift."""

import math

from scipy.special import ndtri

from opelint.engine.profile import BUCKETS
from opelint.estimate.value import ALPHA
from opelint.facts.log import LogFacts
from opelint.facts.plans import ABTest


def ab_test(log: LogFacts, lift: float, power: float) -> ABTest | None:
    """For clicks, the two-proportion formula; otherwise that of two means with equal variance."""
    control, gain = log.mean_reward, lift * log.value.size
    under_null = under_lift = 2 * log.rewards.std**2
    if log.rewards.binary:
        treated, pooled = control + gain, control + gain / 2
        under_null = 2 * pooled * (1 - pooled)
        under_lift = control * (1 - control) + treated * (1 - treated)
    if not (gain > 0 and under_lift > 0) or (log.rewards.binary and control + gain > 1):
        return None
    reach = -ndtri(ALPHA) * math.sqrt(under_null) + ndtri(power) * math.sqrt(under_lift)
    independent = (reach / gain) ** 2
    effect = log.design_effect if log.units < log.used_rows else 1.0
    rows = math.ceil(independent * effect)
    logs = 2 * rows / log.represented_rows
    # The part of the design effect that is beyond its own noise grows with a user's rows.
    shared = max(0.0, effect - 1 - 2 * math.sqrt(2 / min(log.units, BUCKETS)))
    room = 1 - shared * 2 * independent / log.represented_rows
    longer = logs * (1 - shared / effect) / room if room > 0 else math.nan
    return ABTest(
        lift=lift,
        power=power,
        design_effect=effect,
        rows_per_arm=rows,
        units_per_arm=math.ceil(rows * log.units / log.represented_rows),
        days=logs * log.days,
        days_if_same_users=(longer if logs > 1 else logs) * log.days,
    )
