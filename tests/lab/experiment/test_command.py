import json

import numpy as np
import polars as pl
import pytest

import opelint
from opelint import OpelintError
from opelint.progress import watcher
from tests.lab.helpers import SMALL, uniform_log

SPEC = {"dataset": SMALL, "bandits": ["ts_naive", "seg_kl_ucb"], "seeds": [0, 1]}
FILES = [
    "results.json",
    "report.html",
    "choices.parquet",
    "action_counts.parquet",
    "rewards.parquet",
]
ODD_NAME = "<script>|[red]$x$"


def run(folder, spec=SPEC, **changes):
    return opelint.experiment(spec | changes, folder, jobs=1)


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run(folder)
    return folder


@pytest.fixture
def no_page(monkeypatch):
    """Drawing the charts is most of a small experiment's time."""
    monkeypatch.setattr("opelint.lab.experiment.command._write_page", lambda result: None)


def test_the_saved_tables_and_results_agree_with_simulate(finished):
    choices, counts, rewards = (pl.read_parquet(finished / name) for name in FILES[2:])
    for table, column, key in ((counts, "count", "action"), (rewards, "weight", "step")):
        keys = ["bandit", "seed", key]
        recounted = choices.rename({"batch": "step"}).group_by(keys)
        recounted = recounted.agg(pl.len(), pl.col("reward").sum()).sort(keys)
        saved = table.filter(pl.col(column) > 0).sort(keys).select(*keys, column, "reward")
        assert recounted.rows() == saved.rows()

    results = json.loads((finished / "results.json").read_text())
    alone = [
        opelint.simulate("ts_naive", seed=seed, **SMALL).bandits["ts_naive"] for seed in (0, 1)
    ]
    found = results["bandits"]["ts_naive"]
    assert results["format"] == 1
    assert found["mean_reward"]["estimate"] == pytest.approx(
        np.mean([own.mean_reward.estimate for own in alone])
    )
    assert found["regret"] == pytest.approx(np.mean([own.regret for own in alone]))
    assert results["curves"]["ts_naive"]["cumulative_reward"][-1] == found["clicks"]


def test_an_interrupted_run_goes_on_to_the_same_bytes(finished, tmp_path):
    def interrupt(stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    token = watcher.set(interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path)
    watcher.reset(token)
    assert not (tmp_path / "results.json").exists()
    assert run(tmp_path).reused_runs == 4
    assert contents(tmp_path) == contents(finished)


def test_the_command_gives_the_same_bytes_in_parallel(finished, cli, tmp_path):
    (tmp_path / "spec.yaml").write_text(json.dumps(SPEC | {"title": "Experiment"}))
    done = cli("experiment", "spec.yaml", "--out", "out", "--jobs", 2)
    assert done.returncode == 0, done.stderr
    assert contents(tmp_path / "out") == contents(finished)


@pytest.mark.usefixtures("no_page")
def test_only_runs_that_a_change_cannot_affect_are_kept(tmp_path):
    spec = {"dataset": SMALL | {"batches": 1}, "bandits": ["egreedy"]}
    assert run(tmp_path, spec).reused_runs == 0
    assert run(tmp_path, spec, bandits=["egreedy_explore"], seeds=[0, 1]).reused_runs == 2
    assert run(tmp_path, spec, bandits=[{"kind": "egreedy", "epsilon": 0.2}]).reused_runs == 1
    for change in ({"cascade": "last"}, {"shuffle": True}, {"population_seed": 1}, {"slots": 5}):
        assert run(tmp_path, spec, dataset=spec["dataset"] | change).reused_runs == 0
    for path in (tmp_path / "opelint-runs").glob("*.npz"):
        path.write_bytes(path.read_bytes()[:-30])
    assert run(tmp_path, spec).reused_runs == 0


@pytest.mark.usefixtures("no_page")
def test_runs_on_another_synthetic_population_are_not_mixed_in(tmp_path, monkeypatch):
    spec, folder = {"dataset": SMALL, "bandits": ["egreedy"]}, tmp_path / "resumed"
    with monkeypatch.context() as earlier:
        earlier.setattr("opelint.lab.carousel.population.SYNTHETIC_FAVOURITE_LIFT", 0)
        run(folder, spec)
    resumed, fresh = (run(path, spec, seeds=[0, 1]) for path in (folder, tmp_path / "fresh"))
    assert resumed.reused_runs == 0
    assert resumed.to_json() == fresh.to_json()
    told = ["earlier results" in own.to_text() for own in (resumed, fresh, run(folder, spec))]
    assert told == [True, False, False]


@pytest.mark.usefixtures("no_page")
def test_changed_data_are_replayed_again(tmp_path):
    log, path = uniform_log(rows=200), tmp_path / "log.csv"
    spec = {"dataset": {"logs": path, "features": "x"}, "bandits": ["lin_egreedy"]}
    versions = [
        log,
        log,
        log.with_columns(x=-pl.col("x")),
        log.with_columns(reward=1 - pl.col("reward")),
    ]
    reused = []
    for version in versions:
        version.write_csv(path)
        reused.append(run(tmp_path / "out", spec).reused_runs)
    assert reused == [0, 1, 0, 0]


def test_a_replay_carries_the_linters_verdict(tmp_path):
    log = uniform_log(rows=3_000).rename({"reward": "sale"})
    bandits = ["random", {"kind": "seg_ts", "name": ODD_NAME}]
    spec = {"dataset": {"logs": log, "reward": "sale"}, "bandits": bandits, "seeds": [0, 1]}
    result = run(tmp_path, spec, estimators=["DM", "switch-dr"], title=ODD_NAME)
    policies = opelint.replay(log, "seg_ts", reward="sale", repeats=2).policies
    expected = opelint.check(log, policies, reward="sale").policies["seg_ts"]
    found = result.bandits[ODD_NAME]
    assert (found.verdict, result.bandits["random"].verdict) == ("better", "inconclusive")
    assert found.mean_reward.low == pytest.approx(expected.value.low)
    assert list(found.estimates) == ["dm", "switch_dr"]
    assert found.relative_value.estimate == pytest.approx(
        expected.value.estimate / log["sale"].mean()
    )
    assert result.curves[ODD_NAME].cumulative_reward[-1] == pytest.approx(
        3_000 * expected.value.estimate
    )
    assert result.logged_curve.rolling_mean[-1] == pytest.approx(log["sale"].tail(300).mean())
    assert ODD_NAME in result.to_text()
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;|[red]$x$" in page


def test_a_folder_with_files_of_the_users_own_is_refused(tmp_path):
    (tmp_path / "policies.parquet").write_text("mine")
    with pytest.raises(OpelintError, match="did not write"):
        run(tmp_path)
