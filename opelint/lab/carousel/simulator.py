"""Deezer's carousel: users scroll through a row of playlists, and bandits learn overnight."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from opelint.arrays import Bools, Floats, Ints
from opelint.errors import OpelintError
from opelint.lab.bandits.base import Bandit, BanditProblem
from opelint.lab.bandits.priors import prior_for
from opelint.lab.carousel.population import Population, load_population
from opelint.options.lab import CarouselOptions

MAX_VISITS = 10**9
MAX_PAIRS = 10**10
MAX_BATCH_SLOTS = 2 * 10**7


@dataclass(frozen=True)
class Visits:
    """One batch: its users, and an entry in each other array for every slot that was seen."""

    users: Ints
    visit: Ints
    """An index into `users`."""
    slots: Ints
    actions: Ints
    clicks: Bools
    regret: float
    """The streams that each user's own best carousel would have added, in expectation."""


@dataclass(frozen=True)
class Carousel:
    options: CarouselOptions
    population: Population
    problem: BanditProblem
    best_chance: Floats
    """Each user's probability of a stream from their own best carousel."""

    @property
    def sure_slots(self) -> int:
        """How many slots every user sees, whatever they click."""
        return self.options.slots if self.options.cascade == "off" else self.options.always_seen

    def run(self, bandit: Bandit, seed: int) -> Iterator[Visits]:
        """With one seed, every bandit meets the same users with the same luck."""
        traffic, shuffler = np.random.default_rng(seed).spawn(2)
        for _ in range(self.options.batches):
            users = traffic.integers(len(self.population.users), size=self.options.batch_users)
            visits = self.visit(users, self.display(bandit.choose(users), shuffler), traffic)
            bandit.learn(users[visits.visit], visits.actions, visits.clicks.astype(np.float64))
            yield visits

    def display(self, slates: Ints, rng: np.random.Generator) -> Ints:
        if self.options.shuffle:
            visible = slates[:, : self.options.always_seen]
            rng.permuted(visible, axis=1, out=visible)
        return slates

    def visit(self, users: Ints, slates: Ints, rng: np.random.Generator) -> Visits:
        chances = self.population.chances(users, slates)
        would_click = rng.random(chances.shape) < chances
        seen = seen_slots(would_click, self.options.cascade, self.options.always_seen)
        visit, slots = np.divmod(np.flatnonzero(seen), seen.shape[1])
        regret = float(np.sum(self.best_chance[users] - _any_stream(chances)))
        return Visits(users, visit, slots, slates[visit, slots], would_click[visit, slots], regret)


def seen_slots(would_click: Bools, cascade: str, always_seen: int) -> Bools:
    """Users see the first few slots, and scroll on only as far as their first or last click."""
    if cascade == "off":
        return np.ones_like(would_click)
    slots = np.arange(would_click.shape[1])
    if cascade == "first":
        reach = would_click.argmax(axis=1)
    else:
        reach = (would_click * slots).argmax(axis=1)
    seen: Bools = slots <= np.maximum(reach, always_seen - 1)[:, None]
    return seen


def _any_stream(chances: Floats) -> Floats:
    none: Floats = np.subtract(1, chances.T, order="C").prod(axis=0)
    return 1 - none


def open_carousel(options: CarouselOptions) -> Carousel:
    _check_sizes(options)
    population = load_population(options)
    actions = len(population.playlists)
    if options.slots > actions:
        raise OpelintError(f"{actions} playlists cannot fill {options.slots} slots. Lower --slots.")
    if len(population.users) * actions > MAX_PAIRS:
        raise OpelintError(f"users times playlists must be at most {MAX_PAIRS:,}.")
    prior = prior_for(pl.int_range(actions, eager=True), options)
    problem = BanditProblem(actions, options.slots, population.users, population.segments, prior)
    everyone = np.arange(len(population.users))
    best = _any_stream(population.chances(everyone, population.best_slates(options.slots)))
    return Carousel(options, population, problem, best)


def _check_sizes(options: CarouselOptions) -> None:
    if options.always_seen > options.slots:
        raise OpelintError(
            f"--always-seen is {options.always_seen}, but there are only {options.slots} --slots."
        )
    if options.batches * options.batch_users > MAX_VISITS:
        raise OpelintError(f"--batches times --batch-users must be at most {MAX_VISITS:,}.")
    if options.slots * options.batch_users > MAX_BATCH_SLOTS:
        raise OpelintError(f"--slots times --batch-users must be at most {MAX_BATCH_SLOTS:,}.")
