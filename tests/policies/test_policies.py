import numpy as np
import polars as pl
import pytest

import opelint
from opelint import OpelintError
from tests.logs import BETTER, WORSE, finding, policies, sound_log, with_events, with_times

LOG = with_events(sound_log(2_000)).with_columns(
    position=pl.int_range(pl.len()) % 2, device=pl.lit("phone")
)
LONG = policies(new=BETTER)
WIDE = pl.DataFrame({"action": range(6), "new": BETTER})
EVENTS, ROWS = LOG.select("event_id"), LOG.select(row=pl.int_range(pl.len()) + 1)
LOGGED = pl.Series(BETTER[LOG["action"]])


def under(keys, table=LONG):
    return keys.join(table, how="cross").sample(fraction=1, shuffle=True, seed=0)


def estimates(table, log=LOG, name="new", **options):
    found = opelint.check(log, table, resamples=20, **options).policies[name]
    assert found.errors == []
    return {
        f"{key} {end}": value
        for key, i in found.estimates.items()
        for end, value in vars(i).items()
    }


@pytest.mark.parametrize(
    "table",
    [
        WIDE,
        under(pl.DataFrame({"position": [0, 1]})),
        under(pl.DataFrame({"Slot": [0.0, 1.0], "DEVICE": "phone"}), WIDE),
        under(EVENTS),
        under(EVENTS.rename({"event_id": "impression_id"}).cast(pl.String), WIDE),
        under(ROWS),
        LONG.rename({"action": "Item ID", "probability": "prob"}).cast({"Item ID": pl.Float32}),
        LONG.with_columns(
            pl.int_range(pl.len()).alias(""), reward=1, propensity=0.5, note=pl.lit("v2")
        ),
        pl.concat([under(EVENTS, policies(old=WORSE)), under(EVENTS)]),
    ],
    ids=[
        "wide",
        "position",
        "two keys",
        "event",
        "event as text",
        "row",
        "other names",
        "not keys",
        "two per event",
    ],
)
def test_every_full_form_gives_the_same_estimates(table):
    assert estimates(table) == pytest.approx(estimates(LONG))


@pytest.mark.parametrize(
    "given",
    [
        {"table": EVENTS.with_columns(policy=pl.lit("new"), probability=LOGGED).reverse()},
        {"table": ROWS.with_columns(new=LOGGED)},
        {"table": LOG.select("event_id", "action", policy=pl.lit("new"), probability=LOGGED)},
        {"table": None, "log": LOG.with_columns(new=LOGGED), "policy_column": "new"},
    ],
    ids=["by event", "wide by row", "with the logged action", "log column"],
)
def test_the_logged_action_alone_gives_ips_and_snips_and_no_more(given):
    full = {key: value for key, value in estimates(LONG).items() if "ips" in key}
    assert estimates(**given) == pytest.approx(full)


def test_a_deterministic_policy_equals_its_long_form():
    long = estimates(policies(new=[0, 0, 0, 1, 0, 0]))
    chosen = pl.DataFrame({"policy": "new", "action": [3]})
    assert estimates(chosen) == pytest.approx(long)
    assert estimates(under(EVENTS, chosen)) == pytest.approx(long)


def test_the_built_in_uniform_equals_a_table():
    assert estimates(None, name="uniform", uniform=True) == pytest.approx(
        estimates(policies(new=[1 / 6] * 6))
    )


def test_uniform_is_over_each_events_own_actions():
    log = pl.DataFrame(
        {
            "action": [1, 5],
            "reward": [1, 0],
            "propensity": [0.5, 0.5],
            "available_actions": [[1, 2], [3, 4, 5, 6]],
        }
    )
    found = opelint.check(log, uniform=True).policies["uniform"]
    assert (found.weights.mean, found.value.estimate) == pytest.approx((0.75, 1 / 1.5))


def test_files_give_their_names_and_policy_chooses(tmp_path):
    LONG.drop("policy").write_csv(tmp_path / "model_v1.2.csv")
    policies(a=BETTER, b=WORSE).write_parquet(tmp_path / "more.parquet")
    files = [tmp_path / "model_v1.2.csv", tmp_path / "more.parquet"]
    assert list(opelint.check(LOG, files).policies) == ["model_v1.2", "a", "b"]
    chosen = opelint.check(LOG, files, policy="b").policies
    assert list(chosen) == ["b"]
    assert estimates(files, name="b", policy="b") == pytest.approx(estimates(policies(new=WORSE)))


def test_a_timestamp_is_a_key_only_on_request():
    log = with_times(LOG.drop("event_id"))
    table = under(log.select("timestamp"))
    assert "'timestamp'" in finding(opelint.check(log, table), "POL003").message
    assert estimates(table, log, key="timestamp")["ips estimate"] == pytest.approx(
        estimates(LONG)["ips estimate"]
    )


def test_long_and_padded_ids_stay_apart():
    ids = ["7", "007", "9223372036854775807", "9223372036854775806", "18446744073709551615", "7.5"]
    log = LOG.with_columns(pl.col("action").replace_strict(range(6), ids))
    assert estimates(LONG.with_columns(action=np.array(ids)), log) == pytest.approx(estimates(LONG))


def test_the_first_name_of_a_role_wins_and_two_others_are_ambiguous():
    assert opelint.check(LOG.with_columns(click=0)).log.columns["reward"] == "reward"
    twice = LOG.rename({"reward": "Click"}).with_columns(conversion=0)
    with pytest.raises(OpelintError, match=r"'Click' and 'conversion'.*--reward"):
        opelint.check(twice)
    assert opelint.check(twice, reward="click").log.columns["reward"] == "Click"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LONG, {"policy": "nwe"}, "Did you mean 'new'"),
        ([LONG, LONG], {}, "more than one candidate is named 'new'"),
        (LONG.drop("action"), {}, "no action column"),
        (LONG.clear(), {}, "no data rows"),
        (LONG.with_columns(policy=None), {}, "empty in row 1"),
        (policies(**{f"p{n}": [1] for n in range(201)}), {}, "the limit is 200"),
        (LONG, {"key": "devise"}, "Did you mean 'device'"),
        (
            LONG.with_columns(device=pl.lit("phone"), reward=1),
            {"key": ["device", "reward"]},
            "joined on 'reward'",
        ),
        (LONG, {"by": "event_id"}, "more than 1,000 distinct"),
        (LONG, {"resamples": 10**9}, "at most 20,000"),
        (None, {"policy_column": "nothing"}, "no column 'nothing'"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(OpelintError, match=message):
        opelint.check(LOG, table, **options)
