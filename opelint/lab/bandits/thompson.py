"""Thompson sampling for rewards between 0 and 1."""

from collections.abc import Callable

import numpy as np
from scipy.special import betaln

from opelint.arrays import Floats, Ints
from opelint.lab.bandits.base import CountingBandit, Problem
from opelint.lab.bandits.slates import chunks, take_best

BELOW_BAR = -1.0
# Past this chance of clearing the bar, it is cheaper to draw an action for everybody.
LIKELY = 0.3


class Thompson(CountingBandit):
    """Each user gets the actions with the highest draws from Beta(alpha + hits, beta + misses)."""

    needs_unit_rewards = True

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        alpha: float | Floats,
        beta: float | Floats,
    ) -> None:
        super().__init__(problem, rng)
        self.alpha, self.beta = alpha, beta

    def posterior(self) -> tuple[Floats, Floats]:
        return self.alpha + self.earned, self.beta + (self.shown - self.earned)

    def choose(self, users: Ints) -> Ints:
        parts = chunks(len(users), self.problem.actions)
        return np.concatenate([self.queue(users[part])(0) for part in parts])

    def queue(self, users: Ints) -> Callable[[int], Ints]:
        return _Draws(self, len(users)).slates


class _Draws:
    """A users x actions matrix of posterior draws, of which only those that matter are made.

    A draw below a bar that a whole slate clears cannot change that slate, so it is enough to
    know that it is below. The slates have exactly the law of the full matrix, wherever the bar
    lies; a good bar only saves time.
    """

    def __init__(self, bandit: Thompson, users: int) -> None:
        self.bandit, self.rng = bandit, bandit.rng
        self.shown = bandit.shown.copy()
        alpha, beta = bandit.posterior()
        trial = np.sort(self.rng.beta(alpha, beta))
        with_margin = 2 * bandit.problem.slots + 8
        self.bar = float(np.clip(trial[-with_margin:][0], 1e-9, 1 - 1e-9))
        self.values = np.full((users, len(alpha)), BELOW_BAR)
        likely = self._draw_unlikely(alpha, beta)
        self.values[:, likely] = self.rng.beta(alpha[likely], beta[likely], (users, len(likely)))

    def _draw_unlikely(self, alpha: Floats, beta: Floats) -> Ints:
        """Draw the values above the bar by rejection; return the actions too likely for that.

        In y = −log(1 − x) the density is `x^(α−1)·exp(−βy)/B(α, β)`. Above the bar it lies under
        an exponential curve of area `mass`. A cell gets a proposal from that curve with
        probability `mass`, and keeps it with the ratio of density to curve.
        """
        bar, users = self.bar, len(self.values)
        growth = np.maximum(alpha - 1, 0) * (1 - bar) / bar
        decay = beta - growth
        height = np.exp((alpha - 1) * np.log(bar) + beta * np.log1p(-bar) - betaln(alpha, beta))
        is_unlikely = height < LIKELY * decay
        unlikely = is_unlikely.nonzero()[0]
        mass = height[unlikely] / decay[unlikely]
        # Poisson many darts hit each cell independently; the last dart in a cell counts.
        actions = unlikely.repeat(self.rng.poisson(-users * np.log1p(-mass)))
        darts = len(actions)
        excess = self.rng.standard_exponential(darts) / decay[actions]
        values = bar - (1 - bar) * np.expm1(-excess)
        log_ratio = (alpha[actions] - 1) * np.log(values / bar) - growth[actions] * excess
        values[self.rng.standard_exponential(darts) < -log_ratio] = BELOW_BAR
        self.values[self.rng.integers(users, size=darts), actions] = values
        return np.flatnonzero(~is_unlikely)

    def slates(self, place: int) -> Ints:
        waiting, slots = self.values[place:], self.bandit.problem.slots
        alpha, beta = self.bandit.posterior()
        for action in (self.shown != self.bandit.shown).nonzero()[0]:
            waiting[:, action] = self.rng.beta(alpha[action], beta[action], len(waiting))
            self.shown[action] = self.bandit.shown[action]
        slates = take_best(waiting.copy(), slots)
        short = (waiting[np.arange(len(waiting)), slates[:, -1]] < self.bar).nonzero()[0]
        if len(short):
            waiting[short] = complete = self._draw_below_bar(waiting[short], alpha, beta)
            slates[short] = take_best(complete, slots)
        return slates

    def _draw_below_bar(self, values: Floats, alpha: Floats, beta: Floats) -> Floats:
        users, actions = (values == BELOW_BAR).nonzero()
        while len(users):
            values[users, actions] = draws = self.rng.beta(alpha[actions], beta[actions])
            too_high = draws >= self.bar
            users, actions = users[too_high], actions[too_high]
        return values
