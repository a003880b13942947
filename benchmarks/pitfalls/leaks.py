"""Features for the reward model that were not known before the action was chosen."""

from functools import partial

from benchmarks.pitfalls.scoring import FLAWED, SOUND, Pitfall, check_and_score, ordinary_world
from benchmarks.worlds import Sample


def rankers_score(sample):
    """What a ranker thought of the item that was shown."""
    return sample.world.belief(sample.random, noise=0.5)[sample.context, sample.action]


def time_on_page(sample):
    """Longer after a click: in some worlds a little, and in others unmistakably."""
    return sample.random.normal(sample.world.pick(30, [0.5, 1.5, 4]) * sample.reward)


def users_mood(sample):
    """It tells of the reward, and is settled before the action."""
    return sample.random.normal(sample.factor, 0.3)


def with_feature(feature, seed):
    world = ordinary_world(seed, design="repeated users")
    sample = Sample(world)
    log = sample.frame().with_columns(signal=feature(sample))
    return check_and_score(log, world, features=["signal"], reward_model="logistic")[1]


def pitfalls():
    yield Pitfall("a feature leaks the action", partial(with_feature, rankers_score), FLAWED)
    yield Pitfall("a feature leaks the outcome", partial(with_feature, time_on_page), FLAWED)
    yield Pitfall("a feature, twin: leaks nothing", partial(with_feature, users_mood), SOUND)
