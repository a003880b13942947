"""`split` and `derive`."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opelint
from opelint import OpelintError
from tests.logs import finding, sound_log, spoil, with_times


def test_a_split_is_seventy_thirty_in_time_order():
    log = with_times(sound_log(1_000)).with_columns(note=pl.int_range(pl.len()))
    parts = opelint.split(log.sample(fraction=1, shuffle=True, seed=0))
    assert parts.train.collect().equals(log.head(700))
    assert parts.test.collect().equals(log.tail(300))


@given(st.integers(0, 2**32), st.floats(0.1, 0.9))
def test_a_split_never_parts_equal_times_or_an_event(seed, fraction):
    random = np.random.default_rng(seed)
    event = random.integers(100, size=200)
    second = 1_700_000_000 + random.integers(150, size=100)[event] + random.integers(2, size=200)
    log = sound_log(200).with_columns(event_id=event, timestamp=second)
    parts = opelint.split(log, fraction=fraction)
    train, test = parts.train.collect(), parts.test.collect()
    assert not set(train["event_id"]) & set(test["event_id"])
    assert train["timestamp"].max() < test["timestamp"].min()
    assert sorted(pl.concat([train, test]).rows()) == sorted(log.rows())
    assert len(train) == pytest.approx(200 * fraction, abs=25)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (sound_log(9), "no timestamp"),
        (sound_log(9).with_columns(timestamp=1_700_000_000), "cannot be split"),
        (spoil(with_times(sound_log(9)), "timestamp", [4], None), "first in row 4"),
    ],
)
def test_a_log_that_cannot_be_split_says_why(log, message):
    with pytest.raises(OpelintError, match=message):
        opelint.split(log)


@pytest.mark.parametrize("command", [("split", "--train"), ("derive", "-o")])
def test_the_input_is_never_overwritten(cli, tmp_path, command):
    with_times(sound_log(50)).write_csv(tmp_path / "log.csv")
    before = (tmp_path / "log.csv").read_bytes()
    run = cli(command[0], "log.csv", command[1], "./log.csv")
    assert (run.returncode, "never overwritten" in run.stderr) == (2, True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def derived(log, **options):
    table = opelint.derive(log, **options).drop("trained_on")
    return {tuple(key): probability for *key, probability in table.rows()}


def test_the_standard_policies_by_hand():
    log = pl.DataFrame({"action": list("aaab"), "reward": [1, 0, 0, 1], "propensity": 0.5})
    soft = 1 / (1 + np.exp((1 / 3 - 1) / 0.5))
    assert derived(log, temperature=0.5, epsilon=0.2, smoothing=0) == pytest.approx(
        {
            ("uniform", "a"): 0.5,
            ("uniform", "b"): 0.5,
            ("marginal", "a"): 0.75,
            ("marginal", "b"): 0.25,
            ("greedy", "b"): 1,
            ("epsilon_greedy_0.2", "a"): 0.1,
            ("epsilon_greedy_0.2", "b"): 0.9,
            ("softmax_0.5", "a"): 1 - soft,
            ("softmax_0.5", "b"): soft,
        }
    )


def test_the_reward_table_allows_for_the_propensities():
    """Action 0 looks best only because the logger shows it to the users who click anyway."""
    keen = sound_log(20_000, [0.9, 0.1], [0.5, 0.6]).with_columns(user=pl.lit("keen"))
    idle = sound_log(20_000, [0.1, 0.9], [0.1, 0.05], seed=1).with_columns(user=pl.lit("idle"))
    log = pl.concat([keen, idle])
    assert log.group_by("action").agg(pl.col("reward").mean()).sort("reward")["action"][-1] == 0
    assert derived(log, policy="greedy") == {("greedy", 1): 1}
    assert derived(log, policy="greedy", by="user") == {
        ("greedy", "idle", 0): 1,
        ("greedy", "keen", 1): 1,
    }


def test_an_unseen_cell_never_wins_even_among_costs():
    log = pl.DataFrame(
        {"slot": [1, 1, 2], "action": [0, 1, 1], "reward": [-5, -1, -3], "propensity": 0.5}
    )
    assert derived(log, policy="greedy") == {("greedy", 1, 1): 1, ("greedy", 2, 1): 1}


def test_deriving_from_a_log_with_lost_rewards_is_refused():
    log = sound_log().with_columns(pl.col("reward").replace(0, None))
    with pytest.raises(OpelintError, match="--missing-reward 0"):
        opelint.derive(log)
    assert opelint.derive(log, missing_reward=0).equals(opelint.derive(sound_log()))


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_the_training_record_survives_a_file(tmp_path, extension):
    log, path = with_times(sound_log()), tmp_path / f"policies.{extension}"
    opelint.derive(log, output=path)
    report = opelint.check(log, path)
    assert {name for name, policy in report.policies.items() if "POL006" not in policy.errors} == {
        "uniform"
    }


def test_a_stored_training_record_still_recognises_its_rows():
    """Policy files outlive releases, so neither the record nor its hashes may change."""
    log = pl.DataFrame(
        {
            "action": ["hat", "cap"],
            "reward": [1, 0],
            "propensity": [0.25, 0.75],
            "timestamp": [1_700_000_000, 1_700_000_060],
        }
    )
    record = (
        '{"source":"may.csv","period":[1700000000000000,1700000060000000],"anchor":"timestamp",'
        '"probes":[[1700000000000000,7067931],[1700000060000000,9610803]],"format":1}'
    )
    table = pl.DataFrame({"action": ["hat"], "trained_on": [record]})
    assert "may.csv" in finding(opelint.check(log, table), "POL006").message
    assert (
        "POL006"
        not in opelint.check(log.reverse().with_columns(timestamp=log["timestamp"]), table)
        .policies["candidate"]
        .errors
    )
    with pytest.raises(OpelintError, match="'trained_on'"):
        opelint.check(log, table.with_columns(trained_on=pl.lit("last week")))
