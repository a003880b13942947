"""Policies whose keys, ids or columns could be misread."""

import json
from datetime import date, datetime
from uuid import UUID

import polars as pl
import pytest

import opelint
from tests.logs import BETTER, finding, policies, sound_log
from tests.policies.test_policies import LONG, WIDE, estimates, under

LOG = sound_log(600)
UUIDS = [UUID(int=(at + 1) * 0xABCDEF0123456789ABCDEF012345678) for at in range(6)]
DAYS = pl.Series([date(2024, 3, day) for day in range(1, 7)])
TIMES = pl.Series([datetime(2024, 3, 1, hour, 0, 0, 5) for hour in range(6)])
NAMES = pl.Series([f"café {at}" for at in range(6)])
PACKED = pl.Series([each.bytes for each in UUIDS])
DASHED = pl.Series(map(str, UUIDS))


def ips(table, log=LOG, **options):
    return estimates(table, log, **options)["ips estimate"]


@pytest.mark.parametrize("log", [LOG.slice(1), LOG.tail(180)], ids=["shorter", "split"])
def test_row_numbers_of_a_longer_log_are_refused(log):
    table = under(LOG.with_row_index("row", 1).select("row"))
    message = finding(opelint.check(log, table, resamples=20), "POL004").message
    assert f"runs to 600, and this log ends at row {len(log)}" in message


def test_a_real_column_named_row_identifies_events_only_if_it_does_not_repeat():
    shelves = LOG.with_columns(row=pl.int_range(pl.len()) % 3)
    with pytest.raises(opelint.OpelintError, match="no action column"):
        opelint.check(shelves, pl.DataFrame({"row": range(3), "new": 0.2}))
    numbered = LOG.with_row_index("row", 50)
    logged = numbered.select("row", new=pl.Series(BETTER[LOG["action"]]))
    assert ips(logged, numbered) == pytest.approx(ips(LONG))


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize(
    "ids",
    [
        (DAYS, DAYS.cast(pl.Datetime("us"))),
        (DAYS.cast(pl.String), DAYS.cast(pl.Datetime("ns"))),
        (TIMES, TIMES.cast(pl.Datetime("ns"))),
        (TIMES, TIMES.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")),
        (PACKED, DASHED),
        (PACKED, DASHED.str.to_uppercase()),
        (PACKED, PACKED.bin.encode("hex")),
        (DASHED, DASHED.cast(pl.Binary)),
        (NAMES, NAMES.cast(pl.Binary)),
        (NAMES.cast(pl.Binary).bin.encode("hex"), NAMES.cast(pl.Binary)),
        (pl.Series(range(6)), pl.Series([f"{at},0" for at in range(6)])),
        (pl.Series(["3", "3,0", "3,00", "3,1", "0", "0,0"]),) * 2,
    ],
)
def test_equal_ids_match_whatever_their_types(ids, swap):
    logged, own = ids[::-1] if swap else ids
    log = LOG.with_columns(action=logged.gather(LOG["action"]))
    assert ips(LONG.with_columns(action=own), log) == pytest.approx(ips(LONG))
    log = LOG.with_columns(group=pl.concat([logged] * 100))
    assert ips(under(own.to_frame("group")), log) == pytest.approx(ips(LONG))


def test_noon_is_not_its_date_and_a_shared_column_may_be_an_accident():
    log = LOG.with_columns(day=date(2024, 3, 1))
    report = opelint.check(log, LONG.with_columns(day=datetime(2024, 3, 1, 12)), resamples=20)
    assert "--key" in str(finding(report, "POL004"))


def test_stored_records_that_took_a_decimal_comma_for_a_number_still_match():
    # Such a record is the one that the same log gives with whole numbers.
    stored = opelint.derive(LOG, policy="greedy")
    assert json.loads(stored["trained_on"][0])["format"] == 1
    log = LOG.with_columns(pl.col("action").cast(pl.String) + ",0")
    assert finding(opelint.check(log, stored, resamples=20), "POL006")


def test_a_dash_is_a_probability_of_zero():
    wide = WIDE.with_columns(one=pl.Series(["-", " - ", "–", "1", "-", "-"]))
    assert ips(wide, name="one") == pytest.approx(ips(policies(new=[0, 0, 0, 1])))


def test_a_policy_may_be_named_like_the_reward():
    assert ips(WIDE.with_columns(reward=BETTER), name="reward") == pytest.approx(ips(LONG))
    assert list(opelint.check(LOG, WIDE.with_columns(reward=0.3)).policies) == ["new"]


def test_predictions_for_the_rows_of_a_longer_log_are_refused():
    predictions = under(pl.DataFrame({"row": range(1, 602)}), WIDE.rename({"new": "prediction"}))
    with pytest.raises(opelint.OpelintError, match="runs to 601"):
        opelint.check(LOG, LONG, predictions=predictions)


def test_a_dash_among_scores_is_not_taken_for_zero():
    scores = pl.DataFrame({"action": range(6), "new": ["-", "-2", "-3", "-1", "-5", "-4"]})
    assert finding(opelint.check(LOG, scores, choose="new=greedy", resamples=20), "POL001")
