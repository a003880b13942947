"""Logs that lost rows according to their reward. The truth is that of all the traffic."""

from functools import partial

import polars as pl

from benchmarks.pitfalls.scoring import FLAWED, SOUND, Pitfall, check_and_score, ordinary_world
from benchmarks.worlds import Sample

SESSION_COLUMNS = {
    "an event id": {"session": "event_id", "step": "position"},
    "a `session_id`": {"session": "session_id"},
    "no id": {},
}


def sessions(columns, only_clicked, seed):
    world = ordinary_world(seed, hit_rate=0.05)
    row, length = pl.int_range(pl.len()), world.pick(30, [3, 5, 8])
    log = Sample(world).frame().with_columns(session=row // length, step=row % length)
    if only_clicked:
        log = log.filter(pl.col("reward").max().over("session") > 0)
    log = log.rename(columns).drop("session", "step", strict=False)
    return check_and_score(log, world)[1]


def down_sampled(declared, seed, **changes):
    world = ordinary_world(seed, **changes)
    sample, keep_rate = Sample(world), world.pick(30, [0.1, 0.2, 0.5])
    rewarded = pl.col("reward") != 0
    log = sample.frame().filter(rewarded | (sample.random.random(world.rows) < keep_rate))
    if declared:
        log = log.with_columns(row_weight=pl.when(rewarded).then(1).otherwise(1 / keep_rate))
    return check_and_score(log, world)[1]


def pitfalls():
    for name, columns in SESSION_COLUMNS.items():
        yield Pitfall(f"sessions with a click, {name}", partial(sessions, columns, True), FLAWED)
        if columns:
            yield Pitfall(f"sessions, twin: all, {name}", partial(sessions, columns, False), SOUND)
    yield Pitfall("down-sampling, undeclared", partial(down_sampled, False), FLAWED)
    large = partial(down_sampled, False, rows=400_000)
    yield Pitfall("down-sampling, undeclared, of 400,000 rows", large, FLAWED)
    yield Pitfall("down-sampling, twin: declared", partial(down_sampled, True), SOUND)
