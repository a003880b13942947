import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opelint
from opelint import OpelintError
from opelint.inputs.log import open_log
from opelint.lab.bandits.config import PAPER
from opelint.lab.replay.algorithm import replay_bandit
from opelint.lab.replay.history import read_history
from opelint.options.lab import HistoryOptions
from tests.lab import reference
from tests.lab.helpers import bandit_config, chance_of_one_law, uniform_log


def history_of(log, name, **options):
    settings = HistoryOptions.parse({"features": "x", **options})
    return read_history(open_log(log, settings), settings, [bandit_config(name)])


def choices(log, name, **options):
    return opelint.replay(log, name, features="x", **options).policies["action"].to_numpy()


@pytest.mark.parametrize("name", ["egreedy:epsilon=0", "etc:min_n=3", "kl_ucb", "seg_kl_ucb"])
def test_every_choice_is_the_best_by_the_references_knowledge_at_that_row(name):
    log = uniform_log(rows=700, actions=4, slots=2).with_columns(
        reward=np.random.default_rng(0).random(700)
    )
    history = history_of(log, name)
    chosen = replay_bandit(history, bandit_config(name), seed=0).actions
    plain = reference.make(bandit_config(name), history.problem, seed=0)
    for row, action in enumerate(chosen):
        # Ties are broken at random, so the reference is asked until it agrees.
        assert any(plain.choose(row)[history.slots[row]] == action for _ in range(200))
        if action == history.actions[row]:
            plain.learn(row, action, history.rewards[row])


@pytest.mark.parametrize("name", ["ts_naive", "seg_egreedy_explore", "lin_egreedy_explore"])
def test_choices_have_the_law_of_a_row_by_row_replay(name):
    history = history_of(uniform_log(rows=60, actions=3, slots=2), name)
    ours = np.array(
        [replay_bandit(history, bandit_config(name), seed).actions for seed in range(300)]
    )
    rows = history.actions, history.slots, history.rewards
    plain = np.array(
        [
            reference.replay(reference.make(bandit_config(name), history.problem, s), *rows)
            for s in range(300)
        ]
    )
    for row in (10, 30, 58):
        pairs = [own[:, row : row + 2] @ [3, 1] for own in (ours, plain)]
        assert chance_of_one_law(*pairs) > 1e-4


@given(st.sampled_from(PAPER), st.integers(0, 599), st.sampled_from([1, 50]))
def test_a_choice_never_depends_on_its_own_or_a_later_reward(name, row, update_every):
    log = uniform_log(rows=600, slots=2)
    flipped = log.with_columns(
        reward=np.where(np.arange(600) >= row, 1 - log["reward"], log["reward"])
    )
    first, second = (choices(own, name, update_every=update_every) for own in (log, flipped))
    assert (first[: row + 1] == second[: row + 1]).all()


def test_choices_do_depend_on_earlier_rewards():
    log = uniform_log(rows=4_000)
    late, segment = slice(3_000, None), log["segment"].to_numpy()
    assert np.mean(choices(log, "ts_naive")[late] == 0) > 0.6
    for name in ("seg_ts_naive", "lin_egreedy_explore"):
        assert np.mean((choices(log, name) == 4 * (segment == "b"))[late]) > 0.8


@pytest.mark.parametrize(
    ("columns", "update_every", "expected"),
    [
        ({"timestamp": [1, 1, 2, 3, 3, 3]}, 1, [2, 2, 3, 6, 6, 6]),
        ({"event_id": ["a", "b", "a", None, "c", None]}, 1, [3, 3, 3, 4, 5, 6]),
        ({"timestamp": [1, 2, 2, 3, 4, 5]}, 2, [3, 3, 3, 4, 6, 6]),
        ({"timestamp": [1, 2, 3, 4, 5, 6]}, 100, [6] * 6),
    ],
)
def test_rewards_wait_for_the_end_of_their_instant_and_event(columns, update_every, expected):
    log = uniform_log(rows=6).with_columns(pl.DataFrame(columns))
    assert history_of(log, "random", update_every=update_every).known_from.tolist() == expected


def test_nothing_is_learned_before_the_update():
    log = uniform_log(rows=2_000).with_columns(reward=(pl.col("action") == 3).cast(int))
    chosen = choices(log, "egreedy:epsilon=0", update_every=1_000)
    assert np.bincount(chosen[:1_000]) == pytest.approx([200] * 5, abs=50)
    assert (chosen[1_000:] == 3).all()


def test_rows_are_replayed_by_time_and_keep_their_numbers():
    log = uniform_log(rows=500)
    assert (choices(log.reverse(), "kl_ucb")[::-1] == choices(log, "kl_ucb")).all()


@pytest.mark.parametrize("skew", ["propensity", "row_weight"])
def test_rejection_sampling_learns_from_a_skewed_log_as_from_a_uniform_one(skew):
    """Action 0 pays where x is 1, which is half of the users but most of its rows."""
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=40_000)
    first = np.where(x == 1, 0.9, 0.1) if skew == "propensity" else np.full(len(x), 0.5)
    action = (rng.random(len(x)) >= first).astype(int)
    reward = np.where(action == 0, x, rng.random(len(x)) < 0.7)
    columns = {"x": x, "action": action, "reward": reward}
    log = pl.DataFrame(columns | {"propensity": np.where(action == 0, first, 1 - first)})
    if skew == "row_weight":
        rare = (x == 0) & (action == 0)
        log = log.with_columns(row_weight=np.where(rare, 9, 1))
        log = log.filter(~rare | (rng.random(len(x)) < 1 / 9))
    result = opelint.replay(log, "etc:min_n=300")
    assert result.policies["action"][-1] == 1
    assert any("not uniform" in note for note in result.notes)
    uncorrected = log.drop("row_weight", strict=False)
    assert choices(uncorrected, "etc:min_n=300", propensity_floor=1)[-1] == 0


def test_doubtful_rows_are_counted_and_not_learned_from():
    row = pl.int_range(pl.len())
    log = uniform_log(rows=300).with_columns(
        pl.when(row >= 5).then("reward"),
        pl.when(~row.is_between(5, 99)).then("timestamp"),
        served_action=pl.col("action") + (row >= 100),
    )
    result = opelint.replay(log, "random")
    assert result.policies["row"].to_list() == list(range(6, 301))
    assert result.bandits["random"].matched_rows > result.bandits["random"].learned_rows == 0
    for words in ("5 rows that", "95 rows without a readable time", "200 rows where another"):
        assert words in " ".join(result.notes)


def test_repeats_average_the_choices_of_successive_seeds():
    log = uniform_log(rows=200)
    pooled = opelint.replay(log, "ts_naive", seed=3, repeats=4).policies
    singles = pl.concat(opelint.replay(log, "ts_naive", seed=seed).policies for seed in range(3, 7))
    expected = singles.group_by("policy", "row", "action").agg(probability=pl.len() / 4)
    assert pooled.equals(expected.sort("row", "action"))


def test_a_prior_follows_the_actions_names():
    log = uniform_log(rows=200, actions=3).with_columns(pl.format("00{}", "action").alias("action"))
    prior = pl.DataFrame(
        {"Item ID": ["002", "000", "001"], "alpha": [1e6, 1, 1], "beta": [1.0, 1e6, 1e6]}
    )
    assert set(choices(log, "ts_prior", prior=prior)) == {"002"}


@pytest.mark.parametrize(
    ("name", "change", "options", "message"),
    [
        ("ts_naive", {"reward": pl.col("reward") + 1}, {}, "needs rewards from 0 to 1"),
        ("seg_kl_ucb", {"reward": -1}, {}, "row 1 of the log has -1"),
        ("lin_egreedy", {}, {}, "Name their columns with --features"),
        ("lin_egreedy", {}, {"features": "reward"}, "cannot be one of --features"),
        ("seg_ts", {}, {"segment": "reward"}, "cannot be the --segment"),
        ("ts_prior", {}, {}, "Give --prior"),
        ("random", {"propensity": 0}, {}, "no usable row"),
        ("random", {"row": 1}, {}, "mistaken for the row number"),
        ("random", {"position": pl.int_range(100)}, {}, "100 positions and 5 actions"),
        ("random", {"available_actions": pl.concat_list("action")}, {}, "offer different actions"),
        ("random", {"propensity": np.r_[1e-6, [0.2] * 99]}, {}, r"row 1 \(propensity 0\.000001\)"),
    ],
)
def test_what_cannot_be_replayed_is_refused(name, change, options, message):
    with pytest.raises(OpelintError, match=message):
        opelint.replay(uniform_log(rows=100).with_columns(**change), name, **options)


def test_the_log_is_never_overwritten(tmp_path):
    uniform_log(rows=10).write_parquet(tmp_path / "log.parquet")
    with pytest.raises(OpelintError, match="is an input"):
        opelint.replay(tmp_path / "log.parquet", "random", output=tmp_path / "log.parquet")


def test_check_reads_what_the_command_writes_for_the_real_log(cli, data, tmp_path):
    log = data / "obd/random/men/men.csv"
    columns = "--features", "user_feature_*", "--segment", "user_feature_0"
    done = cli(
        "replay", log, "--bandit", "all", *columns, "-o", "p.parquet", "--output-format", "json"
    )
    assert done.returncode == 0, done.stderr
    report = opelint.check(log, tmp_path / "p.parquet")
    assert list(report.policies) == list(PAPER)
    assert not [
        finding
        for finding in report.findings
        if finding.code.startswith("POL00") and finding.severity == "error"
    ]
    for name, own in json.loads(done.stdout)["bandits"].items():
        snips = own["learned_reward"] / own["matched_rows"]
        assert report.policies[name].estimates["snips"].estimate == pytest.approx(snips)
