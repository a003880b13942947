"""However odd the log, a check gives a report or a clear refusal, and never a crash."""

import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

import opelint
from opelint.engine.local import Engine


def pick(random, *options):
    return options[random.integers(len(options))]


def odd_log(random, rows, actions):
    def with_holes(values):
        share = pick(random, 0, 0, 0, 0.3, 1)
        return pl.Series(values).scatter(np.flatnonzero(random.random(rows) < share), None)

    chance = random.random(rows)
    columns = {
        "action": random.integers(actions, size=rows),
        "reward": pick(random, 1.0 * (chance < 0.2), chance * 0, -(chance**-3), chance * 1e20),
        "propensity": pick(random, np.full(rows, 1 / actions), np.ones(rows), chance**30),
        "group": random.integers(3, size=rows),
    }
    optional = {
        "position": random.integers(2, size=rows),
        "user_id": random.integers(9, size=rows),
        "event_id": random.integers(3 * rows, size=rows),
        "row_weight": 9 * random.random(rows),
        "served_action": random.integers(actions, size=rows),
        "timestamp": 1.7e9 + random.integers(10**6, size=rows),
    }
    columns |= {name: values for name, values in optional.items() if random.random() < 0.35}
    return pl.DataFrame({name: with_holes(values) for name, values in columns.items()})


@pytest.mark.parametrize("seed", range(40))
def test_an_odd_log(seed, monkeypatch):
    random = np.random.default_rng(seed)
    rows, actions = pick(random, 1, 2, 5, 40), pick(random, 1, 2, 5)
    log = odd_log(random, rows, actions)
    table = pl.DataFrame(
        {"action": range(actions + 1), "new": random.dirichlet([1] * (actions + 1))}
    )
    keys = [
        key
        for key in pick(random, [], ["group"], ["row"], ["event_id"])
        if key in (*log.columns, "row")
    ]
    if keys:
        table = log.with_row_index("row", 1).select(keys).unique().join(table, how="cross")
    monkeypatch.setattr(Engine, "partition_rows", pick(random, 10**6, rows))
    options = pick(random, {}, {"by": "group"}, {"mrdr": True}, {"reward_model": "logistic"})
    report = opelint.check(log, table, uniform=True, resamples=10, batch_rows=7, **options)
    assert json.loads(report.to_json())["log"]["rows"] == rows
    assert report.decision.recommended is None
    assert report.decision.headline in report.to_text()
    assert list(opelint.plan(log, table).policies) == ["new"]
    with suppress(opelint.OpelintError):
        assert opelint.derive(log)["probability"].is_between(0, 1).all()
