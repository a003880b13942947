"""Bandits that give each action one score, and break ties afresh for every user."""

import math
from abc import abstractmethod

import numpy as np
from scipy.special import entr

from opelint.arrays import Floats, Ints
from opelint.lab.bandits.base import BanditProblem, CountingBandit
from opelint.lab.bandits.slates import draw_places

NEWTON_STEPS = 6
ALMOST_ONE = 1 - 1e-15
"""A few rounding steps below 1, so that a perfect mean leaves a miss to divide by."""


class RankedBandit(CountingBandit):
    epsilon = 0.0
    """The share of users whose whole slate is random."""

    @abstractmethod
    def scores(self) -> Floats: ...

    def choose(self, users: Ints) -> Ints:
        costs = -self.scores()
        ranking = costs.argsort(kind="stable")
        costs = costs[ranking]
        end_of_tie = costs.searchsorted(costs[: self.problem.slots], side="right")
        explores = self.rng.random((len(users), 1)) < self.epsilon
        return ranking[draw_places(np.where(explores, len(ranking), end_of_tie), self.rng)]

    def means(self) -> Floats:
        return self.earned / np.maximum(self.shown, 1)


class Random(RankedBandit):
    """Every slate is equally likely."""

    def scores(self) -> Floats:
        return np.zeros(self.problem.actions)


class EpsilonGreedy(RankedBandit):
    """Untried actions first, then the best means; a random slate with probability `epsilon`."""

    def __init__(self, problem: BanditProblem, rng: np.random.Generator, epsilon: float) -> None:
        super().__init__(problem, rng)
        self.epsilon = epsilon

    def scores(self) -> Floats:
        return np.where(self.shown, self.means(), np.inf)


class ExploreThenCommit(RankedBandit):
    """Actions seen fewer than `min_n` times first, the least seen leading; then the best means."""

    def __init__(self, problem: BanditProblem, rng: np.random.Generator, min_n: float) -> None:
        super().__init__(problem, rng)
        self.min_n = min_n

    def scores(self) -> Floats:
        means = self.means()
        shortfall = self.min_n - self.shown
        return np.where(shortfall > 0, means.max() + shortfall, means)


class KlUcb(RankedBandit):
    """Untried actions first, then by the largest q with `shown · KL(mean, q) ≤ log t`.

    KL is the divergence of two Bernoulli laws and t counts all observations (Garivier and
    Cappé, 2011).
    """

    needs_unit_rewards = True

    def scores(self) -> Floats:
        budget = math.log(max(self.shown.sum(), 2)) / np.maximum(self.shown, 1)
        return np.where(self.shown, kl_upper_bound(self.means(), budget), np.inf)


def kl_upper_bound(mean: Floats, budget: Floats) -> Floats:
    """The q above `mean` at which KL(mean, q) equals `budget`.

    KL is convex in y = −log(1 − q), so Newton's method falls straight to the root from above.
    """
    p = np.minimum(mean, ALMOST_ONE)
    miss = 1 - p
    level = budget + entr(p) + entr(miss)
    loose = np.minimum(p + budget + np.sqrt(budget * (budget + 2 * p)), 1)
    with np.errstate(divide="ignore"):
        y = np.minimum(level / miss, -np.log1p(-loose))
    for _ in range(NEWTON_STEPS):
        q = -np.expm1(-y)
        y -= (miss * y - p * np.log(q) - level) * q / (q - p)
    bound: Floats = -np.expm1(-y)
    return bound
