"""Seeded worlds in which every policy's value, and the true error of its estimate, are known.

A row's reward is drawn from a "hit" distribution with the chance `level[context, action]`, and
from a "miss" distribution otherwise. That makes all means and variances exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

DAY = 86_400
START = 1_772_409_600


@dataclass(frozen=True)
class Distribution:
    draw: Callable
    mean: float
    square: float


def constant(value):
    return Distribution(lambda _, size: np.full(size, float(value)), value, value**2)


def one_of(*values):
    moments = np.mean(values), np.mean(np.square(values))
    return Distribution(lambda random, size: random.choice(values, size).astype(float), *moments)


def log_normal(mu, sigma):
    moments = math.exp(mu + sigma**2 / 2), math.exp(2 * mu + 2 * sigma**2)
    return Distribution(lambda random, size: random.lognormal(mu, sigma, size), *moments)


def pareto(alpha):
    """Its variance is infinite; a huge one keeps the arithmetic defined."""
    return Distribution(
        lambda random, size: 1 + random.pareto(alpha, size), alpha / (alpha - 1), 1e30
    )


def gamma(shape, scale):
    moments = shape * scale, shape * (shape + 1) * scale**2
    return Distribution(lambda random, size: scale * random.standard_gamma(shape, size), *moments)


def product(one, other):
    def draw(random, size):
        return one.draw(random, size) * other.draw(random, size)

    return Distribution(draw, one.mean * other.mean, one.square * other.square)


# Each kind's hit, its miss, and the range of its typical chance of a hit.
REWARDS = {
    "clicks": (constant(1), constant(0), (0.004, 0.2)),
    "ratings": (one_of(4, 5, 5), one_of(1, 2, 3, 3, 4), (0.1, 0.3)),
    "dwell time": (log_normal(3.5, 1), gamma(1, 3), (0.05, 0.3)),
    "revenue": (log_normal(3, 1.2), constant(0), (0.01, 0.2)),
    "revenue, σ = 2": (log_normal(3, 2), constant(0), (0.01, 0.3)),
    "revenue, σ = 2.5": (log_normal(3, 2.5), constant(0), (0.01, 0.3)),
    "revenue, power law α = 1.5": (pareto(1.5), constant(0), (0.01, 0.3)),
    "profit": (product(log_normal(3, 1), one_of(*[1] * 9, -1)), constant(-0.1), (0.02, 0.2)),
    "costs": (gamma(2, -1), gamma(2, -3), (0.1, 0.3)),
}
DRAWN_REWARDS = tuple(REWARDS)
# The other kinds occur only where a benchmark asks for them.
LIGHT_REVENUE = {
    f"revenue, σ = {sigma}": (log_normal(3, sigma), constant(0), (0.01, 0.2))
    for sigma in (0.7, 1, 1.3)
}
REWARDS |= LIGHT_REVENUE
REWARDS |= {
    f"revenue, power law α = {alpha}": (pareto(alpha), constant(0), (0.01, 0.3))
    for alpha in (1.05, 1.1, 1.2, 3)
}
REWARDS["mostly ones"] = (constant(0), constant(1), (0.02, 0.2))
VERY_HEAVY = ("revenue, σ = 2", "revenue, σ = 2.5", "revenue, power law α = 1.5")
LOGGERS = ("uniform", "ε-greedy", "softmax", "Thompson", "learning")
DESIGNS = (
    "independent rows",
    "three digits",
    "repeated users",
    "users keep one assignment",
    "slates",
    "down-sampled",
    "anonymous users",
    "daily cycle",
)
CLUSTERED = ("repeated users", "users keep one assignment", "slates", "anonymous users")
FAULTS = (
    "floored at 0.01",
    "rounded to two places",
    "scaled by 0.8",
    "a fifth shuffled",
    "stale model",
    "a fifth overridden",
    "a fifth never shown",
)
EPOCHS = 10
KEEP_RATE = 0.2
SLOTS = 3


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def greedy(scores):
    return np.equal(np.arange(scores.shape[-1]), scores.argmax(axis=-1)[..., None]).astype(float)


def explore(policy, share):
    return (1 - share) * policy + share / policy.shape[-1]


def choose(policy, context, quantile):
    """Draw each row's action by inverting the distribution of its context."""
    contexts, actions = policy.shape
    ladder = policy.cumsum(axis=1)
    ladder = (ladder / ladder[:, -1:] + np.arange(contexts)[:, None]).ravel()
    return np.minimum(
        np.searchsorted(ladder, context + quantile, "right") - context * actions, actions - 1
    )


def step_towards(target, logger, share):
    return logger + share * (target - logger)


@dataclass(frozen=True)
class World:
    seed: int
    reward: str
    logger: str
    design: str
    actions: int
    contexts: int
    rows: int
    fault: str | None = None
    # These follow from the seed unless they are given.
    hit_rate: float | None = None
    spread: float | None = None
    """How much the actions differ. At 0, every policy is worth the same."""
    rows_per_user: int | None = None

    @classmethod
    def draw(cls, seed, max_rows=1_000_000, **fixed):
        random = np.random.default_rng([seed, 0])

        def pick(options, chances=None):
            return options[random.choice(len(options), p=chances)]

        world = cls(
            seed,
            reward=pick(DRAWN_REWARDS, [0.28, *[0.09] * 8]),
            logger=pick(LOGGERS),
            design=pick(DESIGNS),
            actions=pick([2, 5, 20, 80, 1_000, 100_000], [0.12, 0.25, 0.3, 0.2, 0.09, 0.04]),
            contexts=pick([1, 4, 10]),
            rows=min(
                max_rows,
                pick(
                    [1_000, 3_000, 10_000, 30_000, 100_000, 1_000_000],
                    [0.2, 0.25, 0.25, 0.18, 0.1, 0.02],
                ),
            ),
        )
        world = replace(world, **fixed)
        if world.actions > 1_000:
            slow = world.logger in ("Thompson", "learning")
            world = replace(world, contexts=1, logger="softmax" if slow else world.logger)
        if world.design == "down-sampled" and REWARDS[world.reward][1].square > 0.01:
            world = replace(world, design="independent rows")
        return world

    def random(self, stream):
        return np.random.default_rng([self.seed, stream])

    @cached_property
    def appeal(self):
        """Standardised scores: mostly the action's own, partly its fit with the context."""
        random = self.random(1)
        own = random.normal(size=self.actions)
        return 0.8 * own + 0.6 * random.normal(size=(self.contexts, self.actions))

    @cached_property
    def level(self):
        random = self.random(2)
        typical = math.exp(random.uniform(*np.log(REWARDS[self.reward][2])))
        spread = random.uniform(0.1, 0.6) if self.spread is None else self.spread
        return np.minimum((self.hit_rate or typical) * np.exp(spread * self.appeal), 0.55)

    @property
    def moods(self):
        """Equally likely factors on `level`, shared by the rows of a unit."""
        return np.array([0.2, 1.8] if self.design in CLUSTERED else [1.0])

    @cached_property
    def mean_reward(self):
        """Per context and action."""
        hit, miss, _ = REWARDS[self.reward]
        return miss.mean + (hit.mean - miss.mean) * self.level

    def context_values(self, policy):
        return (policy * self.mean_reward).sum(axis=1)

    def value(self, policy):
        return self.context_values(policy).mean()

    def pick(self, stream, options):
        return options[self.random(stream).integers(len(options))]

    def belief(self, random, noise=1.0):
        return (self.appeal + noise * random.normal(size=self.appeal.shape)) / math.hypot(1, noise)

    def logging_policy(self, staleness=0.0):
        """For the logger that learns, this is only where it starts."""
        random = self.random(3)
        scores, sharpness = self.belief(random), random.uniform()
        scores = scores + staleness * self.random(4).normal(size=scores.shape)
        if self.logger == "ε-greedy":
            policy = explore(greedy(scores), 0.5 - 0.45 * sharpness)
        elif self.logger == "softmax":
            policy = softmax((0.3 + 1.5 * sharpness) * scores)
        elif self.logger == "Thompson":
            draws = scores + (3 - 2 * sharpness) * random.normal(size=(200, *scores.shape))
            policy = explore(greedy(draws).mean(axis=0), 0.02)
        else:
            policy = np.full(scores.shape, 1 / self.actions)
        return self.shown(policy)

    def shown(self, policy):
        if self.fault != "a fifth never shown":
            return policy
        policy = policy * (np.arange(self.actions) >= max(1, self.actions // 5))
        return policy / policy.sum(axis=1, keepdims=True)

    def candidates(self, count=5):
        """Contextual policies, from a small step off the logger to a deterministic leap."""
        random, logger, found = self.random(5), self.logging_policy(), {}
        for number in range(count):
            scores, kind, size = (
                self.belief(random, random.uniform(0, 2)),
                random.integers(6),
                random.uniform(),
            )
            found[f"candidate {number}"] = [
                explore(logger, 1.0),
                softmax((0.3 + 2 * size) * scores),
                softmax(-size * scores),
                explore(greedy(scores), 0.5 * size * (size > 0.3)),
                step_towards(softmax(2 * scores), logger, 0.05 + 0.5 * size),
                softmax(np.log(logger + 1e-300) + size * scores),
            ][kind]
        return found

    def tie(self, policy, value):
        """The policy, mixed with the best or the worst one until it is worth exactly `value`."""
        own = self.value(policy)
        extreme = greedy(self.level * np.sign(value - own))
        share = (value - own) / (self.value(extreme) - own) if self.value(extreme) != own else 0.0
        return step_towards(extreme, policy, share)


class Sample:
    """One log of a world. `logger` replaces the world's own; `stream` gives another log."""

    def __init__(self, world, logger=None, stream=6):
        self.world, self.random = world, world.random(stream)
        self.unit = self._units()
        self.context = self._per_unit(self.random.integers, world.contexts)
        self.seconds = np.sort(self.random.integers(7 * DAY, size=world.rows))
        self.factor = self._per_unit(self.random.choice, world.moods)
        if world.design == "daily cycle":
            self.factor = 1 + 0.6 * np.sin(2 * np.pi * self.seconds / DAY)
        self.action, self.reward = np.zeros(world.rows, dtype=np.int64), np.zeros(world.rows)
        self.propensity = np.zeros(world.rows)
        self.epochs = list(
            self._play(world.logging_policy() if logger is None else logger, logger is None)
        )
        self.logger = np.mean(self.epochs, axis=0)

    def _units(self):
        rows, design = self.world.rows, self.world.design
        if design == "slates":
            return np.arange(rows) // SLOTS
        if design not in CLUSTERED:
            return np.arange(rows)
        rows_per_user = self.world.rows_per_user or self.world.random(7).choice([3, 10])
        activity = self.random.gamma(2, size=rows // rows_per_user)
        user = choose(activity[None], 0, self.random.random(rows))
        if design == "anonymous users":
            return np.where(self.random.random(rows) < 0.3, rows + np.arange(rows), user)
        if self.world.logger == "learning":
            # A learner must not have seen a user whom it assigns, so users come one after another.
            return np.sort(user)
        return user

    def _per_unit(self, draw, *arguments):
        return draw(*arguments, size=self.unit.max() + 1)[self.unit]

    def _play(self, policy, may_learn):
        world = self.world
        quantile = self.random.random(world.rows)
        if world.design == "users keep one assignment":
            quantile = self._per_unit(self.random.random)
        explores = self._per_unit(self.random.random)
        learns = may_learn and world.logger == "learning"
        for rows in np.array_split(np.arange(world.rows), EPOCHS if learns else 1):
            context = self.context[rows]
            action = choose(policy, context, quantile[rows])
            if world.design == "slates":
                # One coin decides, for the whole slate, whether it is filled at random.
                share, exploit = split_off_uniform(policy)
                at_random = (quantile[rows] * world.actions).astype(np.int64)
                action = np.where(
                    explores[rows] < share, at_random, choose(exploit, context, quantile[rows])
                )
            self.propensity[rows] = policy[context, action]
            if world.fault == "a fifth overridden":
                action = np.where(world.random(8).random(len(rows)) < 0.2, 0, action)
            self.action[rows], self.reward[rows] = action, self._rewards(rows, action)
            yield policy
            if learns:
                policy = self._learn(slice(rows[-1] + 1))

    def _rewards(self, rows, action):
        hit, miss, _ = REWARDS[self.world.reward]
        chance = self.world.level[self.context[rows], action] * self.factor[rows]
        hits = self.random.random(len(rows)) < chance
        return np.where(hits, hit.draw(self.random, len(rows)), miss.draw(self.random, len(rows)))

    def _learn(self, seen):
        world, reward = self.world, self.reward[seen]
        cell, size = self.context[seen] * world.actions + self.action[seen], world.level.size
        means = np.bincount(cell, reward - reward.mean(), size) / (
            np.bincount(cell, None, size) + 10
        )
        return world.shown(explore(greedy(means.reshape(world.level.shape)), 0.25))

    def _saved_propensity(self):
        world, propensity, random = self.world, self.propensity.copy(), self.world.random(9)
        if world.fault == "floored at 0.01":
            propensity = np.maximum(propensity, 0.01)
        elif world.fault == "rounded to two places":
            propensity = propensity.round(2)
        elif world.fault == "scaled by 0.8":
            propensity *= 0.8
        elif world.fault == "a fifth shuffled":
            some = np.flatnonzero(random.random(world.rows) < 0.2)
            propensity[some] = propensity[random.permutation(some)]
        elif world.fault == "stale model" and world.logger == "learning":
            epoch = np.arange(world.rows) * EPOCHS // world.rows
            propensity = np.array(self.epochs)[np.maximum(epoch - 2, 0), self.context, self.action]
        elif world.fault == "stale model":
            propensity = world.logging_policy(staleness=0.5)[self.context, self.action]
        saved = pl.Series(propensity)
        return saved.round_sig_figs(3) if world.design == "three digits" else saved

    def frame(self):
        world, design = self.world, self.world.design
        columns = {"segment": self.context, "action": self.action, "reward": self.reward}
        log = pl.DataFrame(columns).with_columns(propensity=self._saved_propensity())
        if design == "slates":
            return log.with_columns(event_id=self.unit, position=np.arange(world.rows) % SLOTS)
        if design in CLUSTERED:
            user = pl.lit(pl.Series(self.unit))
            return log.with_columns(user_id=pl.when(user < world.rows).then(user))
        if design == "daily cycle":
            return log.with_columns(timestamp=pl.from_epoch(pl.Series(START + self.seconds)))
        if design == "down-sampled":
            usual = self.reward == REWARDS[world.reward][1].mean
            log = log.with_columns(row_weight=np.where(usual, 1 / KEEP_RATE, 1))
            return log.filter(~usual | (world.random(10).random(world.rows) < KEEP_RATE))
        return log

    def standard_error(self, policy, of_lift=False):
        """The true one, to first order, of SNIPS or of its difference from the logged mean."""
        world = self.world
        hit, miss, _ = REWARDS[world.reward]
        value, own = world.value(policy), world.value(self.logger)
        chance = world.moods[:, None, None] * world.level
        sizes = np.bincount(self.unit)
        pairs, variance = np.dot(sizes, sizes - 1.0) / world.rows, 0.0
        thinning = 1 / KEEP_RATE if world.design == "down-sampled" else 1
        for logger in self.epochs:
            # A row's term is slope·r + offset.
            weight = policy / np.maximum(logger, 1e-30)
            slope, offset = weight - of_lift, of_lift * own - weight * value
            squares = [
                slope**2 * d.square + 2 * slope * offset * d.mean + offset**2 for d in (hit, miss)
            ]
            square = chance * squares[0] + (1 - chance) * squares[1] * thinning
            mean = slope * (miss.mean + chance * (hit.mean - miss.mean)) + offset
            if world.design == "users keep one assignment":
                shared = (logger * mean**2).sum(axis=-1)
            elif world.design == "slates":
                share, exploit = split_off_uniform(logger)
                shared = (
                    share * mean.mean(axis=-1) ** 2
                    + (1 - share) * (exploit * mean).sum(axis=-1) ** 2
                )
            else:
                shared = (logger * mean).sum(axis=-1) ** 2
            variance += (logger * square).sum(axis=-1).mean() + pairs * shared.mean()
        return math.sqrt(variance / len(self.epochs) / world.rows)


class TellingFeature:
    """A sample's log with a feature, `habit`, that explains a share of the reward's variance.

    It is drawn apart from the action. It adds to a continuous reward, and on clicks it marks the
    rows that click whatever they are shown: at most half, which can leave the share short.
    """

    LEVELS = 10

    def __init__(self, sample, r_squared):
        self.world, log = sample.world, sample.frame()
        logger_value = self.world.value(sample.logger)
        explained = r_squared / (1 - r_squared)
        # At each level of the feature, the reward is `shift + scale * reward`.
        if self.world.reward == "clicks":
            always = min(explained * logger_value / (1 - logger_value), 0.5)
            self.chances, self.shift = np.array([1 - always, always]), np.array([0.0, 1.0])
            self.scale = 1 - self.shift
        else:
            steps = np.arange(self.LEVELS)
            spread = log["reward"].std() * math.sqrt(explained)
            self.chances, self.scale = np.full(self.LEVELS, 1 / self.LEVELS), np.ones(self.LEVELS)
            self.shift = spread * steps / steps.std()
        habit = sample.random.choice(len(self.chances), len(log), p=self.chances)
        shift, scale = self.shift[habit], self.scale[habit]
        self.log = log.with_columns(habit=habit, reward=shift + scale * log["reward"].to_numpy())
        self.regression = shift + scale * logger_value

    def value(self, policy):
        return self.chances @ (self.shift + self.scale * self.world.value(policy))

    def predictions(self):
        """The true mean reward of each action, in each segment and at each level."""
        means = self.shift[:, None, None] + self.scale[:, None, None] * self.world.mean_reward
        habit, segment, action = np.indices(means.shape).reshape(3, -1)
        return pl.DataFrame(
            {"habit": habit, "segment": segment, "action": action, "prediction": means.ravel()}
        )


def split_off_uniform(policy):
    """The largest share of uniform traffic within a policy, and the policy that is left."""
    share = min(policy.min() * policy.shape[1], 1 - 1e-6)
    return share, (policy - share / policy.shape[1]) / (1 - share)


def policy_table(policies):
    contexts, actions = next(iter(policies.values())).shape
    keys = {
        "segment": np.arange(contexts).repeat(actions),
        "action": np.tile(np.arange(actions), contexts),
    }
    return pl.DataFrame(
        keys | {name: policy.ravel().clip(0, 1) for name, policy in policies.items()}
    )
