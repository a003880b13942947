"""Revenue whose mean lies mostly in orders too rare for the log to hold."""

from functools import partial

from benchmarks.pitfalls.scoring import FLAWED, SOUND, Pitfall, check_and_score, ordinary_world
from benchmarks.worlds import Sample


def power_law(alpha, seed):
    world = ordinary_world(seed, reward=f"revenue, power law α = {alpha}")
    return check_and_score(Sample(world).frame(), world)[1]


def pitfalls():
    for alpha in (1.05, 1.1, 1.2):
        yield Pitfall(f"power law, α = {alpha}", partial(power_law, alpha), FLAWED)
    yield Pitfall("power law, twin: α = 3", partial(power_law, 3), SOUND)
