"""Inputs for timing each option of `check`: the arguments and the options, given a log's rows."""

import numpy as np
import polars as pl

from benchmarks.files import cached
from benchmarks.inputs import catalogue_files, log, policies
from benchmarks.warehouse import (
    SLOTS,
    WAREHOUSE_POLICIES,
    ranked_log,
    ranker_scores,
    scored_files,
    warehouse_log,
)

WAREHOUSE = {"reward": "revenue", "policy_column": list(WAREHOUSE_POLICIES)}
SOFTMAX_LOGGER = {"logger": "live", "choose": ["live=softmax:1"]}


def derived(name, source, change):
    return cached(f"{name}-{source.name}", change(pl.scan_parquet(source)).sink_parquet)


def warehouse(**options):
    return lambda rows: ([warehouse_log(rows, "metrics")], WAREHOUSE | options)


def ranker(**options):
    return lambda rows: (
        [ranked_log(rows // SLOTS), ranker_scores(rows // SLOTS)],
        SOFTMAX_LOGGER | options,
    )


def impressions(rows):
    (slots, scores), options = ranker()(rows)
    lists = derived("lists", slots, lambda log: log.group_by("event_id").agg("action", "reward"))
    return [lists, scores], options


def outcomes(rows):
    def orders(log):
        later = pl.col("timestamp") + pl.duration(hours=1)
        return log.filter(pl.col("revenue") > 0).select("event_id", later, spend="revenue")

    arguments, options = warehouse(reward="spend", window="1d")(rows)
    return arguments, options | {"outcomes": derived("orders", arguments[0], orders)}


def two_loggers(rows):
    arm = pl.when(pl.col("user_id").hash() % 2 == 0).then(pl.lit("a")).otherwise(pl.lit("b"))
    path = derived("arms", warehouse_log(rows, "metrics"), lambda log: log.with_columns(arm=arm))
    return [path], WAREHOUSE | {"logger_column": "arm"}


def predictions(rows):
    path, items = scored_files(rows)
    guesses = derived(
        "predictions",
        items,
        lambda table: table.select("event_id", "action", prediction="new_ranker"),
    )
    return [path, items], {"predictions": guesses}


def grouped(rows):
    *files, catalogue = catalogue_files(rows)
    return files, {"logger": "live", "action_features": catalogue, "action_group": "category"}


def estimated(rows):
    files = [log(rows, "features", actions=20), policies(actions=20)]
    return files, {"estimate_propensities": True, "features": "x*"}


def prices(rows):
    def write(path):
        random = np.random.default_rng(0)
        price = random.uniform(10, 30, rows)
        revenue = price * (random.random(rows) < 2 / price)
        pl.DataFrame({"action": price, "reward": revenue, "propensity": 1 / 20}).write_parquet(path)

    candidates = pl.DataFrame({"policy": ["low", "high"], "action": [15.0, 25.0]})
    files = [
        cached(f"prices-{rows}.parquet", write),
        cached("prices.parquet", candidates.write_parquet),
    ]
    return files, {"bandwidth": 1}


OPTIONS = {
    "The warehouse log": warehouse(),
    "`--metric`, a ratio, and two `--guardrail`s": warehouse(
        metric=["revenue/click"], guardrail=["order:1%", "-unsubscribe"]
    ),
    "`--baseline`": warehouse(baseline="small_step"),
    "`--since`": warehouse(since="7d"),
    "`--sequential`, `--trained-until`": warehouse(sequential=True, trained_until="2026-01-01"),
    "`--outcomes`": outcomes,
    "`--logger-column`": two_loggers,
    "`--predictions` for 20 items an event": predictions,
    "A softmax `--logger` of slates": ranker(),
    "The same, a row per impression": impressions,
    "The same, `--slates whole`": ranker(slates="whole"),
    "The same, `--position-bias`": ranker(position_bias="1,0.7,0.6,0.5,0.45"),
    "`--action-group`, as many actions as rows": grouped,
    "`--estimate-propensities`": estimated,
    "`--bandwidth`": prices,
}
