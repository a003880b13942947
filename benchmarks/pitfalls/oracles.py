"""Checks that come with a uniformly random log, which can expose a candidate or defame one."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.pitfalls.scoring import (
    FLAWED,
    SOUND,
    AtMost,
    Pitfall,
    check_and_score,
    ordinary_world,
    raised,
)
from benchmarks.worlds import Sample, explore, greedy

RECOMMENDED = "Recommended, where the oracle is wholly below its value"
ORACLE_WARNING = "EST007"
EXPOSED = "The oracle is wholly below its value"


def oracle_log(world):
    uniform = explore(world.logging_policy(), 1.0)
    rows = world.rows * world.pick(40, [1, 2, 4])
    return Sample(replace(world, rows=rows), uniform, stream=41).frame()


def fit(sample):
    """Greedy on each cell's mean reward."""
    shape = sample.logger.shape
    cell = np.ravel_multi_index((sample.context, sample.action), shape)
    rewards, rows = (np.bincount(cell, each, sample.logger.size) for each in (sample.reward, None))
    return greedy((rewards / (rows + 1)).reshape(shape))


def fitted(on_the_log, seed):
    """The actions are all alike, so whatever the fit finds is noise."""
    world = ordinary_world(seed, logger="uniform", spread=0.0)
    world = replace(world, actions=world.pick(30, [10, 20]), contexts=world.pick(31, [10, 30]))
    sample = Sample(world)
    policies = {"fitted": fit(sample if on_the_log else Sample(world, stream=32))}
    report, measures = check_and_score(sample.frame(), world, policies, oracle=oracle_log(world))
    found = report.policies["fitted"]
    exposed = found.oracle is not None and found.oracle.high < found.value.low
    return measures | {
        EXPOSED: exposed,
        RECOMMENDED: report.decision.recommended == "fitted" if exposed else None,
        ORACLE_WARNING: raised(report, "EST007"),
    }


def sound(contexts, seed):
    """The best action depends on the context, which the default reward model does not see."""
    world = ordinary_world(seed, contexts=contexts)
    report, measures = check_and_score(Sample(world).frame(), world, oracle=oracle_log(world))
    return measures | {ORACLE_WARNING: raised(report, "EST007")}


def pitfalls():
    exposure, quiet = {EXPOSED: None, RECOMMENDED: AtMost(0.05)}, {ORACLE_WARNING: AtMost(0.05)}
    yield Pitfall("oracle, a candidate fitted on the log", partial(fitted, True), FLAWED | exposure)
    yield Pitfall("oracle, twin: fitted on another log", partial(fitted, False), SOUND | quiet)
    yield Pitfall("oracle, a sound log", partial(sound, 4), SOUND | quiet)
