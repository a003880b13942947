"""Seeded files as a warehouse exports them: UUIDs, text ids, continuous values and scores."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.files import CHUNK, cached, chunked
from benchmarks.inputs import START, WEEK, world
from benchmarks.worlds import choose, explore, softmax

WAREHOUSE_ITEMS = 3_000
WAREHOUSE_POLICIES = ("small_step", "new_ranker", "more_exploration")
SLOTS = 5
SCORED_ITEMS = 20
LISTED_ITEMS = 50
RANKERS = ("live", "new_ranker")
# The impressions whose scores fill a chunk.
BLOCK = CHUNK // (SCORED_ITEMS * len(RANKERS))
SMALL_FILE_ROWS = 200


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


def distinct_items(random, events, count):
    gaps = random.integers(1, WAREHOUSE_ITEMS // count, (events, count))
    return (random.integers(WAREHOUSE_ITEMS, size=(events, 1)) + gaps.cumsum(1)) % WAREHOUSE_ITEMS


def scored_block(first, size):
    """The impressions' ids, the distinct items scored for each, and each ranker's scores."""
    random, (_, click_rates) = np.random.default_rng([first, 0]), world(WAREHOUSE_ITEMS)
    items = distinct_items(random, size, SCORED_ITEMS)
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


def warehouse_log(rows, *traits, extension="parquet"):
    """A sound log as a warehouse exports it. The trait "metrics" adds four beside revenue."""
    name = "-".join(["warehouse", str(rows), *traits])
    return chunked(name, rows, partial(warehouse_chunk, traits=traits), extension)


def ranked_log(impressions):
    """A row per slot, with no propensities: `ranker_scores` holds the logger."""
    return chunked(f"ranked-{impressions}", impressions * SLOTS, slates_chunk)


def ranker_scores(impressions):
    """The long form, with each ranker's scores for each impression of `ranked_log`."""
    return chunked(f"scores-{impressions}", impressions * CHUNK // BLOCK, scores_chunk)


def offers(first, size, count):
    """The distinct items on offer in each event, their click rates, and the logger's chances."""
    random, (_, click_rates) = np.random.default_rng([first, 2]), world(WAREHOUSE_ITEMS)
    items = distinct_items(random, size, count)
    rates = 5 * click_rates[0, items]
    return items, rates, softmax(np.log(rates) + random.normal(0, 0.5, items.shape))


def offered_chunk(first, size, _rows, count):
    random, (items, rates, chances) = np.random.default_rng([first, 3]), offers(first, size, count)
    taken = np.arange(size), np.argmax(np.log(chances) + random.gumbel(size=items.shape), axis=1)
    columns = {
        "event_id": uuids(first + np.arange(size), 1),
        "action": skus(items[taken]),
        "propensity": chances[taken],
        "reward": (random.random(size) < rates[taken]).astype(np.int64),
    }
    if count == LISTED_ITEMS:
        lists = {"available_actions": skus(items.ravel()), "logging_distribution": chances.ravel()}
        for name, flat in lists.items():
            columns[name] = pl.Series(flat).reshape((size, count)).arr.to_list()
    return pl.DataFrame(columns)


def item_scores_chunk(first, size, rows):
    """From the end of the log, and with a chunk's events shuffled."""
    first, random = rows - first - size, np.random.default_rng([first, 4])
    items, rates, chances = offers(first, size, SCORED_ITEMS)
    order = random.permutation(size)
    tables = softmax(np.log(chances) + np.multiply.outer([0.1, 1, -0.5], np.log(rates)))
    return pl.DataFrame(
        {
            "event_id": uuids(first + order, 1).gather(np.arange(size).repeat(SCORED_ITEMS)),
            "action": skus(items[order].ravel()),
            **{
                name: own[order].ravel()
                for name, own in zip(WAREHOUSE_POLICIES, tables, strict=True)
            },
        }
    )


def scored_files(events):
    """A log, and three candidates' numbers for each event's items: probabilities, or scores."""
    log = partial(offered_chunk, count=SCORED_ITEMS)
    return (
        chunked(f"scored-log-{events}", events, log, chunk_rows=BLOCK),
        chunked(f"scored-items-{events}", events, item_scores_chunk, chunk_rows=BLOCK),
    )


def listed_log(rows):
    """Each row lists the actions on offer, and the logger's probability of each."""
    return chunked(
        f"listed-{rows}", rows, partial(offered_chunk, count=LISTED_ITEMS), chunk_rows=BLOCK
    )


def dsjson_chunk(first, size, rows):
    """Each event offers its own item and the next three."""
    item, chance = pl.col("item_id").str.strip_prefix("sku-").cast(pl.Int64), pl.col("propensity")
    return warehouse_chunk(first, size, rows, ()).select(
        _label_cost=-pl.col("revenue"),
        _label_probability=chance,
        _label_Action=item + 1,
        _labelIndex=item,
        Timestamp=pl.col("timestamp").dt.to_string("%Y-%m-%dT%H:%M:%S%.6f0Z"),
        EventId="event_id",
        a=pl.concat_list((item + step) % WAREHOUSE_ITEMS + 1 for step in range(4)),
        c=pl.struct(shared=pl.struct("user_id")),
        p=pl.concat_list(chance, *[(1 - chance) / 3] * 3),
    )


def dsjson_log(rows):
    return chunked(f"warehouse-{rows}", rows, dsjson_chunk, "dsjson")


def small_files(count, extension):
    """A folder that holds the warehouse log in many parts."""

    def write(folder):
        folder.mkdir(exist_ok=True)
        rows = pl.read_parquet(warehouse_log(count * SMALL_FILE_ROWS))
        for number, part in enumerate(rows.iter_slices(SMALL_FILE_ROWS)):
            getattr(part, f"write_{extension}")(folder / f"{number:06}.{extension}")

    return cached(f"small-{count}-{extension}", write)
