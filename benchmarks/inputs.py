"""Seeded files for the speed benchmarks, written a million rows at a time and kept for reuse."""

import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.worlds import choose, softmax

FOLDER = Path(
    os.environ.get("OPELINT_BENCHMARK_DIR", Path(tempfile.gettempdir()) / "opelint-benchmarks")
)
POSITIONS = 3
CHUNK = 1_000_000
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


def dsjson(frame):
    others = pl.concat_list([(pl.col("action") + step) % 80 + 1 for step in range(4)])
    p = pl.col("propensity")
    return frame.select(
        _label_cost=-pl.col("reward").cast(pl.Float64),
        _label_probability=p,
        _label_Action=pl.col("action") + 1,
        _labelIndex="action",
        EventId="event_id",
        a=others,
        c=pl.struct(shared=pl.struct("position")),
        p=pl.concat_list(p, *[(1 - p) / 3] * 3),
    )


def cached(name, write):
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(scratch := path.with_suffix(".part"))
        scratch.replace(path)
    return path


def log(rows, *traits, actions=80, extension="parquet"):
    def write(path):
        with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
            for first in range(0, rows, CHUNK):
                part = chunk(first, min(CHUNK, rows - first), rows, actions, traits)
                part.write_parquet(Path(folder) / f"{first:012}.parquet")
            frame = pl.scan_parquet(folder)
            if extension == "dsjson":
                dsjson(frame).sink_ndjson(path)
            else:
                getattr(frame, f"sink_{extension}")(path)

    return cached("-".join(["log", str(rows), str(actions), *traits]) + f".{extension}", write)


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
