"""The logger as its own candidate, when its propensities were not saved exactly."""

from dataclasses import replace
from functools import partial

import polars as pl

from benchmarks.pitfalls.scoring import FLAWED, SOUND, Pitfall, check_and_score, ordinary_world
from benchmarks.worlds import Sample


def exact(sample):
    return sample.propensity


def three_digits(sample):
    return pl.Series(sample.propensity).round_sig_figs(3)


def three_decimals(sample):
    return sample.propensity.round(3)


def float32(sample):
    return pl.Series(sample.propensity).cast(pl.Float32)


def counted(draws, sample):
    """As for a Thompson sampler: each context's choice is repeated, and its outcomes counted."""
    counts = sample.random.multinomial(draws, sample.logger)
    return counts[sample.context, sample.action] / draws


SAVED_AS = {
    "exact": (exact, SOUND),
    "3 significant digits": (three_digits, SOUND),
    "3 decimals": (three_decimals, FLAWED),
    "float32": (float32, SOUND),
    **{f"counted from {n:,} draws": (partial(counted, n), FLAWED) for n in (10_000, 3_000, 1_000)},
}


def own_candidate(save, contextual, seed):
    world = ordinary_world(seed, logger="softmax", hit_rate=0.25, spread=0.6)
    world = replace(
        world,
        actions=world.pick(30, [3, 5, 10]),
        contexts=world.pick(31, [2, 4, 10]) if contextual else 1,
        rows=world.pick(32, [100_000, 200_000, 300_000]),
    )
    sample = Sample(world)
    log = sample.frame().with_columns(propensity=save(sample))
    return check_and_score(log, world, {"logger": sample.logger})[1]


def pitfalls():
    for contextual, kind in ((False, "one context"), (True, "contextual")):
        for name, (save, targets) in SAVED_AS.items():
            trial = partial(own_candidate, save, contextual)
            yield Pitfall(f"own candidate, {kind}, {name}", trial, targets, 1 / 2)
