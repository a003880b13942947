"""What every bandit is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Floats, Ints

Features = NDArray[np.float32]


@dataclass(frozen=True)
class BanditProblem:
    """What a bandit may know before it starts. Users and actions are numbered from 0."""

    actions: int
    slots: int
    features: Features
    """A row per user, ending with a constant 1."""
    segments: Ints
    """Each user's segment, numbered from 0."""
    prior: Floats | None = None
    """Two rows, alpha and beta, with a column per action."""


class Bandit(ABC):
    context: Literal["none", "segment", "user"] = "none"
    """What it looks at to tell one user from another."""
    needs_unit_rewards = False

    def __init__(self, problem: BanditProblem, rng: np.random.Generator) -> None:
        self.problem = problem
        self.rng = rng

    @abstractmethod
    def choose(self, users: Ints) -> Ints:
        """A slate of distinct actions for each user, best first, drawn independently."""

    @abstractmethod
    def learn(self, users: Ints, actions: Ints, rewards: Floats) -> None:
        """Take in observations: `users[i]` saw `actions[i]` and gave `rewards[i]`."""

    def queue(self, users: Ints) -> Callable[[int], Ints]:
        """A function from a place in a short queue to the slates of all who wait from there on.

        The bandit may learn between calls, provided that the slates of those who still wait
        were not used. It can then keep the work that learning has not made stale.
        """
        return lambda place: self.choose(users[place:])

    def learners(self, users: Ints) -> Iterator[tuple["Bandit", Ints]]:
        """Its parts that learn nothing from each other, with the places of their own users."""
        yield self, np.arange(len(users))


class CountingBandit(Bandit):
    """A context-free bandit: all it knows is each action's showings and total reward."""

    def __init__(self, problem: BanditProblem, rng: np.random.Generator) -> None:
        super().__init__(problem, rng)
        self.shown = np.zeros(problem.actions)
        self.earned = np.zeros(problem.actions)

    def learn(self, users: Ints, actions: Ints, rewards: Floats) -> None:
        self.shown += np.bincount(actions, minlength=len(self.shown))
        self.earned += np.bincount(actions, rewards, minlength=len(self.shown))
