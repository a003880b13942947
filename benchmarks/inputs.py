"""Seeded logs of small integers, and their policies."""

from functools import cache, partial

import numpy as np
import polars as pl

from benchmarks.files import cached, chunked
from benchmarks.worlds import choose, softmax

POSITIONS = 3

START = 1_772_409_600_000_000
WEEK = 7 * 86_400_000_000


@cache
def world(actions):
    """The logger and the click rates, per position and action."""
    random = np.random.default_rng(actions)
    appeal = random.normal(size=(POSITIONS, actions))
    return softmax(0.6 * appeal + 0.6 * random.normal(size=appeal.shape)), 0.02 * np.exp(
        0.3 * appeal
    )


def text_ids(numbers, salt):
    """Ids that look like UUIDs."""
    return pl.select(
        pl.format(
            "{}-{}", pl.Series(numbers).hash(salt), pl.Series(numbers).hash(salt + 1) % 10**16
        )
    ).to_series()


def chunk(first, size, rows, actions, traits):
    random, (logger, click_rate) = np.random.default_rng(first), world(actions)
    if "uniform" in traits:
        logger = np.full(logger.shape, 1 / actions)
    row = np.arange(first, first + size)
    position = random.integers(POSITIONS, size=size)
    action = choose(logger, position, random.random(size))
    columns = {
        "action": action,
        "position": position + 1,
        "reward": (random.random(size) < click_rate[position, action]).astype(np.int64),
        "propensity": logger[position, action],
    }
    if "continuous" in traits:
        columns["propensity"] *= random.uniform(0.99, 1.01, size)
        columns["reward"] = random.lognormal(0, 1, size)
    if "text actions" in traits:
        columns["action"] = "item-" + pl.Series(action).cast(pl.String)
    if "events" in traits:
        columns["event_id"] = row * 0x2545F4914F6CDD1D
    if "text events" in traits:
        columns["event_id"] = text_ids(row, 1)
    if "users" in traits:
        columns["user_id"] = random.integers(rows // 10, size=size)
    if "text users" in traits:
        columns["user_id"] = text_ids(random.integers(rows // 10, size=size), 3)
    if "times" in traits:
        columns["timestamp"] = pl.from_epoch(pl.Series(START + row * (WEEK // rows)), "us")
    if "segments" in traits:
        columns["country"] = "country-" + pl.Series(random.integers(50, size=size)).cast(pl.String)
    features = 196 if "200 columns" in traits else 20 * ("features" in traits)
    columns |= {f"x{number}": random.normal(size=size).round(2) for number in range(features)}
    return pl.DataFrame(columns)


def log(rows, *traits, actions=80, extension="parquet"):
    name = "-".join(["log", str(rows), str(actions), *traits])
    return chunked(name, rows, partial(chunk, actions=actions, traits=traits), extension)


def catalogue_files(size):
    """A log, its policies and its catalogue, with as many actions as rows."""
    from benchmarks import groups

    made = groups.world(0, actions=size, rows=size)
    frames = made.log, made.table, made.options["action_features"]
    return [
        cached(f"catalogue-{size}-{at}.parquet", each.write_parquet)
        for at, each in enumerate(frames)
    ]


def policies(count=6, actions=80, text=False):
    """The long form, keyed by position."""

    def write(path):
        random, (_, click_rate) = np.random.default_rng(0), world(actions)
        noise = random.normal(size=(count, POSITIONS, actions))
        tables = softmax(np.linspace(0, 3, count)[:, None, None] * np.log(click_rate) + 0.3 * noise)
        name, position, action = np.indices(tables.shape).reshape(3, -1)
        pl.DataFrame(
            {
                "policy": "policy-" + pl.Series(name).cast(pl.String),
                "position": position + 1,
                "action": "item-" + pl.Series(action).cast(pl.String) if text else action,
                "probability": tables.ravel(),
            }
        ).write_parquet(path)

    return cached(f"policies-{count}-{actions}{'-text' * text}.parquet", write)


def choices(rows):
    """A deterministic choice for each event of `log(rows, "events")`, in another order."""

    def write(path):
        events = pl.read_parquet(log(rows, "events"), columns="event_id")
        chosen = events.with_columns(action=np.random.default_rng(0).integers(80, size=rows))
        chosen.sample(fraction=1, shuffle=True, seed=0).write_parquet(path)

    return cached(f"choices-{rows}.parquet", write)


def one_line_policies(count, actions):
    """Each always takes one action of its own, at any position."""

    def write(path):
        names = [f"policy-{number}" for number in range(count)]
        chosen = np.random.default_rng(0).choice(actions, count, replace=False)
        pl.DataFrame({"policy": names, "action": chosen}).write_parquet(path)

    return cached(f"one-line-{count}-{actions}.parquet", write)


def catalogue_log(rows, actions):
    """Every action is shown equally often."""

    def make_chunk(first, size, _rows):
        random = np.random.default_rng(first)
        action, click = random.permutation(first + np.arange(size)), random.random(size) < 0.02
        return pl.DataFrame(
            {
                "action": action % actions,
                "reward": click.astype(np.int64),
                "propensity": 1 / actions,
            }
        )

    return chunked(f"catalogue-log-{rows}-{actions}", rows, make_chunk)
