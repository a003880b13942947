"""The calibration benchmark's trials of how wide a lone candidate's lift is.

The yardstick is the 95% normal interval of `(w − 1)(r − b)`, worked out here from the same rows.
`b` is the mean reward, or the true regression on the feature where there is one.
"""

from dataclasses import asdict, replace
from statistics import NormalDist

import numpy as np
import polars as pl

import opelint
from benchmarks.trials import TRUSTED, against_truth, percent, print_heading, print_row, share
from benchmarks.worlds import (
    LIGHT_REVENUE,
    VERY_HEAVY,
    Sample,
    TellingFeature,
    World,
    policy_table,
    softmax,
    step_towards,
)

Z = NormalDist().inv_cdf(0.975)
MAX_ROWS = 100_000


def normal_width(log, policy, prediction=None):
    """Robust to the log's users or events."""
    segment, action, reward, propensity = (
        log[column].to_numpy() for column in ("segment", "action", "reward", "propensity")
    )
    row_weight = log["row_weight"].to_numpy() if "row_weight" in log else np.ones(len(log))
    if prediction is None:
        prediction = np.average(reward, weights=row_weight)
    terms = (policy[segment, action] / propensity - 1) * (reward - prediction)
    deviations = row_weight * (terms - np.average(terms, weights=row_weight))
    # A row without a unit is its own, under a number that no user or event has.
    unit = pl.coalesce(pl.col("^(user_id|event_id)$"), -1 - pl.int_range(pl.len()))
    _, units = np.unique(log.select(unit).to_series().to_numpy(), return_inverse=True)
    return 2 * Z * np.linalg.norm(np.bincount(units, deviations)) / row_weight.sum()


def measure(sample, policy, feature=None, **options):
    world = sample.world
    log, truth = (feature.log, feature) if feature else (sample.frame(), world)
    table = policy_table({"candidate": policy})
    found = opelint.check(
        log, table, resamples=10, threads=1, pool_periods=True, **options
    ).policies["candidate"]
    yardstick = normal_width(log, policy, feature and feature.regression)
    # The logger as its own candidate leaves nothing to measure against.
    differs = not np.allclose(policy, sample.logger, rtol=1e-9, atol=0)
    return [
        asdict(world)
        | against_truth(found, truth.value(policy), truth.value(sample.logger))
        | {"lift_width": found.lift.width / yardstick if differs and yardstick else None}
    ]


def redrawn(world, **fixed):
    return World.draw(world.seed, MAX_ROWS, **fixed)


def first_candidate(world):
    return world.candidates(count=1)["candidate 0"]


def any_candidate(world):
    world = redrawn(world)
    return measure(Sample(world), first_candidate(world))


def light_revenue(world):
    world = redrawn(world, reward=world.pick(12, list(LIGHT_REVENUE)))
    return measure(Sample(world), first_candidate(world))


def small_step(world):
    """1% to 2% of the way from the logger, which must stand still for that to have a meaning."""
    world = redrawn(world)
    if world.logger == "learning":
        world = replace(world, logger="softmax")
    sample, random = Sample(world), world.random(12)
    target = softmax(2 * world.belief(random))
    return measure(sample, step_towards(target, sample.logger, random.uniform(0.01, 0.02)))


def with_feature(world):
    world = redrawn(
        world,
        reward=world.pick(12, ["clicks", "ratings", "costs"]),
        design=world.pick(13, ["independent rows", "repeated users"]),
        actions=world.pick(14, [2, 5, 20]),
        rows=world.pick(15, [3_000, 10_000, 30_000]),
    )
    sample = Sample(world)
    return (
        sample,
        first_candidate(world),
        TellingFeature(sample, world.random(16).uniform(0.4, 0.9)),
    )


def fitted_feature(world):
    return measure(*with_feature(world), features=["habit"], reward_model="logistic")


def given_predictions(world):
    sample, policy, feature = with_feature(world)
    return measure(sample, policy, feature, predictions=feature.predictions())


SIZES = {
    any_candidate: 1 / 4,
    light_revenue: 1 / 8,
    small_step: 1 / 4,
    fitted_feature: 1 / 16,
    given_predictions: 1 / 16,
}
"""Each trial's share of the benchmark's worlds."""


def groups(frames):
    """Each row of the table: its name, its records and the target for their median."""
    reward, steps = pl.col("reward"), frames["small_step"]
    yield "All kinds", frames["any_candidate"], "≤ 1.15"
    yield "Small steps", steps, "≤ 1.15"
    yield "Small steps, on clicks", steps.filter(reward == "clicks"), "≤ 1.15"
    yield "Small steps, on revenue with σ = 1.2", steps.filter(reward == "revenue"), "≤ 1.6"
    yield "Small steps, on very heavy revenue", steps.filter(reward.is_in(VERY_HEAVY)), ""
    yield "A telling feature, fitted", frames["fitted_feature"], "≤ 1.15"
    yield "A telling feature, in given predictions", frames["given_predictions"], "≤ 1.15"
    for kind in LIGHT_REVENUE:
        yield kind[0].upper() + kind[1:], frames["light_revenue"].filter(reward == kind), "≤ 1.6"


def strong_widths(frame):
    return frame.filter(TRUSTED, pl.col("overlap") == "strong")["lift_width"].drop_nulls()


def print_widths(frames):
    print_heading(
        "Lift's width over the normal interval",
        "Logs with strong overlap",
        "Median",
        "Target",
        "90th percentile",
        "Lift covers, among trusted",
    )
    for name, frame, target in groups(frames):
        widths = strong_widths(frame)
        median, high = (
            f"{widths.quantile(q, 'linear'):.2f}" if len(widths) else "none" for q in (0.5, 0.9)
        )
        covered = share(frame.filter(TRUSTED), pl.col("lift_covered"))
        print_row(name, f"{len(widths):,}", median, target, high, percent(covered))
