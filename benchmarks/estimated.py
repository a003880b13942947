"""Estimated propensities: where the features hold all that the logger knew, and where they do not.

python -m benchmarks.estimated [--worlds 100] [--first-seed 0]
"""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit, softmax

import opelint

FEATURES, SEGMENTS = 4, 3
SIZES = (5_000, 20_000, 80_000)


def world(seed, logger="softmax", rows=None):
    """A log without propensities, a candidate for each segment, and its true lift."""
    random = np.random.default_rng(seed)
    rows, actions = rows or SIZES[seed % len(SIZES)], int(random.choice([2, 4, 8]))
    x, segment = random.normal(size=(rows, FEATURES)), random.integers(SEGMENTS, size=rows)
    scores = (
        0.4 * x @ random.normal(size=(FEATURES, actions))
        + 0.4 * random.normal(size=(SEGMENTS, actions))[segment]
    )
    by_rule = np.eye(actions)[((x[:, 0] > 0) + 2 * (x[:, 1] > 0.5) + segment) % actions]
    chances = {
        "softmax": softmax(scores, axis=1),
        "rules, 30% random": 0.7 * by_rule + 0.3 / actions,
        "best score": np.eye(actions)[scores.argmax(axis=1)],
        "best curved score": np.eye(actions)[(scores + np.sin(3 * scores[:, ::-1])).argmax(axis=1)],
        "rules": by_rule,
    }[logger]
    rates = expit(-2 + 0.5 * x[:, :1] + 0.3 * random.normal(size=actions) + 0.5 * scores)
    action = (chances.cumsum(axis=1)[:, :-1] < random.random((rows, 1))).sum(axis=1)
    reward = random.random(rows) < rates[np.arange(rows), action]
    candidate = random.dirichlet(np.full(actions, 2), SEGMENTS)
    log = pl.DataFrame(x, [f"x{at}" for at in range(FEATURES)]).with_columns(
        segment=pl.Series(segment).cast(pl.String) + "s", action=action, reward=reward
    )
    places = np.indices(candidate.shape).reshape(2, -1)
    table = pl.DataFrame(
        {"segment": [f"{at}s" for at in places[0]], "action": places[1], "new": candidate.ravel()}
    )
    return log, table, float(((candidate[segment] - chances) * rates).sum(axis=1).mean())


def confounded(seed, gamma, rows=None):
    """The action does nothing. A hidden trait moves the reward, and the odds by `gamma`."""
    random = np.random.default_rng(seed)
    rows = rows or SIZES[seed % len(SIZES)]
    x = random.normal(size=rows)
    usual = expit(0.5 * x)
    high, low = (expit(0.5 * x + sign * np.log(gamma)) for sign in (1, -1))
    # The trait is as common as it must be for the odds to average out to the usual ones.
    trait = random.random(rows) < (usual - low) / (high - low)
    action = random.random(rows) < np.where(trait, high, low)
    reward = random.random(rows) < np.where(trait, random.uniform(0.2, 0.9), 0.02)
    log = pl.DataFrame({"x0": x, "action": action.astype(int), "reward": reward})
    return log, pl.DataFrame({"action": [0, 1], "new": [0.1, 0.9]})


def checked(log, table, **options):
    features = [name for name in log.columns if name not in ("action", "reward")]
    return opelint.check(
        log, table, estimate_propensities=True, features=features, resamples=10, **options
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.worlds)
    for logger in ("softmax", "rules, 30% random", "best score", "best curved score", "rules"):
        covered = []
        for seed in seeds:
            log, table, lift = world(seed, logger)
            new = checked(log, table).policies["new"]
            covered += [new.lift.covers(lift)] * (new.verdict != "untrusted")
        print(
            f"{logger}: {len(covered)} of {len(seeds)} trusted, {sum(covered)} covered", flush=True
        )
    gammas = [(1.2, 1.5, 2)[seed // len(SIZES) % 3] for seed in seeds]
    found = [
        checked(*confounded(*each)).policies["new"] for each in zip(seeds, gammas, strict=True)
    ]
    exceeded = sum(new.gamma > gamma for new, gamma in zip(found, gammas, strict=True))
    better = sum(new.verdict == "better" for new in found)
    print(
        f"hidden confounder: {better} of {len(seeds)} better, and Γ exceeds the truth in {exceeded}"
    )


if __name__ == "__main__":
    main()
