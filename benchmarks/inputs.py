"""Seeded files for the speed benchmarks, written a million rows at a time and kept for reuse."""

import os
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.worlds import choose, explore, softmax

FOLDER = Path(
    os.environ.get("OPELINT_BENCHMARK_DIR", Path(tempfile.gettempdir()) / "opelint-benchmarks")
)
POSITIONS = 3
CHUNK = 1_000_000
START = 1_772_409_600_000_000
WEEK = 7 * 86_400_000_000
WAREHOUSE_ITEMS = 3_000
WAREHOUSE_POLICIES = ("small_step", "new_ranker", "more_exploration")
SLOTS = 5
SCORED_ITEMS = 20
RANKERS = ("live", "new_ranker")
# The impressions whose scores fill a chunk.
BLOCK = CHUNK // (SCORED_ITEMS * len(RANKERS))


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


def uuids(numbers, salt):
    """A version 4 UUID for each number; equal numbers get equal ids."""
    halves = [pl.Series(numbers).hash(salt + half).to_numpy() for half in range(2)]
    digits = np.frombuffer(np.column_stack(halves).tobytes().hex().encode(), "S1")
    characters = np.insert(digits.reshape(-1, 32), [8, 12, 16, 20], b"-", axis=1)
    characters[:, 14] = b"4"
    characters[:, 19] = np.array(list("89ab"), "S1")[halves[0] % 4]
    return pl.Series(characters.view("S36").ravel()).cast(pl.String)


def skus(items):
    return "sku-" + pl.Series(items).cast(pl.String).str.zfill(6)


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


def warehouse_chunk(first, size, rows, traits):
    """Each row blends two rankers by a share of its own, so no two propensities are alike."""
    random, (rankers, click_rates) = np.random.default_rng(first), world(WAREHOUSE_ITEMS)
    click_rate = click_rates[0]
    share = random.random(size)
    item = choose(rankers, (random.random(size) < share).astype(np.int64), random.random(size))

    def blend(tables):
        return (1 - share) * tables[0, item] + share * tables[1, item]

    propensity = blend(rankers)
    new_ranker = blend(softmax(np.log(rankers) + np.log(click_rate)))
    small_step = propensity + 0.1 * (new_ranker - propensity)
    candidates = small_step, new_ranker, blend(explore(rankers, 0.3))
    row = np.arange(first, first + size)
    click = random.random(size) < 5 * click_rate[item]
    order = click & (random.random(size) < 0.3)
    columns = {
        "event_id": uuids(row, 1),
        "user_id": uuids(random.integers(rows // 10, size=size), 3),
        "timestamp": pl.from_epoch(pl.Series(START + row * (2 * WEEK // rows)), "us"),
        "item_id": skus(item),
        "propensity": propensity,
        "revenue": order * random.lognormal(3, 1, size).round(2),
        **dict(zip(WAREHOUSE_POLICIES, candidates, strict=True)),
    }
    if "metrics" in traits:
        columns |= {
            "click": click.astype(np.int64),
            "order": order.astype(np.int64),
            "unsubscribe": (random.random(size) < 0.002).astype(np.int64),
            "dwell": random.lognormal(1 + 2.5 * click, 1).round(1),
        }
    return pl.DataFrame(columns)


def scored_block(first, size):
    """The impressions' ids, the distinct items scored for each, and each ranker's scores."""
    random, (_, click_rates) = np.random.default_rng([first, 0]), world(WAREHOUSE_ITEMS)
    gaps = random.integers(1, WAREHOUSE_ITEMS // SCORED_ITEMS, (size, SCORED_ITEMS))
    items = (random.integers(WAREHOUSE_ITEMS, size=(size, 1)) + gaps.cumsum(1)) % WAREHOUSE_ITEMS
    scores = 2 * np.log(click_rates[0, items]) + random.normal(0, 0.5, (len(RANKERS), *items.shape))
    return uuids(np.arange(first, first + size), 1), items, scores


def scores_chunk(first, size, _rows):
    per_impression = CHUNK // BLOCK
    events, items, scores = scored_block(first // per_impression, size // per_impression)
    keys = {
        "event_id": events.gather(np.arange(len(events)).repeat(SCORED_ITEMS)),
        "action": skus(items.ravel()),
    }
    return pl.concat(
        pl.DataFrame(keys).with_columns(policy=pl.lit(name), score=own.ravel())
        for name, own in zip(RANKERS, scores, strict=True)
    )


def slates_block(first, size):
    """Slates drawn from the softmax of the first ranker's scores."""
    random, (_, click_rates) = np.random.default_rng([first, 1]), world(WAREHOUSE_ITEMS)
    events, items, scores = scored_block(first, size)
    order = np.argsort(-scores[0] - random.gumbel(size=items.shape), axis=1)[:, :SLOTS]
    event, slot = np.indices(order.shape).reshape(2, -1)
    item = items[event, order.ravel()]
    click = random.random(len(item)) < 3 * click_rates[0, item] / np.sqrt(slot + 1)
    return pl.DataFrame(
        {
            "event_id": events.gather(event),
            "position": slot + 1,
            "action": skus(item),
            "reward": click.astype(np.int64),
        }
    )


def slates_chunk(first, size, _rows):
    end = (first + size) // SLOTS
    starts = range(first // SLOTS, end, BLOCK)
    return pl.concat(slates_block(start, min(BLOCK, end - start)) for start in starts)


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


def chunked(name, rows, make_chunk, extension="parquet"):
    def write(path):
        with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
            for first in range(0, rows, CHUNK):
                part = make_chunk(first, min(CHUNK, rows - first), rows)
                part.write_parquet(Path(folder) / f"{first:012}.parquet")
            frame = pl.scan_parquet(folder)
            if extension == "dsjson":
                dsjson(frame).sink_ndjson(path)
            else:
                getattr(frame, f"sink_{extension}")(path)

    return cached(f"{name}.{extension}", write)


def log(rows, *traits, actions=80, extension="parquet"):
    name = "-".join(["log", str(rows), str(actions), *traits])
    return chunked(name, rows, partial(chunk, actions=actions, traits=traits), extension)


def warehouse_log(rows, *traits):
    """A sound log as a warehouse exports it. The trait "metrics" adds four beside revenue."""
    name = "-".join(["warehouse", str(rows), *traits])
    return chunked(name, rows, partial(warehouse_chunk, traits=traits))


def ranked_log(impressions):
    """A row per slot, with no propensities: `ranker_scores` holds the logger."""
    return chunked(f"ranked-{impressions}", impressions * SLOTS, slates_chunk)


def ranker_scores(impressions):
    """The long form, with each ranker's scores for each impression of `ranked_log`."""
    return chunked(f"scores-{impressions}", impressions * CHUNK // BLOCK, scores_chunk)


def catalogue_files(size):
    """A log, its policies and its catalogue, with as many actions as rows."""
    from benchmarks import groups

    made, paths = groups.world(0, actions=size, rows=size), []
    FOLDER.mkdir(parents=True, exist_ok=True)
    for at, frame in enumerate((made.log, made.table, made.options["action_features"])):
        paths.append(FOLDER / f"catalogue-{size}-{at}.parquet")
        frame.write_parquet(paths[-1])
    return paths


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
