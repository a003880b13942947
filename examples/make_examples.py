"""Write the example files beside this script. The same seed always gives the same rows.

A shop recommends one of 12 items. Visitors on mobile and on desktop like different ones.

- `logs.parquet`, `policies.parquet`: a logger that explores, and a clear winner.
- `failing/`: the same shop under a logger that has all but stopped exploring. Plain IPS puts
  `long_tail` far ahead of everything else, because of one lucky click. In truth it is worse.
- `ranker/`: a carousel of 3 of 8 items, as a warehouse would log it, and three models' scores.
  Visitors stop at their first click.
"""

from datetime import UTC, datetime, timedelta
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent
DEVICES = ["mobile", "desktop"]
ITEMS = [f"item-{number:02}" for number in range(1, 13)]
CLICK_RATE = 0.01 * np.array(
    [[5, 6, 9, 4, 3, 8, 2, 3, 2, 1, 2, 1], [6, 5, 2, 9, 8, 2, 3, 2, 1, 2, 1, 1]]
)
# One of the 1 in 25 seeds that put a click on a row that the logger all but never shows.
LUCKY_SEED = 13
START = datetime(2026, 3, 2, tzinfo=UTC)

SLOTS, TEMPERATURE = 3, 0.5
APPEAL = 0.01 * np.array([[22, 16, 25, 6, 4, 19, 3, 2], [22, 16, 4, 25, 19, 5, 3, 2]])
"""The chance of a click on an item of the carousel, if the visitor gets that far."""
RANKER_SCORES = {
    "live": np.tile(3 * APPEAL.mean(axis=0), (2, 1)),
    "personalised": 4 * APPEAL,
    "fresh": 3 * APPEAL.mean(axis=0) + np.tile([0, 0, 0, 0, 0, 0, 0.6, 0.6], (2, 1)),
}


def softmax(scores):
    powers = np.exp(np.broadcast_to(scores, CLICK_RATE.shape))
    return powers / powers.sum(axis=1, keepdims=True)


def draw_log(logger, rows, seed):
    random = np.random.default_rng(seed)
    user = random.integers(rows // 3, size=rows)
    device = user % 2
    item = (logger.cumsum(axis=1)[device] < random.random((rows, 1))).sum(axis=1)
    seconds = np.sort(random.integers(7 * 86_400, size=rows))
    return pl.DataFrame(
        {
            "timestamp": [START + timedelta(seconds=int(second)) for second in seconds],
            "event_id": np.arange(1, rows + 1),
            "user_id": user,
            "device": np.array(DEVICES)[device],
            "action": np.array(ITEMS)[item],
            "propensity": logger[device, item],
            "reward": (random.random(rows) < CLICK_RATE[device, item]).astype(np.int8),
        }
    )


def policy_table(policies):
    rows = [
        (name, device, item, probability)
        for name, table in policies.items()
        for device, probabilities in zip(DEVICES, table, strict=True)
        for item, probability in zip(ITEMS, probabilities, strict=True)
    ]
    return pl.DataFrame(rows, ["policy", "device", "action", "probability"], orient="row")


def write(folder, logger, policies, rows, seed):
    folder.mkdir(exist_ok=True)
    draw_log(logger, rows, seed).write_parquet(folder / "logs.parquet")
    policy_table(policies).write_parquet(folder / "policies.parquet")
    for name, table in ({"the logger": logger} | policies).items():
        print(f"{folder.name}: true value of {name}: {(table * CLICK_RATE).sum() / 2:.4f}")


def true_ranker_value(scores: np.ndarray) -> float:
    """Clicks per slot under a softmax of these scores, summed over every possible slate."""
    slates = np.array(list(permutations(range(APPEAL.shape[1]), SLOTS)))
    powers = np.exp(scores / TEMPERATURE)
    shown = powers[:, slates]
    left = powers.sum(axis=1)[:, None, None] - shown.cumsum(axis=2) + shown
    any_click = 1 - (1 - APPEAL[:, slates]).prod(axis=2)
    return float(((shown / left).prod(axis=2) * any_click).sum(axis=1).mean() / SLOTS)


def draw_impressions(rows: int, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    visitor = random.integers(rows // 3, size=rows)
    device = visitor % 2
    # Sorting with Gumbel noise draws a slate from a softmax, without repeats.
    logits = RANKER_SCORES["live"][device] / TEMPERATURE
    slate = np.argsort(-logits - random.gumbel(size=logits.shape))[:, :SLOTS]
    tempted = random.random(slate.shape) < APPEAL[device[:, None], slate]
    seconds = np.sort(random.integers(7 * 86_400, size=rows))
    return pl.DataFrame(
        {
            "event_time": [START + timedelta(seconds=int(second)) for second in seconds],
            "request_id": np.arange(1, rows + 1),
            "visitor_id": visitor,
            "device": np.array(DEVICES)[device],
            "items": np.array(ITEMS)[slate].tolist(),
            "clicks": (tempted & (tempted.cumsum(axis=1) == 1)).astype(int).tolist(),
        }
    )


def write_ranker(folder: Path, rows: int, seed: int) -> None:
    folder.mkdir(exist_ok=True)
    draw_impressions(rows, seed).write_parquet(folder / "impressions.parquet")
    scores = [
        (name, device, item, score)
        for name, table in RANKER_SCORES.items()
        for device, own in zip(DEVICES, table, strict=True)
        for item, score in zip(ITEMS, own, strict=False)
    ]
    columns = ["policy", "device", "item_id", "score"]
    pl.DataFrame(scores, columns, orient="row").write_parquet(folder / "scores.parquet")
    for name, table in RANKER_SCORES.items():
        print(f"{folder.name}: true value of {name}: {true_ranker_value(table):.4f}")


def main():
    popularity = CLICK_RATE.mean(axis=0)
    personalised = softmax(60 * CLICK_RATE)
    candidates = {
        "personalised": personalised,
        "retuned": softmax(33 * popularity + 0.3 * np.cos(np.arange(12))),
        "long_tail": softmax(-20 * popularity),
    }
    write(HERE, softmax(30 * popularity), candidates, rows=20_000, seed=1)
    greedy = softmax(220 * popularity)
    cautious = {
        "long_tail": candidates["long_tail"],
        "small_step": 0.9 * greedy + 0.1 * softmax(160 * popularity),
    }
    write(HERE / "failing", greedy, cautious, rows=8_000, seed=LUCKY_SEED)
    write_ranker(HERE / "ranker", rows=12_000, seed=1)


if __name__ == "__main__":
    main()
