"""A context-free bandit for each segment of the users."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.lab.bandits.base import Bandit
from opelint.lab.bandits.slates import groups


class Segmented(Bandit):
    """Each segment has its own bandit from `make`, which sees only that segment's users."""

    context = "segment"

    def __init__(
        self, make: Callable[[np.random.Generator], Bandit], rng: np.random.Generator
    ) -> None:
        # With a generator each, no segment's draws depend on what happened in another.
        self.members: defaultdict[int, Bandit] = defaultdict(lambda: make(rng.spawn(1)[0]))
        first = self.members[0]
        super().__init__(first.problem, rng)
        self.needs_unit_rewards = first.needs_unit_rewards

    def learners(self, users: Ints) -> Iterator[tuple[Bandit, Ints]]:
        for segment, places in groups(self.problem.segments[users]):
            yield self.members[segment], places

    def choose(self, users: Ints) -> Ints:
        slates = np.empty((len(users), self.problem.slots), np.int64)
        for member, places in self.learners(users):
            slates[places] = member.choose(users[places])
        return slates

    def learn(self, users: Ints, actions: Ints, rewards: Floats) -> None:
        for member, places in self.learners(users):
            member.learn(users[places], actions[places], rewards[places])
