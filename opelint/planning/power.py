"""How long a log must be for the lift's interval to clear a gap, with a given power.

The interval is that of `estimate.lift`. In a log `g` times as long its variance falls as `1/g`,
its padding for the largest row as `1/g²`, and its allowance for inexact propensities not at all.
"""

import numpy as np
from scipy.special import ndtri

from opelint.arrays import Floats
from opelint.estimate.lift import lifts, paired_error, squared_distance
from opelint.estimate.terms import LOGGER
from opelint.estimate.value import Allowance
from opelint.planning.caution import Caution, reward_doubt
from opelint.planning.inefficiency import SHARES, Inefficiency
from opelint.planning.pairing import Pairing

# These were chosen on the worlds of `benchmarks/plans.py`.
TRUSTED_EVENTS = 20
"""With this many events, a lift's own variance counts as much as the log's pooled one."""
VARIANCE_DOUBT = 4
"""The relative variance of a lift's own variance, times its events."""
GROWTHS = np.geomspace(1e-6, 1e18, 24 * 100 + 1)
"""The lengths that are tried, as multiples of this log's: each 2% above the last."""


class LiftNoise:
    """The parts of today's interval, at the end that must clear the gap: the worse one."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing, own, baseline = pairing, pairing.own.mean, pairing.baseline.mean
        table, error, logged = own.table, paired_error(own, baseline), pairing.logged
        alpha, direction = (
            pairing.passes.alpha(own.metric, pairing.own.tests),
            pairing.metric.direction,
        )
        self._z = float(-ndtri(alpha))
        self._events = events = min(side.events for side in pairing.sides)
        self._effect = effect = table.design_effect(error)
        self._distance = squared_distance(own, baseline) * logged.effective_size
        """E[(w − w_baseline)²]"""
        unit = effect * own.logged_variance / logged.effective_size
        (plain,) = lifts(own, baseline, pairing.scale, Allowance(), alpha)
        gain = plain.scaled(direction)
        padded = ((gain.estimate - gain.low) / self._z) ** 2
        pooled, observed = unit * self._distance, table.variance(error)
        variance = (events * observed + TRUSTED_EVENTS * pooled) / (events + TRUSTED_EVENTS)
        # The interval may rest on the pooled variance, however long the log.
        variance = np.fmax(variance, np.fmin(pooled, padded))
        self._padding = np.nan_to_num(np.maximum(padded / variance - 1, 0), posinf=0)
        """Relative to the variance."""
        # Features or predictions narrow the reported interval, and will narrow the next.
        narrowing = np.fmin(np.float64(pairing.result.lift.width) / plain.width, 1) ** 2
        self._per_distance = narrowing * np.where(pooled > 0, variance / self._distance, unit)
        lasting = pairing.passes.inexact(own.error() if baseline.policy == LOGGER else error)
        if pairing.own.support.is_exact and not pairing.lacks_support:
            lasting += pairing.own.unsupported + pairing.baseline.unsupported.reversed()
        self._bias = lasting.below if direction == pairing.scale.orientation.sign else lasting.above
        self._lasting_variance = lasting.variance

    def growth(
        self, gap: float, power: float, caution: Caution, explored: list[Inefficiency] | None = None
    ) -> Floats:
        """As a multiple of this log's rows. `explored` has an entry for each side."""
        pairing, distance = self._pairing, self._distance
        if explored and len(explored) == 1:
            # The baseline is then the new logger, which has moved by this share.
            distance = (explored[0].estimate - 1) / (1 - SHARES) ** 2
        elif explored:
            # Σ(π − π_b)²/p' is at most the sum of the two inefficiencies, and p' ≥ (1 − share)·p.
            diluted = np.inf if pairing.lacks_support else distance / (1 - SHARES)
            distance = np.fmin(sum(each.estimate for each in explored), diluted)
        variance = (self._per_distance * distance)[:, None] / GROWTHS
        padded = variance * (1 + self._padding / GROWTHS) + self._lasting_variance
        reach = self._bias + self._z * np.sqrt(padded) + ndtri(power) * np.sqrt(variance)
        enough = reach <= gap
        growth = np.where(enough.any(axis=1), GROWTHS[enough.argmax(axis=1)], np.inf)
        inefficiencies = explored or [side.weights.today for side in pairing.sides]
        doubt = reward_doubt(pairing.scale.tail, self._effect.item())
        doubt += VARIANCE_DOUBT / (self._events + TRUSTED_EVENTS)
        of_weights = np.maximum(inefficiencies[0].doubt, inefficiencies[-1].doubt)
        return caution.with_rewards(growth, doubt + of_weights, pairing.scale.tail)
