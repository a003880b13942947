import json

import numpy as np
import polars as pl
import pytest

import opelint
from opelint import OpelintError
from opelint.lab.spec import read_spec
from opelint.options.lab import ExperimentOptions
from opelint.progress import watcher
from tests.conftest import ROOT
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
    monkeypatch.setattr("opelint.lab.experiments._write_page", lambda result: None)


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


def test_the_example_specs_are_valid():
    def read(name, **options):
        return read_spec(ROOT / "examples/experiments" / name, ExperimentOptions.parse(options))

    assert read("carousel.yaml").dataset.playlist_features is None
    assert len(read("deezer.yaml").bandits) == 17
    assert read("deezer.yaml", set="seeds=[3, 4]").seeds == [3, 4]
    assert read("deezer.yaml").dataset.user_features is None
    assert read("deezer.yaml", data="d", set="users=u.csv").dataset.user_features == "d/u.csv"
    assert read("open-bandit.yaml", data="d", set="campaign=all").logs == "d/obd/random/all/all.csv"


GOOD = "dataset: carousel\nbandits: [kl_ucb]\n"
LOG = "dataset: {logs: log.csv}\nbandits: [kl_ucb]\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 8)}]\n"
    for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a spec is a mapping"),
        ("bandits: [a\nseeds: 1", "line 2 is not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (BOMB, "holds over 500,000 values"),
        ("a: &a [*a]", "holds over 500,000 values"),
        (GOOD + "bandits: [random]", "line 3: 'bandits' is given twice"),
        (GOOD + "format: 2", "this opelint reads 1"),
        (GOOD + "seed: 1", "Did you mean 'seeds'"),
        (GOOD + "seeds: 3", "is a list"),
        (GOOD + "seeds: [1, 1]", "given twice"),
        (GOOD + "seeds: [true]", "a seed is a whole number"),
        (GOOD + "estimators: [ips]", "is for a log"),
        (GOOD + "title: ${name}", "not among the variables"),
        ("dataset: carousel", "'bandits' is missing"),
        ("dataset: carousel\nbandits: []", "name a bandit under 'bandits'"),
        ("dataset: carousel\nbandits: [{ts: 1}]", "a bandit is a name, or a mapping"),
        ("dataset: {batchs: 3}\nbandits: all", "Did you mean 'batches'"),
        ("dataset: {batch-users: 0}\nbandits: all", "dataset: batch_users must be at least 1"),
        ("dataset: log\nbandits: all", "needs 'logs'"),
        ("dataset: {logs: 7}\nbandits: all", "expected the name of a file"),
        (LOG + "estimators: [snipw]", "Did you mean 'snips'"),
        (LOG + "check: {reward: r}", "belongs under 'dataset'"),
        (LOG + "check: {report: a.html}", "Leave it out"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_spec_is_refused_before_anything_is_written(tmp_path, text, message):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(OpelintError, match=rf"spec\.yaml.*{message}"):
        opelint.experiment(tmp_path / "spec.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()
