"""The lab written the plain way: a user, a slot and a number at a time."""

import math
from collections import defaultdict

import numpy as np


def ranked(scores, slots, rng):
    """The highest scores, with ties broken at random."""
    return np.lexsort((rng.random(len(scores)), -np.asarray(scores)))[:slots]


def kl_bound(mean, budget):
    def divergence(q):
        return sum(p * math.log(p / r) for p, r in ((mean, q), (1 - mean, 1 - q)) if p)

    low, high = mean, 1.0
    while high - low > 1e-13:
        middle = (low + high) / 2
        low, high = (low, middle) if divergence(middle) > budget else (middle, high)
    return low


class ContextFree:
    def __init__(self, problem, rng, kind, epsilon=0, min_n=0, alpha=1, beta=1):
        self.problem, self.rng, self.kind = problem, rng, kind
        self.epsilon, self.min_n = epsilon, min_n
        self.alpha, self.beta = problem.prior if kind == "ts_prior" else (alpha, beta)
        self.shown, self.earned = np.zeros(problem.actions), np.zeros(problem.actions)
        self.bounds = None

    def choose(self, user):
        actions, slots = self.problem.actions, self.problem.slots
        if self.kind == "random" or self.rng.random() < self.epsilon:
            return self.rng.permutation(actions)[:slots]
        if self.kind in ("ts", "ts_prior"):
            draws = self.rng.beta(self.alpha + self.earned, self.beta + self.shown - self.earned)
            return np.argsort(-draws)[:slots]
        if self.kind == "kl_ucb":
            return ranked(self.upper_bounds(), slots, self.rng)
        means = self.earned / np.maximum(self.shown, 1)
        if self.kind == "egreedy":
            return ranked(np.where(self.shown == 0, np.inf, means), slots, self.rng)
        owed = np.maximum(self.min_n - self.shown, 0)
        return np.lexsort((self.rng.random(actions), np.where(owed, 0, -means), -owed))[:slots]

    def upper_bounds(self):
        if self.bounds is None:
            log_t = math.log(max(self.shown.sum(), 2))
            counts = zip(self.earned.tolist(), self.shown.tolist(), strict=True)
            self.bounds = np.array([kl_bound(r / n, log_t / n) if n else np.inf for r, n in counts])
        return self.bounds

    def learn(self, user, action, reward):
        self.shown[action] += 1
        self.earned[action] += reward
        self.bounds = None


class Linear:
    """Sherman and Morrison's update of the inverse, where the product solves afresh."""

    def __init__(self, problem, rng, kind, epsilon):
        self.problem, self.rng, self.epsilon = problem, rng, epsilon
        width = problem.features.shape[1]
        self.inverse = [np.eye(width) for _ in range(problem.actions)]
        self.moment = np.zeros((problem.actions, width))
        self.weights = np.zeros((problem.actions, width))

    def choose(self, user):
        if self.rng.random() < self.epsilon:
            return self.rng.permutation(self.problem.actions)[: self.problem.slots]
        return ranked(self.weights @ self.problem.features[user], self.problem.slots, self.rng)

    def learn(self, user, action, reward):
        x = self.problem.features[user].astype(float)
        gain = self.inverse[action] @ x
        self.inverse[action] -= np.outer(gain, gain / (1 + x @ gain))
        self.moment[action] += reward * x
        self.weights[action] = self.inverse[action] @ self.moment[action]


class PerSegment:
    def __init__(self, problem, make):
        self.segments, self.members = problem.segments, defaultdict(make)

    def choose(self, user):
        return self.members[self.segments[user]].choose(user)

    def learn(self, user, action, reward):
        self.members[self.segments[user]].learn(user, action, reward)


def make(config, problem, seed):
    rng = np.random.default_rng(seed)

    def one():
        kind = Linear if config.kind == "lin_egreedy" else ContextFree
        return kind(problem, rng, config.kind, **config.parameters)

    return PerSegment(problem, one) if config.segmented else one()


def slots_seen(would_click, cascade, always_seen):
    if cascade == "off":
        return len(would_click)
    clicked = [slot for slot, click in enumerate(would_click, 1) if click]
    if not clicked:
        return always_seen
    return max(always_seen, clicked[0] if cascade == "first" else clicked[-1])


def carousel_batch(carousel, bandit, rng):
    """One batch and its update. Returns the slots seen, the clicks and the regret."""
    options, population = carousel.options, carousel.population
    observed, regret = [], 0.0
    for user in rng.integers(len(population.users), size=options.batch_users):
        slate = bandit.choose(user)
        if options.shuffle:
            rng.shuffle(slate[: options.always_seen])
        chances = 1 / (1 + np.exp(-population.playlists[slate] @ population.users[user]))
        regret += carousel.best_chance[user] - (1 - np.prod(1 - chances))
        would_click = (rng.random(len(slate)) < chances).tolist()
        for slot in range(slots_seen(would_click, options.cascade, options.always_seen)):
            observed.append((user, slate[slot], would_click[slot]))
    for observation in observed:
        bandit.learn(*observation)
    return len(observed), sum(click for *_, click in observed), regret


def replay(bandit, actions, slots, rewards):
    chosen = []
    for row, (action, slot, reward) in enumerate(zip(actions, slots, rewards, strict=True)):
        chosen.append(bandit.choose(row)[slot])
        if chosen[-1] == action:
            bandit.learn(row, action, reward)
    return np.array(chosen)
