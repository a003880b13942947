import json

import numpy as np
import polars as pl
import pytest

import opelint
from opelint import OpelintError
from tests.lab.helpers import uniform_log

QUICK = {"reward_model": "mean", "jobs": 1, "mrdr": False}
FIRST = pl.DataFrame({"policy": "first", "action": [0]})


def own_log(mean):
    rewards = (np.arange(100) < 100 * mean).astype(int)
    return pl.DataFrame({"action": 0, "reward": rewards, "propensity": 1.0})


def by_label(result):
    return {score.label: score for score in result.scores}


def test_errors_are_those_of_resampling_the_log():
    log = uniform_log(rows=1_000)
    result = opelint.benchmark(log, own_log(0.4), policies=FIRST, resamples=40, **QUICK)
    terms = (5 * log["reward"] * (log["action"] == 0)).to_numpy()
    errors = np.abs(np.random.default_rng(0).choice(terms, (2_000, 1_000)).mean(axis=1) / 0.4 - 1)
    ips = by_label(result)["IPS"]
    assert (result.truth.estimate, len(ips.errors)) == (0.4, 40)
    assert ips.estimate == pytest.approx(terms.mean())
    assert ips.mean_error == pytest.approx(errors.mean(), abs=3.5 * errors.std() / np.sqrt(40))
    assert ips.sd == pytest.approx(errors.std(), rel=0.35)


def test_a_policy_keyed_by_row_follows_its_rows_into_a_resample():
    log = uniform_log(rows=300)
    by_segment = pl.DataFrame({"segment": ["a", "b"], "action": [0, 4]})
    by_row = log.select("segment").with_row_index("row", 1).join(by_segment, "segment")
    first, second = (
        opelint.benchmark(log, own_log(0.7), policies=policy, resamples=3, **QUICK)
        for policy in (by_segment, by_row.drop("segment"))
    )
    for label, score in by_label(first).items():
        assert by_label(second)[label].errors == pytest.approx(score.errors)


def test_no_model_is_scored_on_a_copy_of_a_row_that_it_saw():
    """Only a model that remembers its rows could tell that the target picks the rewarded ones."""
    log = uniform_log(rows=400, actions=2).with_columns(tag=pl.format("t{}", pl.int_range(400)))
    log = log.with_columns(reward=pl.int_range(400) % 2)
    target = log.select("tag", action=pl.col("action") ^ (1 - pl.col("reward")))
    options = QUICK | {"reward_model": "logistic", "model_params": {"C": 100}, "features": "tag"}
    result = opelint.benchmark(log, own_log(1), policies=target, resamples=3, **options)
    # Such a model predicts about 1 for those rows, which would leave DR nothing to correct.
    dm, dr = (np.mean(by_label(result)[label].errors) for label in ("DM", "DR"))
    assert dm == pytest.approx(0.5, abs=0.1)
    assert dr < 0.15


@pytest.mark.parametrize(
    ("campaign", "ips", "truth"), [("men", 0.00454, 0.0069), ("women", 0.00683, 0.0046)]
)
def test_random_to_thompson_on_the_real_logs(data, campaign, ips, truth):
    logs = [data / f"obd/{logger}/{campaign}/{campaign}.csv" for logger in ("random", "bts")]
    prior = {"prior": data / "obd/prior_bts.yaml", "campaign": campaign}
    result = opelint.benchmark(*logs, **prior, resamples=2, **QUICK)
    assert result.truth.estimate == pytest.approx(truth)
    # Open Bandit Pipeline's figure, which has its own 100,000 draws.
    assert by_label(result)["IPS"].estimate == pytest.approx(ips, rel=0.01)


def test_the_command_prints_the_papers_rows(cli, tmp_path):
    uniform_log(rows=400).write_csv(tmp_path / "log.csv")
    own_log(0.3).write_csv(tmp_path / "own.csv")
    few = "--resamples=2", "--jobs=1", "--model-params=max_iter=2", "--features=x"
    done = cli("benchmark", "log.csv", "own.csv", "--uniform", *few, "--output-format=json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    grid = [5, 10, 50, 100, 500, 1_000]
    assert [(score["estimator"], score["parameter"]) for score in result["scores"]] == [
        *((name, None) for name in ("ips", "snips", "dm", "dr", "sndr")),
        *((name, value) for name in ("switch_dr", "dr_os") for value in grid),
        ("mrdr", None),
    ]
    assert "boosting" in result["model"]


@pytest.mark.parametrize(
    ("mean", "options", "message"),
    [
        (0.5, {}, "say which policy wrote the target log"),
        (0.5, {"uniform": True, "policies": FIRST}, "say which policy"),
        (0, {"uniform": True}, "mean reward of 0"),
        (
            0.5,
            {"policies": pl.DataFrame({"policy": ["a", "b"], "action": 0})},
            "Choose one with --policy",
        ),
    ],
)
def test_an_unclear_target_is_refused(mean, options, message):
    with pytest.raises(OpelintError, match=message):
        opelint.benchmark(uniform_log(rows=100), own_log(mean), **options, **QUICK)
