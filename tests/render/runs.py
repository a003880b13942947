"""Checks of many kinds, each run once, for the renderings to show."""

from functools import cache

import numpy as np
import polars as pl

import opelint
from tests.conftest import ROOT

EXAMPLE = (ROOT / "examples/logs.parquet", ROOT / "examples/policies.parquet")
FAILING = (ROOT / "examples/failing/logs.parquet", ROOT / "examples/failing/policies.parquet")

HOSTILE = "<script>|[red]$x$"
HOSTILE_NAMES = [
    HOSTILE,
    "::error::a,b%0A",
    "@team #12 www.a.example :smile:",
    "_a_ **b** `c` ]]> &amp; \\",
    "日本語",
]
CONTROLS = "a\x1b[31m\n::stop-commands::x\r\x9b\u202e##[error]"

RATES = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5])
LOGGER = np.array([0.3, 0.25, 0.2, 0.15, 0.0995, 0.0005])


def log(rows=4000, logger=LOGGER, segments=("north", "south"), seed=0):
    random = np.random.default_rng(seed)
    actions = random.choice(len(logger), rows, p=logger)
    return pl.DataFrame(
        {
            "action": actions,
            "propensity": logger[actions],
            "reward": (random.random(rows) < RATES[actions]).astype(float),
            "region": random.choice(segments, rows),
        }
    )


def policies(names):
    """In turn better, inconclusive, worse and untrusted on `log()`, each a little different."""
    kinds = [
        [0.05, 0.05, 0.2, 0.3, 0.4, 0],
        [0.3, 0.25, 0.2, 0.15, 0.1, 0],
        [0.7, 0.2, 0.1, 0, 0, 0],
        [0.02, 0.02, 0.02, 0.02, 0.02, 0.9],
    ]
    columns = {}
    for at, name in enumerate(names):
        shares = np.array(kinds[at % 4]) * (
            1 + np.sin((at + 1) * np.arange(6)) * (at + 1) ** 0.5 / 60
        )
        columns[name] = shares / shares.sum()
    return pl.DataFrame({"action": range(6), **columns})


def numbered(count):
    return policies([f"candidate_{at}" for at in range(count)])


FOUR = policies(["bold", "same", "timid", "wild"])

EIGHT = {
    "reward": "click",
    "guardrail": ["revenue:2%", "-unsubscribe"],
    "metric": ["revenue/click", "order", "-latency_ms", "-complaint", "seconds_on_page"],
}


def shop(logger=LOGGER, rows=40_000):
    """Action 4 draws clicks, little revenue and many unsubscribes."""
    random = np.random.default_rng(9)
    base = log(rows, logger).rename({"reward": "click"})
    bait = base["action"].to_numpy() == 4
    return base.with_columns(
        revenue=pl.col("click") * np.where(bait, 2, 20) * random.lognormal(0, 0.5, rows),
        unsubscribe=random.random(rows) < np.where(bait, 0.05, 0.01),
        order=pl.col("click") * (random.random(rows) < 0.3),
        latency_ms=random.normal(120, 20, rows),
        complaint=(random.random(rows) < 0.01) * 0.00869,
        seconds_on_page=20 * pl.col("click") + random.exponential(30, rows),
        timestamp=pl.datetime(2027, 1, 1) + pl.duration(seconds=30 * pl.int_range(rows)),
    )


SHOP = pl.DataFrame(
    {
        "action": range(6),
        "live": [0.3, 0.25, 0.2, 0.15, 0.1, 0],
        "bait": [0.1, 0.1, 0.1, 0.1, 0.6, 0],
        "safe": [0.2, 0.15, 0.15, 0.42, 0.08, 0],
        "timid": [0.6, 0.2, 0.1, 0.05, 0.05, 0],
    }
)

RUNS = {
    "eight": lambda: opelint.check(
        shop(), SHOP, baseline="live", title="Home page ranker", resamples=50, **EIGHT
    ),
    "crowded": lambda: opelint.check(
        shop(),
        policies([f"two_tower_ranker_with_a_long_name_{at}" for at in range(50)]),
        resamples=50,
        **EIGHT,
    ),
    "less": lambda: opelint.check(
        shop(),
        SHOP,
        reward="-unsubscribe",
        baseline="bait",
        guardrail="click:30%",
        by="region",
        oracle=shop(np.full(6, 1 / 6)),
        resamples=50,
    ),
    "ratio": lambda: opelint.check(shop(), SHOP, reward="revenue/click", by="region", resamples=50),
    "hostile metrics": lambda: opelint.check(
        log().with_columns(pl.col("reward").alias(name) for name in [*HOSTILE_NAMES, CONTROLS]),
        FOUR.rename({"same": f"{HOSTILE} live"}),
        reward=CONTROLS,
        guardrail=HOSTILE_NAMES,
        baseline=f"{HOSTILE} live",
        title=f"::{HOSTILE} {CONTROLS} #",
        resamples=50,
    ),
    "example": lambda: opelint.check(*EXAMPLE, by="device"),
    "failing": lambda: opelint.check(*FAILING),
    "four": lambda: opelint.check(log(), FOUR),
    "one": lambda: opelint.check(log(), numbered(1)),
    "fifty": lambda: opelint.check(log(), numbered(50), resamples=50),
    "oracle": lambda: opelint.check(
        log(), FOUR, oracle=log(logger=np.full(6, 1 / 6), seed=1), shrinkage_sweep=[1, 10]
    ),
    "log alone": lambda: opelint.check(log()),
    "no usable row": lambda: opelint.check(log().with_columns(propensity=-1.0), FOUR),
    "some unusable": lambda: opelint.check(
        log().with_columns(reward=pl.when(pl.int_range(pl.len()) >= 7).then("reward")),
        FOUR,
        ignore="LOG002",
    ),
    "logged only": lambda: opelint.check(
        log().with_columns(flat=pl.col("propensity")), policy_column="flat"
    ),
    "no overlap": lambda: opelint.check(log(), pl.DataFrame({"policy": ["new"], "action": [99]})),
    "no rewards": lambda: opelint.check(log().with_columns(reward=0.0), FOUR),
    "signed": lambda: opelint.check(
        log().with_columns((pl.col("reward") - pl.col("reward").mean()) * 1e7), FOUR, by="region"
    ),
    "costs": lambda: opelint.check(
        log().with_columns(pl.col("reward") * 1e-6 - 2e-6),
        FOUR.select("action", "timid"),
        require_better=True,
    ),
    "hostile": lambda: opelint.check(
        log(segments=HOSTILE_NAMES[:2]).with_columns(
            pl.format("{}{}", pl.lit(HOSTILE), "action").alias("action")
        ),
        policies([*HOSTILE_NAMES, CONTROLS]).with_columns(
            pl.format("{}{}", pl.lit(HOSTILE), "action").alias("action")
        ),
        by="region",
    ),
}


@cache
def report(run):
    return RUNS[run]()


@cache
def rendered(run, format):
    """In a format of --output-format, or "verbose"."""
    return report(run).to_text(verbose=True) if format == "verbose" else report(run).render(format)
