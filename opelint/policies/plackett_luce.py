"""Softmax over several slots: each takes one of the items left, with odds λ = exp(score/T).

That is the order in which exponential clocks with the rates λ ring. So item `a` is in slot `k` with
the chance `∫ λ_a·e^(−λ_a·t)·P(exactly k − 1 others have rung by t) dt`. The trapezoid rule on log t
converges exponentially. Sampling the slates instead would bias the weights upward.
"""

import math
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats, Ints

STEP = 0.36
"""Between nodes, in log t. The error is about exp(−π²/STEP), and more for low slots."""
EARLIEST = -3.0
LATEST_RINGS = 28.0
"""The nodes run from EARLIEST, where they thin out fast, until so many rings are due."""
MAX_GAP = 40.0
"""An item this far behind in log odds comes later for certain, so wider gaps are narrowed."""
_MAX_EXPONENT = 600
BLOCK = 2**15


@dataclass(frozen=True)
class PlackettLuce:
    temperature: float

    def marginals(self, scores: Floats, slots: int) -> Floats:
        rates = self._rates(scores, slots)
        found = np.zeros((len(scores), slots, scores.shape[1]))
        found[:, 0] = rates / np.maximum(rates.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        if slots > 1:
            # Contexts whose clocks run alike need the same nodes.
            log_end = np.log(LATEST_RINGS / _slowest_wait(rates, slots))
            order, step = np.argsort(log_end), max(1, BLOCK // (scores.shape[1] * slots))
            for block in np.split(order, range(step, len(order), step)):
                times, widths = _nodes(log_end[block].max(initial=0.0), slots)
                found[block, 1:] = _integrate(rates[block], slots, times, widths)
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
    left = np.sort(rates, axis=1).cumsum(axis=1)[:, : -slots + 1 if rates.shape[1] >= slots else 1]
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
    """For the slots below the first, as (contexts, slots, items)."""
    items = rates.shape[1]
    waiting = np.exp(-rates.T[:, None, :] * times[:, None])
    rung = 1 - waiting
    # How many of the items before each have rung, and then how many of those after it.
    before = np.zeros((items, slots, *waiting.shape[1:]))
    before[0, 0] = 1
    for item in range(1, items):
        _add_clock(before[item - 1], waiting[item - 1], rung[item - 1], out=before[item])
    after, found = before[0].copy(), np.empty((items, slots - 1, len(rates)))
    for item in reversed(range(items)):
        ringing = after * (waiting[item] * widths[:, None])
        for others in range(1, slots):
            pairs = before[item, : others + 1], ringing[others::-1]
            found[item, others - 1] = np.einsum("ktc,ktc->c", *pairs)
        after = _add_clock(after, waiting[item], rung[item], out=ringing)
    return found.T * rates[:, None, :]


def _add_clock(counts: Floats, waiting: Floats, rung: Floats, out: Floats) -> Floats:
    np.multiply(counts, waiting, out=out)
    out[1:] += counts[:-1] * rung
    return out
