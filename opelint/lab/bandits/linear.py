"""A bandit that personalises by the user's features."""

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.lab.bandits.base import Bandit, BanditProblem
from opelint.lab.bandits.slates import chunks, draw_uniform, groups, take_best


class LinearEpsilonGreedy(Bandit):
    """The best predictions of a ridge regression per action, `θ = (I + XᵀX)⁻¹Xᵀr`.

    With probability `epsilon` the whole slate is random.
    """

    context = "user"

    def __init__(self, problem: BanditProblem, rng: np.random.Generator, epsilon: float) -> None:
        super().__init__(problem, rng)
        self.epsilon = epsilon
        width = problem.features.shape[1]
        self.gram = np.tile(np.eye(width), (problem.actions, 1, 1))
        self.moment = np.zeros((problem.actions, width))
        self.weights = np.zeros((problem.actions, width), np.float32)
        self.rewarded = np.zeros(problem.actions, np.bool_)

    def choose(self, users: Ints) -> Ints:
        slots, count = self.problem.slots, len(users)
        rewarded, blank = self.rewarded.nonzero()[0], (~self.rewarded).nonzero()[0]
        # Actions without a reward all predict 0. A slate's worth of them compete, and each
        # stands for one that is drawn for the user, so that the tie is broken at random.
        stand_ins = min(slots, len(blank))
        contenders = np.concatenate([blank[:stand_ins], rewarded])
        weights = self.weights[contenders].T
        best = np.empty((count, slots), np.int64)
        for part in chunks(count, max(weights.shape)):
            best[part] = take_best(self.problem.features[users[part]] @ weights, slots)
        slates = contenders[best]
        tied = (best < stand_ins).nonzero()
        if len(tied[0]):
            drawn = draw_uniform(count, stand_ins, len(blank), self.rng)
            slates[tied] = blank[drawn[tied[0], best[tied]]]
        explorers = (self.rng.random(count) < self.epsilon).nonzero()[0]
        slates[explorers] = draw_uniform(len(explorers), slots, self.problem.actions, self.rng)
        return slates

    def learn(self, users: Ints, actions: Ints, rewards: Floats) -> None:
        for action, places in groups(actions):
            features = self.problem.features[users[places]].astype(np.float64)
            self.gram[action] += features.T @ features
            self.moment[action] += rewards[places] @ features
            self.rewarded[action] = self.moment[action].any()
            if self.rewarded[action]:
                self.weights[action] = np.linalg.solve(self.gram[action], self.moment[action])
