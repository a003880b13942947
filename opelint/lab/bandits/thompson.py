"""Thompson sampling for rewards between 0 and 1."""

from collections.abc import Callable

import numpy as np
from scipy.special import betaln

from opelint.arrays import Floats, Ints
from opelint.lab.bandits.base import BanditProblem, CountingBandit
from opelint.lab.bandits.slates import chunks, take_best

BELOW_CUTOFF = -1.0
# Past this chance of clearing the cutoff, it is cheaper to draw an action for everybody.
LIKELY = 0.3
# The cutoff is the draw of this rank in a pilot, far enough down that most slates clear it. These
# are chosen for speed: any cutoff gives the same law.
CUTOFF_RANK_PER_SLOT, CUTOFF_SPARE_RANKS = 2, 8
# The cutoff stays this far from 0 and 1, where its logarithms are infinite.
CUTOFF_EDGE = 1e-9


class Thompson(CountingBandit):
    """Each user gets the actions with the highest draws from Beta(alpha + hits, beta + misses)."""

    needs_unit_rewards = True

    def __init__(
        self,
        problem: BanditProblem,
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
        return _PosteriorDraws(self, len(users)).slates


class _PosteriorDraws:
    """A users x actions matrix of posterior draws, of which only those that matter are made.

    A draw below a cutoff that a whole slate clears cannot change that slate, so it is enough to
    know that it is below. The slates have exactly the law of the full matrix, wherever the cutoff
    lies; a good cutoff only saves time.
    """

    def __init__(self, bandit: Thompson, users: int) -> None:
        self.bandit, self.rng = bandit, bandit.rng
        self.shown = bandit.shown.copy()
        alpha, beta = bandit.posterior()
        pilot = np.sort(self.rng.beta(alpha, beta))
        with_margin = CUTOFF_RANK_PER_SLOT * bandit.problem.slots + CUTOFF_SPARE_RANKS
        self.cutoff = float(np.clip(pilot[-with_margin:][0], CUTOFF_EDGE, 1 - CUTOFF_EDGE))
        self.values = np.full((users, len(alpha)), BELOW_CUTOFF)
        likely = self._draw_unlikely(alpha, beta)
        self.values[:, likely] = self.rng.beta(alpha[likely], beta[likely], (users, len(likely)))

    def _draw_unlikely(self, alpha: Floats, beta: Floats) -> Ints:
        """Draw the values above the cutoff by rejection; return the actions too likely for that.

        In y = −log(1 − x) the density is `x^(α−1)·exp(−βy)/B(α, β)`. Above the cutoff it lies under
        an exponential curve of area `mass`. A cell gets a proposal from that curve with
        probability `mass`, and keeps it with the ratio of density to curve.
        """
        cutoff, users = self.cutoff, len(self.values)
        growth = np.maximum(alpha - 1, 0) * (1 - cutoff) / cutoff
        decay = beta - growth
        height = np.exp(
            (alpha - 1) * np.log(cutoff) + beta * np.log1p(-cutoff) - betaln(alpha, beta)
        )
        is_unlikely = height < LIKELY * decay
        unlikely = is_unlikely.nonzero()[0]
        mass = height[unlikely] / decay[unlikely]
        # Each cell gets an independent Poisson number of proposals, of which the last counts.
        actions = unlikely.repeat(self.rng.poisson(-users * np.log1p(-mass)))
        proposals = len(actions)
        excess = self.rng.standard_exponential(proposals) / decay[actions]
        values = cutoff - (1 - cutoff) * np.expm1(-excess)
        log_ratio = (alpha[actions] - 1) * np.log(values / cutoff) - growth[actions] * excess
        values[self.rng.standard_exponential(proposals) < -log_ratio] = BELOW_CUTOFF
        self.values[self.rng.integers(users, size=proposals), actions] = values
        return np.flatnonzero(~is_unlikely)

    def slates(self, place: int) -> Ints:
        waiting, slots = self.values[place:], self.bandit.problem.slots
        alpha, beta = self.bandit.posterior()
        for action in (self.shown != self.bandit.shown).nonzero()[0]:
            waiting[:, action] = self.rng.beta(alpha[action], beta[action], len(waiting))
            self.shown[action] = self.bandit.shown[action]
        slates = take_best(waiting.copy(), slots)
        short = (waiting[np.arange(len(waiting)), slates[:, -1]] < self.cutoff).nonzero()[0]
        if len(short):
            waiting[short] = complete = self._draw_below_cutoff(waiting[short], alpha, beta)
            slates[short] = take_best(complete, slots)
        return slates

    def _draw_below_cutoff(self, values: Floats, alpha: Floats, beta: Floats) -> Floats:
        users, actions = (values == BELOW_CUTOFF).nonzero()
        while len(users):
            values[users, actions] = draws = self.rng.beta(alpha[actions], beta[actions])
            too_high = draws >= self.cutoff
            users, actions = users[too_high], actions[too_high]
        return values
