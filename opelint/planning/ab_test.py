"""The size of the A/B test that would settle a lift."""

import math
from itertools import product

from scipy.special import ndtri

from opelint.arrays import Floats
from opelint.engine.profile import BUCKETS
from opelint.estimate.means import WeightedMean
from opelint.estimate.terms import LOGGER
from opelint.estimate.value import ALPHA
from opelint.facts.plans import ABTest, Aim
from opelint.planning.pairing import Pairing

NOISE_ERRORS = 2
"""A design effect within this many standard errors of 1 may be chance. The usual 95%."""


def ab_test(pairing: Pairing, aim: Aim, direction: int) -> ABTest | None:
    """The baseline against an arm that differs from it by the aim, upward if `direction` is 1.

    For clicks, the two-proportion formula; otherwise that of two means with equal variance.
    """
    log, facts = pairing.log, pairing.log.metrics[pairing.metric.name]
    baseline = pairing.result.baseline_value
    control, gain = baseline.estimate, aim.lift * baseline.size
    if not gain > 0:
        return None
    if pairing.metric.denominator:
        under_null = under_lift = 2 * _ratio_variance(pairing) * log.represented_rows
    else:
        variance = facts.rewards.std**2 * _spread(pairing.baseline.mean) / _spread(pairing.logged)
        under_null = under_lift = 2 * variance.item()
        if facts.rewards.binary:
            treated = control + direction * gain
            if not 0 <= treated <= 1:
                return None
            pooled = (control + treated) / 2
            under_null = 2 * pooled * (1 - pooled)
            under_lift = control * (1 - control) + treated * (1 - treated)
        # A row that lacks the metric takes traffic all the same.
        under_null, under_lift = (v * log.used_rows / facts.rows for v in (under_null, under_lift))
    if not 0 < under_lift < math.inf:
        return None
    reach = -ndtri(ALPHA) * math.sqrt(under_null) + ndtri(aim.power) * math.sqrt(under_lift)
    independent = (reach / gain) ** 2
    effect = pairing.logged.design_effect.item() if log.units < log.used_rows else 1.0
    rows = math.ceil(independent * effect)
    logs = 2 * rows / log.represented_rows
    # The part of the design effect that is beyond its own noise grows with a user's rows.
    shared = max(0.0, effect - 1 - NOISE_ERRORS * math.sqrt(2 / min(log.units, BUCKETS)))
    room = 1 - shared * 2 * independent / log.represented_rows
    longer = logs * (1 - shared / effect) / room if room > 0 else math.nan
    return ABTest(
        lift=aim.lift,
        power=aim.power,
        design_effect=effect,
        rows_per_arm=rows,
        units_per_arm=math.ceil(rows * log.units / log.represented_rows),
        days=logs * log.days,
        days_if_same_users=(longer if logs > 1 else logs) * log.days,
    )


def _ratio_variance(pairing: Pairing) -> float:
    """By the delta method, var(x − R·b) / (n·b̄²), in a log like this that the baseline wrote."""
    baseline = pairing.baseline.mean
    mean_weight, _ = pairing.passes.mean(baseline.policy).mean_weight()
    return float((_spread(baseline) * mean_weight / baseline.weight).item())


def _spread(mean: WeightedMean) -> Floats:
    """Σw·(x − R·b)² / Σw·b: for a plain mean, a row's variance under that policy."""
    own, logged = (each.deviations(mean.estimate) for each in (mean, mean.of(LOGGER)))
    squares = sum(a * b * mean.table.product(s, t) for (a, s), (b, t) in product(own, logged))
    return squares / mean.weight
