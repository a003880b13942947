import numpy as np
import polars as pl
import pytest

import opelint
from opelint.engine.local import Engine

EVENTS, ITEMS = 3_000, 4


def log_and_table(key):
    random, event = np.random.default_rng(0), np.arange(EVENTS)
    ids = pl.Series([f"id-{number}" for number in event])
    log = pl.DataFrame(
        {
            key: ids,
            "action": random.integers(ITEMS, size=EVENTS),
            "propensity": 1 / ITEMS,
            "reward": random.random(EVENTS).round(),
        }
    )
    table = pl.DataFrame(
        {
            key: ids.gather(event.repeat(ITEMS)),
            "action": np.tile(np.arange(ITEMS), EVENTS),
            "new": random.dirichlet(np.ones(ITEMS), EVENTS).ravel(),
        }
    )
    return log, table


@pytest.mark.parametrize("key", ["event_id", "user_id"])
@pytest.mark.parametrize("partition_rows", [10**9, 9_000])
def test_any_partitions_give_the_snips_of_a_plain_join(monkeypatch, key, partition_rows):
    monkeypatch.setattr(Engine, "partition_rows", partition_rows)
    log, table = log_and_table(key)
    joined = log.join(table, on=[key, "action"])
    expected = (joined["new"] * joined["reward"]).sum() / joined["new"].sum()
    padded = table.sample(fraction=1, shuffle=True, seed=0).with_columns(pl.col(key) + " ")
    assert opelint.check(log, padded).policies["new"].value.estimate == pytest.approx(expected)


@pytest.mark.parametrize("partition_rows", [10**9, 9_000])
def test_a_faulty_key_is_spelled_as_the_file_has_it(monkeypatch, partition_rows):
    monkeypatch.setattr(Engine, "partition_rows", partition_rows)
    log, table = log_and_table("event_id")
    halved = table.with_columns(
        new=pl.col("new") / pl.when(pl.col("event_id") == "id-2500").then(2).otherwise(1)
    )
    assert "0.5 under event_id id-2500" in opelint.check(log, halved).findings[0].message
    repeated = pl.concat([table, table.slice(4 * 1_234 + 1, 1)])
    messages = [finding.message for finding in opelint.check(log, repeated).findings]
    assert any("event_id id-1234, action 1" in message for message in messages)
