"""From scores to the probabilities of a slate without repeats.

Scores have a row per context and a column per item, with −∞ for an item that is not on offer.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.inputs.choose import ChoiceSpec
from opelint.policies.plackett_luce import PlackettLuce


class ChoiceRule(Protocol):
    def marginals(self, scores: Floats, slots: int) -> Floats:
        """The chance of each item in each slot, as (contexts, slots, items)."""

    def prefixes(self, scores: Floats, shown: Ints) -> Floats:
        """The chance of the first slot of each shown slate, of the first two, and so on.

        `shown` has a column number per slot. No item is in it twice, and all are on offer.
        """


class Greedy:
    """By falling score. Tied items share their slots evenly."""

    def marginals(self, scores: Floats, slots: int) -> Floats:
        top = np.pad(-np.sort(-scores, axis=1), ((0, 0), (0, slots)), constant_values=-np.inf)
        takes = (scores[:, None, :] == top[:, :slots, None]) & (scores > -np.inf)[:, None, :]
        shares: Floats = takes / np.maximum(takes.sum(axis=2, keepdims=True), 1)
        return shares

    def prefixes(self, scores: Floats, shown: Ints) -> Floats:
        left, steps, contexts = scores.copy(), np.empty(shown.shape), np.arange(len(scores))
        for slot, item in enumerate(shown.T):
            best = left == left.max(axis=1, keepdims=True)
            steps[:, slot] = best[contexts, item] / best.sum(axis=1)
            left[contexts, item] = -np.inf
        return steps.cumprod(axis=1)


@dataclass(frozen=True)
class EpsilonGreedy:
    """A share of the events gets a uniformly random slate, and the rest the greedy one."""

    share: float

    def marginals(self, scores: Floats, slots: int) -> Floats:
        offered = (scores > -np.inf)[:, None, :]
        count = offered.sum(axis=2, keepdims=True)
        uniform = offered * (np.arange(slots)[:, None] < count) / np.maximum(count, 1)
        mixed: Floats = (1 - self.share) * Greedy().marginals(scores, slots) + self.share * uniform
        return mixed

    def prefixes(self, scores: Floats, shown: Ints) -> Floats:
        left = (scores > -np.inf).sum(axis=1, keepdims=True) - np.arange(shown.shape[1])
        uniform: Floats = np.cumprod(1 / np.maximum(left, 1), axis=1)
        return (1 - self.share) * Greedy().prefixes(scores, shown) + self.share * uniform


def rule_for(spec: ChoiceSpec) -> ChoiceRule:
    if spec.kind == "greedy":
        return Greedy()
    return EpsilonGreedy(spec.parameter) if spec.kind == "epsilon" else PlackettLuce(spec.parameter)
