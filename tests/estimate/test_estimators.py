import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opelint
from opelint.engine.local import Engine
from opelint.estimate.estimators import ESTIMATORS
from tests.estimate import reference
from tests.logs import BETTER, LOGGER, WORSE, numbers, policies, sound_log, with_events, with_times


@st.composite
def cases(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, actions = draw(st.integers(1, 40)), draw(st.integers(1, 5))
    rewards = draw(st.sampled_from([[0, 1], [1, 2, 5], [-3.5, -1, -0.2], [-7, 0, 0.1, 250]]))
    log = pl.DataFrame(
        {
            "action": random.integers(actions, size=size),
            "position": random.integers(1, 3, size=size),
            "segment": random.choice(["a", "b"], size=size),
            "reward": random.choice(rewards, size=size).astype(float),
            "propensity": np.exp(-6 * random.random(size) ** 2),
        }
    )
    if draw(st.booleans()):
        log = log.with_columns(
            user_id=pl.Series(random.integers(-3, 12, size=size)).replace(0, None)
        )
    if draw(st.booleans()):
        log = log.with_columns(row_weight=random.choice([1, 2.5, 10], size=size))
    keys = draw(st.sampled_from([[], ["position"], ["segment", "position"], ["row"]]))
    rows = log.with_row_index("row", offset=1).to_dicts()
    table = {}
    for key in sorted({tuple(row[name] for name in keys) for row in rows}):
        # One action more than the log has, and not all of them under every key.
        listed = random.permutation(actions + 1)[: random.integers(1, actions + 2)].tolist()
        table[key] = dict(zip(listed, random.dirichlet(np.ones(len(listed))), strict=True))
    return log, rows, keys, table


@settings(max_examples=60)
@given(cases(), st.integers(1, 50), st.sampled_from([0, 1.5, 10]), st.sampled_from([0.5, 100]))
def test_every_estimator_equals_the_row_by_row_reference(case, batch_rows, tau, shrinkage):
    log, rows, keys, table = case
    entries = [(*key, action, p) for key, listed in table.items() for action, p in listed.items()]
    policy = pl.DataFrame(entries, [*keys, "action", "probability"], orient="row")
    options = {"batch_rows": batch_rows, "tau": tau, "shrinkage": shrinkage, "resamples": 10}
    found = opelint.check(
        log, policy.sample(fraction=1, shuffle=True, seed=0), mrdr=True, **options
    )
    expected = reference.estimates(
        rows, lambda row: table[tuple(row[k] for k in keys)], tau, shrinkage
    )
    assert set(expected) == set(ESTIMATORS)
    estimates = {name: i.estimate for name, i in found.policies["candidate"].estimates.items()}
    assert estimates == pytest.approx(expected, rel=1e-9, abs=1e-9, nan_ok=True)


@given(st.integers(0, 2**32), st.integers(2, 3_000))
def test_weight_statistics_equal_numpy(seed, rows):
    random = np.random.default_rng(seed)
    log = sound_log(rows, seed=seed).with_columns(propensity=random.uniform(0.001, 1, rows))
    weights = BETTER[log["action"]] / log["propensity"].to_numpy()
    report = opelint.check(log, policies(new=BETTER), batch_rows=700, resamples=10)
    found = report.policies["new"].weights
    assert (found.mean, found.std, found.p99, found.max, found.ess) == pytest.approx(
        (
            weights.mean(),
            weights.std(),
            np.percentile(weights, 99),
            weights.max(),
            weights.sum() ** 2 / (weights @ weights),
        )
    )
    assert found.heaviest[0].row == weights.argmax() + 1
    assert sum(bar.rows for bar in found.histogram) == rows


def test_p99_is_within_a_percent_above_a_million_rows():
    log = sound_log(1_200_000)
    log = log.with_columns(propensity=np.random.default_rng(1).uniform(0.001, 1, len(log)))
    found = opelint.check(log, policies(new=BETTER), resamples=10).policies["new"].weights
    exact = np.percentile(BETTER[log["action"]] / log["propensity"].to_numpy(), 99)
    assert found.p99 == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("column", ["reward", "action"])
def test_a_sorted_log_gets_intervals_as_wide_as_a_shuffled_one(column):
    log = sound_log(100_000)
    shuffled, ordered = (
        opelint.check(rows, policies(new=BETTER), batch_rows=10_000).policies["new"]
        for rows in (log, log.sort(column))
    )
    for name in ("ips", "snips", "dr", "sndr"):
        assert ordered.estimates[name].width == pytest.approx(
            shuffled.estimates[name].width, rel=0.12
        )
    terms = BETTER[log["action"]] / LOGGER[log["action"]] * log["reward"].to_numpy()
    assert ordered.estimates["ips"].width == pytest.approx(
        3.92 * terms.std() / len(log) ** 0.5, rel=0.1
    )


def test_resampling_renormalises_snips():
    log = sound_log(2_000).with_columns(reward=100 + pl.col("reward"))
    estimates = opelint.check(log, policies(new=BETTER)).policies["new"].estimates
    assert estimates["snips"].width < estimates["ips"].width / 50


def busy_log(rows=20_000):
    log = with_times(with_events(sound_log(rows)))
    return log.with_columns(
        user_id=pl.format("user-{}", pl.col("event_id") % 9_001),
        segment=pl.col("event_id") % 3,
        event_id=pl.col("event_id").replace(500, 499),
    )


def test_results_do_not_depend_on_batches_or_threads():
    log, table = busy_log(), policies(new=BETTER, old=WORSE)

    def run(**options):
        return opelint.check(log, table, by="segment", resamples=50, **options)

    assert run(batch_rows=999, threads=1).to_json() == run(batch_rows=999, threads=3).to_json()
    assert numbers(run(batch_rows=999).to_dict()) == pytest.approx(
        numbers(run().to_dict()), rel=1e-9, abs=1e-12
    )


def test_results_do_not_depend_on_partitions(monkeypatch):
    log = busy_log()
    choices = log.unique("event_id", maintain_order=True).select(
        "event_id", policy=pl.lit("own"), action=pl.col("event_id") * 7 % 6
    )
    tables = [choices.sample(fraction=1, shuffle=True, seed=0), policies(new=BETTER)]
    whole = opelint.check(log, tables, resamples=50, mrdr=True).to_dict()
    monkeypatch.setattr(Engine, "partition_rows", 3_000)
    spilled = opelint.check(log, tables, resamples=50, mrdr=True).to_dict()
    assert numbers(spilled) == pytest.approx(numbers(whole), rel=1e-9, abs=1e-12)
    assert spilled["findings"] == whole["findings"] != []


def test_the_seed_moves_intervals_but_no_estimate():
    one, other = (
        opelint.check(sound_log(), policies(new=BETTER), seed=seed).policies["new"]
        for seed in (1, 2)
    )
    assert one.estimates["dr"].estimate == other.estimates["dr"].estimate
    assert one.estimates["dr"].low != other.estimates["dr"].low
    assert one.value == other.value
