"""Seeded worlds of ranked lists, in which every ranker's value per slot is exact.

A ranker's next choice, and what a user makes of it, depend only on the set of items above it. So
marginals and values are sums over sets, which a catalogue of up to 14 items keeps affordable.
Arrays over sets have the axes context, set and item; a set's number has a bit for each item.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import polars as pl

from benchmarks.tables import long_form
from benchmarks.worlds import greedy, softmax

INDEPENDENT = "looks independently"
STOPS = "stops at the first click"
OFTEN_STOPS = "often stops"
CHOOSES = "chooses one"
COPIED = "one reward per event"
TIRES = "tires of a category"
USERS = (INDEPENDENT, STOPS, OFTEN_STOPS, CHOOSES, COPIED, TIRES)
LOGGERS = ("uniform", "Plackett-Luce", "ε-greedy")
# After an item that tempts. One such item is enough for an order, which all slots then share.
STOP_CHANCE = {STOPS: 1.0, OFTEN_STOPS: 0.6, COPIED: 1.0}
# What is left of an item's appeal for each item of its category above it.
FATIGUE = 0.4
CATEGORIES = 3
ORDER_VALUE = 30.0
MAX_ITEMS = 14


@cache
def members(items):
    """Whether each set holds each item."""
    return (np.arange(2**items)[:, None] >> np.arange(items)) & 1 == 1


@dataclass(frozen=True, eq=False)
class Ranker:
    """Scores per context and item, and the rule of `--choose` that turns them into slates."""

    scores: np.ndarray
    rule: str = "greedy"
    parameter: float | None = None

    @classmethod
    def uniform(cls, shape):
        return cls(np.zeros(shape), "softmax", 1.0)

    @property
    def choose(self):
        return self.rule if self.parameter is None else f"{self.rule}:{self.parameter}"

    def slates(self, random, context, slots):
        keys = self.scores[context]
        noise = random.gumbel(size=keys.shape)
        if self.rule == "softmax":
            keys = keys / self.parameter + noise
        elif self.rule == "epsilon":
            keys = np.where(random.random((len(keys), 1)) < self.parameter, noise, keys)
        return np.argsort(-keys, axis=1)[:, :slots]

    def flow(self, slots):
        """The chance that a slate starts with a set, in any order, and goes on with an item."""
        if self.rule == "epsilon":
            explores, exploits = self.uniform(self.scores.shape), Ranker(self.scores)
            share = self.parameter
            return share * explores.flow(slots) + (1 - share) * exploits.flow(slots)
        contexts, items = self.scores.shape
        held = members(items)
        reached, flow = np.zeros((contexts, len(held))), np.zeros((contexts, *held.shape))
        reached[:, 0] = 1
        for slot in range(slots):
            sets = np.flatnonzero(held.sum(axis=1) == slot)
            left = np.where(held[sets], -np.inf, self.scores[:, None])
            step = greedy(left) if self.rule == "greedy" else softmax(left / self.parameter)
            flow[:, sets] = reached[:, sets, None] * step
            for item in range(items):
                without = sets[~held[sets, item]]
                reached[:, without | 1 << item] += flow[:, without, item]
        return flow

    def marginals(self, slots):
        """The chance of each item, per context and slot."""
        sizes = members(self.scores.shape[1]).sum(axis=1)
        return ((sizes == np.arange(slots)[:, None]) @ self.flow(slots)).clip(0, 1)

    def reordered(self, random, slots):
        """The same rule, after the best `slots` items have traded their scores."""
        best = np.argsort(-self.scores, axis=1)[:, :slots]
        traded = np.take_along_axis(self.scores, np.roll(best, random.integers(1, slots), 1), 1)
        scores = self.scores.copy()
        np.put_along_axis(scores, best, traded, 1)
        return replace(self, scores=scores)


@dataclass(frozen=True)
class SlateWorld:
    seed: int
    user: str
    logger: str
    slots: int
    items: int
    """If there are as many as slots, every candidate merely reorders."""
    contexts: int
    events: int
    intent: bool
    """Whether visits differ, unseen, in how ready they are to click."""

    @classmethod
    def draw(cls, seed, **fixed):
        """Consecutive seeds go through all users, and then through all loggers."""
        random = np.random.default_rng([seed, 0])
        slots = int(random.choice([2, 3, 4, 5, 7, 10], p=[0.2, 0.25, 0.2, 0.15, 0.1, 0.1]))
        world = cls(
            seed,
            user=USERS[seed % len(USERS)],
            logger=LOGGERS[seed // len(USERS) % len(LOGGERS)],
            slots=slots,
            items=slots if random.random() < 0.15 else int(random.integers(slots, MAX_ITEMS)) + 1,
            contexts=int(random.choice([1, 2, 4])),
            events=int(random.choice([3_000, 10_000, 30_000], p=[0.3, 0.45, 0.25])),
            intent=bool(random.random() < 0.35),
        )
        return replace(world, **fixed)

    def random(self, stream):
        return np.random.default_rng([self.seed, stream])

    @cached_property
    def category(self):
        return self.random(1).integers(CATEGORIES, size=self.items)

    @cached_property
    def appeal(self):
        """Standardised scores: an item's own, its category's, and its fit with the context."""
        random = self.random(2)
        own, shared = random.normal(size=self.items), random.normal(size=CATEGORIES)
        fit = random.normal(size=(self.contexts, self.items))
        return (own + shared[self.category] + fit) / math.sqrt(3)

    @cached_property
    def level(self):
        """The chance of a click on an item that is seen alone."""
        random = self.random(3)
        typical = math.exp(random.uniform(*np.log([0.03, 0.3])))
        return np.minimum(typical * np.exp(random.uniform(0.3, 0.8) * self.appeal), 0.55)

    @cached_property
    def seen(self):
        """The chance of a look at each position, for users whose attention fades."""
        fades = self.user in (INDEPENDENT, TIRES)
        return np.arange(1.0, self.slots + 1) ** -(fades * self.random(4).uniform(0.2, 1))

    @property
    def moods(self):
        """Equally likely factors on `level`, each lasting for a visit."""
        return np.array([0.2, 1.8] if self.intent else [1.0])

    def _gains(self, level):
        """What an item that follows a set adds to the event's expected reward."""
        held = members(self.items)
        alone, total = level[:, None], (level @ held.T)[..., None]
        if self.user == CHOOSES:
            return (total + alone) / (1 + total + alone) - total / (1 + total)
        seen = self.seen[np.minimum(held.sum(axis=1), self.slots - 1), None]
        if self.user == TIRES:
            alike = held.astype(int) @ (self.category[:, None] == self.category)
            return seen * alone * FATIGUE**alike
        goes_on = np.where(held, 1 - self.stop_chance * alone, 1).prod(axis=-1, keepdims=True)
        worth = ORDER_VALUE * self.slots if self.user == COPIED else 1
        return worth * seen * alone * goes_on

    @property
    def stop_chance(self):
        return STOP_CHANCE.get(self.user, 0.0)

    @cached_property
    def gains(self):
        return np.mean([self._gains(mood * self.level) for mood in self.moods], axis=0)

    def value(self, ranker):
        return (ranker.flow(self.slots) * self.gains).sum() / self.contexts / self.slots

    def rewards(self, random, context, slates):
        """Play out each visit. This shares no formula with `gains`, so each can test the other."""
        mood = random.choice(self.moods, (len(slates), 1))
        level = mood * self.level[context[:, None], slates]
        if self.user == CHOOSES:
            utility = np.log(np.column_stack([level, np.ones(len(slates))]))
            return greedy(utility + random.gumbel(size=utility.shape))[:, :-1]
        if self.user == TIRES:
            category = self.category[slates]
            level *= FATIGUE ** np.tril(category[:, :, None] == category[:, None], -1).sum(axis=2)
        tempted = random.random(slates.shape) < level
        if self.user == COPIED:
            order = tempted.any(axis=1) * random.gamma(2, ORDER_VALUE / 2, len(slates))
            return np.repeat(order[:, None], self.slots, axis=1)
        stops = tempted & (random.random(slates.shape) < self.stop_chance)
        still_there = stops.cumsum(axis=1) == stops
        return (tempted & still_there & (random.random(slates.shape) < self.seen)).astype(float)

    def belief(self, random):
        """A model's scores: the appeal, with more or less noise."""
        noise = random.uniform(0, 2)
        return (self.appeal + noise * random.normal(size=self.appeal.shape)) / math.hypot(1, noise)

    @cached_property
    def live(self):
        random = self.random(5)
        if self.logger == "Plackett-Luce":
            return Ranker(self.belief(random), "softmax", random.uniform(0.8, 3))
        if self.logger == "ε-greedy":
            return Ranker(self.belief(random), "epsilon", random.uniform(0.1, 0.5))
        return Ranker.uniform(self.appeal.shape)

    @cached_property
    def production(self):
        """A ranker that never explores."""
        return Ranker(self.belief(self.random(6)))

    def _near(self, random):
        live = self.live
        if live.rule == "epsilon":
            return replace(live, parameter=live.parameter * random.uniform(0.5, 1.5))
        step = random.uniform(0.1, 0.4) * live.parameter
        return replace(live, scores=live.scores + step * self.belief(random))

    def candidates(self):
        """Each is named for its kind; a number tells those of one kind apart."""
        random = self.random(7)
        found = {
            "near_1": self._near(random),
            "near_2": self._near(random),
            "distant_1": Ranker(self.belief(random), "softmax", random.uniform(0.5, 1.2)),
            "distant_2": Ranker(self.belief(random), "epsilon", random.uniform(0.1, 0.5)),
            "deterministic": Ranker(self.belief(random)),
        }
        if self.logger != "uniform":
            found["reordering"] = self.live.reordered(random, self.slots)
        return found

    def log(self, ranker, events=None, stream=8):
        """A row per slot, with the exact marginal propensity."""
        random, events = self.random(stream), events or self.events
        context = random.integers(self.contexts, size=events)
        slates = ranker.slates(random, context, self.slots)
        event, slot = np.indices(slates.shape).reshape(2, -1)
        action = slates.ravel()
        return pl.DataFrame(
            {
                "event_id": event,
                "segment": context[event],
                "position": slot + 1,
                "action": action,
                "reward": self.rewards(random, context, slates).ravel(),
                "propensity": ranker.marginals(self.slots)[context[event], slot, action],
            }
        )


def score_table(rankers):
    scores = {name: ranker.scores for name, ranker in rankers.items()}
    return pl.DataFrame(long_form(scores, ("segment", "action"), "score"))


def marginal_table(marginals):
    table = pl.DataFrame(long_form(marginals, ("segment", "position", "action"), "probability"))
    return table.with_columns(pl.col("position") + 1)


def choose_options(rankers):
    return [f"{name}={ranker.choose}" for name, ranker in rankers.items()]
