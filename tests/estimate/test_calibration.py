"""A small slice of the calibration benchmark. Its limits allow for the slice's own noise."""

import polars as pl

from benchmarks import calibration, plans
from benchmarks.calibration import TRUSTED, of_logs, run, share
from benchmarks.worlds import Sample, World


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


def test_trusted_headlines_cover_and_sound_logs_raise_no_error():
    found = run(calibration.healthy, worlds(120))
    assert share(found, TRUSTED) > 0.6
    assert share(found.filter(TRUSTED), pl.col("covered")) > 0.94
    assert share(found.filter(pl.col("ess") > 10), pl.col("baseline_covered")) < 0.9
    assert of_logs(found, pl.col("errors").str.contains("LOG|POL")) < 0.02
    assert share(found.filter(pl.col("true_z") >= 4), pl.col("verdict") == "better") > 0.8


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
    found = run(plans.follow, worlds(60, reward="clicks"))
    assert found.height > 50
    assert found["kept"].mean() > 0.85
