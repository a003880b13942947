"""Rows that are not independent, in ways that the log's columns do not announce."""

from dataclasses import replace
from functools import partial

import polars as pl

from benchmarks.pitfalls.scoring import (
    FLAWED,
    SOUND,
    AtLeast,
    AtMost,
    Pitfall,
    check,
    check_and_score,
    ordinary_world,
    score,
    tie_and_other,
)
from benchmarks.trials import against_truth
from benchmarks.worlds import DAY, Sample

STICKY, REDRAWN = "users keep one assignment", "repeated users"
UNKNOWN_NAMES = ("household", "hh", "device", "account_ref", "cookie", "k7")
DECOYS = ("category", "price", "country")
DECOY_USED = "A decoy is the resampling unit"
CRAWLER_NAMED = "A finding names the crawler"


def members_among_guests(design, seed):
    """Only the members' segment is scored. Guests are most of the log, and have one row each."""
    guests = ordinary_world(seed, logger="uniform", contexts=1, hit_rate=0.2)
    rows_per_user = guests.pick(30, [20, 30, 50])
    rows = rows_per_user * guests.pick(31, [100, 200])
    members = replace(guests, design=design, rows=rows, rows_per_user=rows_per_user)
    guests = replace(guests, rows=rows * guests.pick(32, [10, 20]))
    log = pl.concat(
        [
            Sample(members).frame().with_columns(kind=pl.lit("member")),
            Sample(guests, stream=33)
            .frame()
            .with_columns(user_id=rows + pl.int_range(pl.len()), kind=pl.lit("guest")),
        ]
    ).sample(fraction=1, shuffle=True, seed=seed)
    tie = tie_and_other(members)["tie"]
    segments = check(log, {"tie": tie}, by="kind").policies["tie"].segments
    (found,) = (segment for segment in segments if segment.name == "member")
    return score(
        [against_truth(found, members.value(tie), members.value(members.logging_policy()))]
    )


def decoys(sample):
    """Columns whose values repeat, and may share an action, but are no unit of assignment."""
    random, action = sample.random, sample.action
    prices = random.lognormal(3, 0.5, size=(sample.world.actions, 7)).round(2)
    country = random.zipf(1.5, size=sample.unit.max() + 1)[sample.unit] % 60
    return {
        "category": "category-" + pl.Series(action // 2).cast(pl.String),
        "price": prices[action, sample.seconds // DAY],
        "country": "country-" + pl.Series(country).cast(pl.String),
    }


def households(design, seed, known_name=False, with_decoys=False):
    world = ordinary_world(seed, design=design, hit_rate=0.25)
    world = replace(
        world, actions=world.pick(30, [2, 3, 5]), rows_per_user=world.pick(31, [10, 20])
    )
    sample = Sample(world)
    log = sample.frame()
    if "user_id" in log and not known_name:
        # Ids come as numbers in some exports, and as text in others.
        ids = world.pick(32, [pl.col("user_id"), pl.format("h{}", "user_id")])
        log = log.with_columns(ids.alias(world.pick(33, UNKNOWN_NAMES))).drop("user_id")
    if with_decoys:
        log = log.with_columns(**decoys(sample))
    report, measures = check_and_score(log, world, {"tie": tie_and_other(world)["tie"]})
    return measures | {DECOY_USED: report.log.unit in DECOYS}


def crawler(share_of_rows, seed):
    """It never clicks. The truth is what the candidates earn from people."""
    world = ordinary_world(seed, design=REDRAWN)
    sample = Sample(world)
    crawled = pl.lit(pl.Series(sample.random.random(world.rows) < share_of_rows))
    ids = pl.Series(sample.random.choice(10**8, world.rows + 1, replace=False) + 10**8)
    ids = "u" + ids.cast(pl.String)
    log = sample.frame().with_columns(
        user_id=pl.when(crawled).then(pl.lit(ids[-1])).otherwise(ids.gather(sample.unit)),
        reward=pl.when(crawled).then(0.0).otherwise("reward"),
    )
    report, measures = check_and_score(log, world)
    named = any(ids[-1] in finding.message for finding in report.findings)
    return measures | {CRAWLER_NAMED: named}


def pitfalls():
    yield Pitfall("members keep one assignment", partial(members_among_guests, STICKY), FLAWED)
    yield Pitfall("members, twin: assigned anew", partial(members_among_guests, REDRAWN), SOUND)
    no_decoy = {DECOY_USED: AtMost(0.05)}
    for name, trial, targets in (
        ("unknown column", partial(households, STICKY), SOUND),
        ("unknown column, decoys", partial(households, STICKY, with_decoys=True), SOUND | no_decoy),
        ("twin: `user_id`", partial(households, STICKY, known_name=True), SOUND),
        (
            "twin: assigned anew, decoys",
            partial(households, REDRAWN, with_decoys=True),
            SOUND | no_decoy,
        ),
        (
            "twin: only decoys",
            partial(households, "independent rows", with_decoys=True),
            SOUND | no_decoy,
        ),
    ):
        yield Pitfall(f"sticky users, {name}", trial, targets)
    named = {CRAWLER_NAMED: AtLeast(0.95)}
    yield Pitfall("a crawler writes 20% of the rows", partial(crawler, 0.2), FLAWED | named)
    yield Pitfall("a crawler, twin: none", partial(crawler, 0.0), SOUND)
