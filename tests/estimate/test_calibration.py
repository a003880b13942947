"""A small slice of the calibration benchmark. Its limits allow for the slice's own noise."""

from statistics import NormalDist

import numpy as np
import polars as pl
import pytest

from benchmarks import calibration, plans, power, sharpness
from benchmarks.pitfalls.__main__ import PITFALLS
from benchmarks.trials import TRUSTED, of_logs, run, share
from benchmarks.worlds import Sample, TellingFeature, World


def worlds(count, **fixed):
    drawn = (World.draw(seed, max_rows=5_000, **fixed) for seed in range(500_000, 600_000))
    return (
        world
        for world, _ in zip((w for w in drawn if w.actions <= 1_000), range(count), strict=False)
    )


def test_a_worlds_truth_is_what_its_logs_average():
    world = World.draw(
        0, reward="dwell time", logger="softmax", design="repeated users", actions=5, rows=2_000
    )
    policy = world.candidates()["candidate 0"]
    samples = [Sample(world, stream=stream) for stream in range(100, 400)]
    weights = [policy[sample.context, sample.action] / sample.propensity for sample in samples]
    values = pl.Series(
        [w @ sample.reward / w.sum() for w, sample in zip(weights, samples, strict=True)]
    )
    error = samples[0].standard_error(policy)
    assert abs(values.mean() - world.value(policy)) < 3 * error / 300**0.5
    assert 0.88 < values.std() / error < 1.12


@pytest.mark.parametrize(
    "design", ["independent rows", "users keep one assignment", "down-sampled"]
)
def test_the_yardstick_of_lifts_is_their_true_error(design):
    world = World(0, "clicks", "softmax", design, actions=5, contexts=4, rows=200_000, hit_rate=0.1)
    sample, policy = Sample(world), sharpness.first_candidate(world)
    error = sharpness.normal_width(sample.frame(), policy) / (2 * sharpness.Z)
    assert error == pytest.approx(sample.standard_error(policy, of_lift=True), rel=0.1)


@pytest.mark.parametrize("reward", ["clicks", "ratings"])
def test_a_telling_feature_tells_as_much_as_was_asked(reward):
    world = World(0, reward, "softmax", "independent rows", 5, 4, rows=100_000, hit_rate=0.1)
    sample = Sample(world)
    feature = TellingFeature(sample, r_squared=0.6)
    rewards = feature.log["reward"].to_numpy()
    assert 1 - np.var(rewards - feature.regression) / rewards.var() == pytest.approx(0.6, abs=0.02)
    assert rewards.mean() == pytest.approx(feature.value(sample.logger), rel=0.02)


def test_rows_for_power_are_read_off_the_curve():
    sizes, normal = [5_000, 7_000, 10_000], NormalDist()
    powers = [normal.cdf(2.8 * (rows / 8_000) ** 0.5 - 1.96) for rows in sizes]
    assert power.interpolate(sizes, powers, logs=1_000) == pytest.approx(8_000, rel=0.01)


def test_each_kind_of_pitfall_gives_the_measures_that_it_prints():
    # The first of each kind is its smallest.
    for pitfall in {pitfall.trial.func: pitfall for pitfall in reversed(PITFALLS)}.values():
        assert pitfall.targets.keys() <= pitfall.trial(0).keys()


def test_trusted_headlines_cover_and_sound_logs_raise_no_error():
    found = run(calibration.healthy, worlds(120))
    assert share(found, TRUSTED) > 0.6
    assert share(found.filter(TRUSTED), pl.col("covered")) > 0.94
    assert calibration.all_lifts_cover(found) > 0.92
    assert share(found.filter(pl.col("ess") > 10), pl.col("baseline_covered")) < 0.9
    assert of_logs(found, pl.col("errors").str.contains("LOG|POL")) < 0.02
    assert share(found.filter(pl.col("true_z") >= 4), pl.col("verdict") == "better") > 0.8


def test_trusted_segments_are_covered():
    found = run(calibration.segmented, worlds(60))
    assert calibration.covers(found, "covered") > 0.92
    assert calibration.covers(found, "lift_covered") > 0.95


def test_heavy_tailed_revenue_is_covered_or_untrusted():
    found = run(calibration.healthy, worlds(60, reward="revenue, σ = 2.5"))
    assert share(found.filter(TRUSTED), pl.col("covered")) > 0.92


def test_ties_are_rarely_called():
    found = run(calibration.tied, worlds(100))
    assert of_logs(found, pl.col("verdict").is_in(["better", "worse"])) <= 0.05


def test_faults_do_not_mislead():
    rates = calibration.misled(run(calibration.faulty, worlds(25)))
    assert max(rates.values()) < 0.07


def test_plans_keep_their_promises(monkeypatch):
    monkeypatch.setattr(plans, "MAX_ROWS", 50_000)
    monkeypatch.setattr(plans, "POWER_EVERY", 15)
    found = run(plans.follow, worlds(60, reward="clicks"))
    assert found.height > 50
    assert found["kept"].mean() > 0.85
