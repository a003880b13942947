"""Softmax over several slots: each takes one of the items left, with odds λ = exp(score/T).

That is the order in which exponential clocks with the rates λ ring. So item `a` is in slot `k` with
the chance `∫ λ_a·e^(−λ_a·t)·P(exactly k − 1 others have rung by t) dt`. The trapezoid rule on log t
converges exponentially. Sampling the slates instead would bias the weights upward.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from opelint.arrays import Floats, Ints

STEP = 0.36
"""Between nodes, in log t. The error is about exp(−π²/STEP), and more for low slots."""
EARLIEST = -3.0
LATEST_RINGS = 28.0
"""The nodes run from EARLIEST, where they thin out fast, until so many rings are due."""
MAX_GAP = 40.0
"""An item this far behind in log odds comes later for certain, so wider gaps are narrowed."""
STABLE_SLOTS = 12
"""Taking a clock out of a count can double its rounding error with each slot. Beyond so many
slots, that is done only for items with about twice as many ahead of them."""
_MAX_EXPONENT = 600
BLOCK = 2**14
"""Items times slots at a time, to stay in the cache."""


@dataclass(frozen=True)
class PlackettLuce:
    temperature: float

    def marginals(self, scores: Floats, slots: int) -> Floats:
        rates = self._rates(scores, slots)
        found = np.zeros((len(scores), slots, scores.shape[1]))
        found[:, 0] = rates
        if slots > 1:
            ranking = np.argsort(-rates, axis=1)
            rates = np.take_along_axis(rates, ranking, axis=1)
            # Contexts whose clocks run alike need the same nodes.
            log_end = np.log(LATEST_RINGS / _slowest_wait(rates, slots))
            order, step = np.argsort(log_end), max(1, BLOCK // (scores.shape[1] * slots))
            for block in np.split(order, range(step, len(order), step)):
                times, widths = _nodes(log_end[block].max(initial=0.0), slots)
                ranked = _integrate(rates[block], slots, times, widths)
                found[block[:, None], 1:, ranking[block]] = ranked.transpose(0, 2, 1)
        return found

    def prefixes(self, scores: Floats, shown: Ints) -> Floats:
        rates, contexts = self._rates(scores, shown.shape[1]), np.arange(len(scores))
        steps = np.empty(shown.shape)
        for slot, item in enumerate(shown.T):
            total = np.maximum(rates.sum(axis=1), np.finfo(float).tiny)
            steps[:, slot] = rates[contexts, item] / total
            rates[contexts, item] = 0
        return steps.cumprod(axis=1)

    def _rates(self, scores: Floats, slots: int) -> Floats:
        """They add up to 1 in each context."""
        order = np.argsort(-scores, axis=1)
        ranked = np.take_along_axis(scores, order, axis=1) / self.temperature
        offered = ranked > -np.inf
        with np.errstate(invalid="ignore"):
            gaps = np.fmin(
                -np.diff(ranked, axis=1, prepend=ranked[:, :1]), min(MAX_GAP, _MAX_EXPONENT / slots)
            )
        powers = np.exp(-gaps.cumsum(axis=1)) * offered
        rates: Floats = np.empty_like(powers)
        total = np.maximum(powers.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        np.put_along_axis(rates, order, powers / total, axis=1)
        return rates


def _slowest_wait(rates: Floats, slots: int) -> Floats:
    """The least total rate of the items that can be left for the last slot."""
    left = rates[:, ::-1].cumsum(axis=1)[:, : -slots + 1 if rates.shape[1] >= slots else 1]
    smallest = np.where(rates > 0, rates, 1).min(axis=1)
    slowest: Floats = np.maximum(left[:, -1], smallest)
    return slowest


def _nodes(log_end: float, slots: int) -> tuple[Floats, Floats]:
    """Times, and the stretch that each stands for, with t = exp(u − e^(−u)) at even steps of u."""
    step = STEP / max(1.0, math.sqrt(slots / 3))
    u = np.arange(EARLIEST, log_end + math.log1p(slots / 10) + step, step)
    times = np.exp(u - np.exp(-u))
    return times, step * times * (1 + np.exp(-u))


def _integrate(rates: Floats, slots: int, times: Floats, widths: Floats) -> Floats:
    """For the slots below the first, as (contexts, slots, items). The rates must fall."""
    waiting = np.exp(-np.minimum(rates.T[:, None, :] * times[:, None], _MAX_EXPONENT))
    leaders, others = np.split(waiting, [slots - 1 + max(slots - STABLE_SLOTS, 0)])
    # The chance that 0, 1, 2 and so on have rung, of no clocks yet.
    none = np.zeros((slots, *waiting.shape[1:]))
    none[0] = 1
    of_others = reduce(_with_clock, others, none)
    found = np.empty((len(waiting), slots - 1, len(rates)))
    for item, of_rest in enumerate(_without_each(leaders, of_others)):
        found[item] = widths @ (leaders[item] * of_rest[1:])
    # Taking a clock out of the count of all is cheaper, but stable only for the slower ones.
    of_all = reduce(_with_clock, leaders, of_others)
    for item, own in enumerate(others, len(leaders)):
        odds, still_waiting = 1 / own - 1, of_all[0]
        for rung in range(1, slots):
            still_waiting = of_all[rung] - odds * still_waiting
            found[item, rung - 1] = widths @ still_waiting
    return np.maximum(found.T, 0) * rates[:, None, :]


def _without_each(clocks: Floats, counts: Floats) -> Iterator[Floats]:
    """For each clock in turn, the counts with all the other clocks added."""
    if len(clocks) == 1:
        yield counts
        return
    first, second = np.array_split(clocks, 2)
    yield from _without_each(first, reduce(_with_clock, second, counts))
    yield from _without_each(second, reduce(_with_clock, first, counts))


def _with_clock(counts: Floats, waiting: Floats) -> Floats:
    more = counts * waiting
    more[1:] += counts[:-1] - more[:-1]
    return more
