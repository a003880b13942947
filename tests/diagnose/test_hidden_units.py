import numpy as np
import polars as pl
import pytest

import opelint
from tests.logs import BETTER, policies, sound_log

NUMBER = pl.int_range(pl.len())


def sticky_log(users=1_000, rows_each=10):
    assigned = sound_log(users).with_row_index("household").drop("reward")
    log = pl.concat([assigned] * rows_each).sample(fraction=1, shuffle=True, seed=0)
    mood = np.random.default_rng(1).choice([0.02, 0.4], users)[log["household"]]
    return log.with_columns(reward=np.random.default_rng(2).random(len(log)) < mood)


def checked(log, **options):
    return opelint.check(log, policies(new=BETTER), resamples=10, **options)


@pytest.mark.parametrize(
    "spelled",
    [pl.col("household"), pl.format("h-{}", "household"), pl.col("household").cast(pl.Float64)],
)
def test_users_who_keep_their_action_are_found_under_any_name(spelled):
    log = sticky_log().with_columns(household=spelled, country=NUMBER % 40)
    found, told = checked(log), checked(log, cluster="household")
    assert found.log.unit == "household"
    assert "'household' keep their action" in found.log.notes[0]
    assert found.policies == told.policies


def test_a_coarser_unit_is_found_beside_the_known_one():
    log = sticky_log().with_columns(user_id=NUMBER)
    assert checked(log).log.unit == "household"
    assert checked(log, cluster="user_id").log.unit == "user_id"


def test_a_unit_is_found_at_the_end_of_a_long_file(tmp_path):
    guests = sound_log(300_000).with_columns(household=None, reward=pl.col("reward") > 0)
    pl.concat([guests, sticky_log()], how="diagonal_relaxed").write_parquet(
        tmp_path / "log.parquet"
    )
    assert checked(tmp_path / "log.parquet").log.unit == "household"


def test_users_who_only_share_their_mood_are_found_too():
    log = sticky_log().with_columns(
        pl.format("h-{}", "household"), *sound_log(10_000).select("action", "propensity")
    )
    assert "'household' have related rewards" in checked(log).log.notes[0]


@pytest.mark.parametrize("actions", [2, 6, 300])
def test_what_describes_the_item_or_the_outcome_is_no_unit(actions):
    random = np.random.default_rng(0)
    log = sound_log(40_000, np.ones(actions), seed=1).with_columns(
        title=pl.format("item {}", "action"),
        shown=pl.format("offer {}-{}", "action", pl.Series(random.integers(40, size=40_000))),
        seconds=(pl.col("reward") * 500 + random.integers(500, size=40_000)).cast(pl.Int64),
        session_seconds=(pl.col("reward") * 500 + random.integers(500, size=40_000)).cast(pl.Int64),
        basket=(pl.col("reward") * 499 + 100 * random.integers(500, size=40_000)).cast(pl.Int64),
        country=pl.format("country {}", NUMBER % 50),
    )
    assert opelint.check(log).log.unit == "row"


@pytest.mark.parametrize("as_text", [False, True])
def test_of_two_unnamed_columns_the_one_that_moves_the_lift_is_the_unit(as_text):
    random = np.random.default_rng(0)
    action, user, query = (random.integers(count, size=30_000) for count in (3, 400, 900))
    taste, ease = random.choice([-0.25, 0.25], 400), random.choice([-0.1, 0.1], 900)
    reward = random.random(30_000) < 0.4 + taste[user] * (action == 2) + ease[query]
    log = pl.DataFrame(
        {"action": action, "reward": reward, "propensity": 1 / 3, "k7": user, "k8": query}
    )
    log = log.with_columns(k8=pl.format("q{}", "k8")) if as_text else log
    assert opelint.check(log).log.unit == "k7"
    assert opelint.check(log.drop("k7")).log.unit == "k8"


def split_evenly(name, values):
    value = np.random.default_rng(0).integers(values, size=40_000)
    return sound_log(40_000).with_columns(**{name: value}, action=value % 2, propensity=0.5)


def test_only_the_name_tells_stores_from_creatives_and_a_doubt_is_noted():
    assert opelint.check(split_evenly("storeId", 40)).log.unit == "storeId"
    assert opelint.check(split_evenly("store", 24)).findings[0].code == "OVL005"
    creatives, unknown = (opelint.check(split_evenly(name, 40)).log for name in ("ad_id", "k7"))
    assert (creatives.unit, creatives.notes) == ("row", [])
    assert unknown.unit == "row" and "--cluster" in unknown.notes[0]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_unit_is_found_in_a_log_written_day_by_day(tmp_path, extension):
    day, path = sound_log(140_000).with_row_index("hh"), tmp_path / f"log.{extension}"
    getattr(pl.concat([day] * 3), f"write_{extension}")(path)
    assert opelint.check(path).log.unit == "hh"
