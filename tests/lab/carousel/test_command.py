import json

import numpy as np
import polars as pl
import pytest

import opelint
from benchmarks import lab_loop
from opelint import OpelintError
from opelint.lab.bandits.config import PAPER
from opelint.lab.carousel.population import load_population
from opelint.options.lab import CarouselOptions
from tests.lab.helpers import SMALL


def test_the_command_runs_every_setting(cli):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    done = cli("simulate", "--bandit", "all", *flags, "--output-format", "json")
    assert done.returncode == 0, done.stderr
    bandits = json.loads(done.stdout)["bandits"]
    assert list(bandits) == list(PAPER)
    assert bandits["ts_pessimistic"]["relative_value"]["low"] > 1
    assert bandits["ts_pessimistic"]["regret"] < bandits["random"]["regret"]


def test_a_bandits_result_depends_on_the_seed_and_not_on_its_company():
    alone = opelint.simulate("ts_naive", **SMALL).bandits["ts_naive"]
    assert opelint.simulate(["kl_ucb", "ts_naive"], **SMALL).bandits["ts_naive"] == alone
    assert opelint.simulate("ts_naive", seed=1, **SMALL).bandits["ts_naive"] != alone


def test_a_run_without_clicks_claims_no_interval():
    playlists = pl.DataFrame({"weight": np.zeros(12), "bias": -500.0})
    result = opelint.simulate("kl_ucb", playlist_features=playlists, **SMALL)
    found = result.to_dict()["bandits"]["kl_ucb"]
    assert found["mean_reward"] == {"estimate": 0, "low": None, "high": None}
    assert found["relative_value"]["estimate"] is None


@pytest.mark.parametrize(
    ("cascade", "logger", "slots"),
    [("first", None, 3), ("last", "seg_ts_naive", 3), ("off", "lin_egreedy_explore", 12)],
)
def test_an_export_is_sound_and_its_truth_exact(tmp_path, cascade, logger, slots):
    names = ["egreedy_explore", "seg_ts_naive", "lin_egreedy_explore"]
    options = {
        "cascade": cascade,
        "logger": logger,
        "shuffle": True,
        "export_visits": 180_000 // slots,
    }
    export = opelint.simulate(names, export=tmp_path, **options, **SMALL).export
    truth = json.loads((tmp_path / "truth.json").read_text())
    population = load_population(CarouselOptions(**SMALL))
    chances = 1 / (1 + np.exp(-population.users.astype(float) @ population.playlists.T))

    users = pl.DataFrame({"user": np.arange(500), "segment": population.segments})
    for path in export.policies:
        table = pl.read_parquet(path)
        table = table.join(users, "user" if "user" in table.columns else "segment")
        for (name,), own in table.group_by("policy"):
            value = (
                own["probability"].to_numpy() @ chances[own["user"], own["action"]] / (500 * slots)
            )
            assert truth["policies"][name] == pytest.approx(value, rel=1e-5)

    log = pl.read_parquet(export.log)
    assert log["position"].value_counts()["count"].to_list() == [180_000 // slots] * slots
    # The cascade has not selected rows by their clicks.
    expected = chances[log["user"], log["action"]]
    assert log["reward"].sum() == pytest.approx(expected.sum(), abs=3.5 * np.sqrt(expected.sum()))
    assert truth["logger"] == pytest.approx(expected.mean(), rel=0.02)
    # With true propensities, every action has an inverse-weighted share of 1.
    shares = np.bincount(log["action"], 1 / log["propensity"].to_numpy()) / len(log)
    assert shares == pytest.approx(np.ones(30), abs=0.07)


def test_the_headline_covers_the_truth_of_exported_logs():
    small = {"playlists": 15, "export_visits": 8_000, "batch_users": 300, "users": 200}
    # The candidates of a world share its log and miss together, so it takes many worlds.
    rows = [row for seed in range(20) for row in lab_loop.judge(lab_loop.world(seed) | small)]
    trusted = [row for row in rows if row["verdict"] != "untrusted"]
    assert len(trusted) > 80
    assert np.mean([row["covered"] for row in trusted]) >= 0.9
    assert not any(row["wrong"] for row in trusted)


def test_an_export_replaces_an_earlier_one_but_nothing_else(tmp_path):
    options = SMALL | {"export": tmp_path, "export_visits": 10}
    opelint.simulate("lin_egreedy", **options)
    opelint.simulate("kl_ucb", **options)
    assert not (tmp_path / "personal-policies.parquet").exists()
    (tmp_path / "truth.json").unlink()
    with pytest.raises(OpelintError, match=r"logs\.parquet .* did not write"):
        opelint.simulate("kl_ucb", **options)
