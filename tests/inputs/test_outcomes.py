"""--outcomes and --window, against a reference that takes one outcome at a time."""

import numpy as np
import polars as pl
import pytest

import opelint
from opelint.errors import OpelintError
from opelint.inputs.checked_log import open_checked_log
from opelint.options.check import CheckOptions
from tests.logs import BETTER, policies, sound_log, spoil, with_events

START, DAY = 1_700_000_000, 86_400
RANDOM = np.random.default_rng(0)
LOG = with_events(sound_log(1_000).drop("reward")).with_columns(
    timestamp=START + RANDOM.permutation(1_000) * 864, user_id=RANDOM.integers(300, size=1_000)
)
OUTCOMES = LOG.sample(400, with_replacement=True, seed=0).select(
    "event_id",
    "user_id",
    timestamp=pl.col("timestamp") + pl.Series(RANDOM.integers(-DAY // 8, 2 * DAY, size=400)),
    revenue=RANDOM.integers(1, 50, size=400),
)
OUTCOMES = OUTCOMES.filter(pl.col("timestamp") < START + 9 * DAY)


def opened(log=LOG, outcomes=OUTCOMES, **options):
    given = {"outcomes": outcomes, "window": "1d"} | options
    found, _ = open_checked_log(log, CheckOptions.parse(given))
    return found, pl.concat(found.table.parts).collect()


def reference(outcomes, key, first=0, last=2**40):
    events, sums = LOG.to_dicts(), dict.fromkeys(LOG["event_id"], 0)
    for outcome in outcomes.to_dicts():
        time = outcome["timestamp"]
        before = [
            each for each in events if each[key] == outcome[key] and each["timestamp"] <= time
        ]
        event = max(before, key=lambda each: each["timestamp"], default=None)
        if event and time - event["timestamp"] <= DAY:
            sums[event["event_id"]] += outcome.get("revenue", 1)
    last = min(last, outcomes["timestamp"].max() - DAY)
    return [(e["event_id"], sums[e["event_id"]]) for e in events if first <= e["timestamp"] <= last]


@pytest.mark.parametrize("key", ["event_id", "user_id"])
@pytest.mark.parametrize("ends", [(), (START + 2 * DAY, START + 5 * DAY)])
@pytest.mark.parametrize("metric", ["revenue", "outcomes"])
def test_sums_equal_the_reference(key, ends, metric):
    outcomes = OUTCOMES.select(key, "timestamp", *["revenue"] * (metric == "revenue"))
    as_text = outcomes.with_columns(pl.format("{}.0", key).alias(key))
    limits = dict(zip(("since", "until"), ends, strict=False))
    log, rows = opened(list(LOG.iter_slices(300)), as_text, **limits)
    assert log.goal.name == metric
    assert rows.select("event_id", metric).rows() == reference(outcomes, key, *ends)


def test_notes_count_what_became_of_each():
    log = pl.DataFrame({"event_id": [1, 2, 3], "timestamp": [START, START, START + 3 * DAY]})
    times = [START + delay for delay in (DAY, DAY, DAY + 1, -1, 5, 3 * DAY + 1)]
    outcomes = pl.DataFrame({"event_id": [1, 1, 2, 2, 9, 3], "converted_at": times})
    found, rows = opened(log.with_columns(action=1, propensity=0.5), outcomes)
    assert rows["outcomes"].to_list() == [2, 0]
    for words in (
        "33% came after the window",
        "match no event, and are not used: 1, first in row 5",
        "before their event, and are not used: 1, first in row 4",
        "summed all the same: 1, first in row 2",
        "whole window, which are left out: 1.",
    ):
        assert words in " ".join(found.notes)


@pytest.mark.parametrize("as_lists", [False, True])
def test_an_outcome_goes_to_the_slot_that_it_names(as_lists):
    log = pl.DataFrame({"event_id": [1, 2], "action": [[0, 8], [8, 0]], "position": [[1, 2]] * 2})
    log = log.with_columns(timestamp=START, propensity=0.5)
    log = log if as_lists else log.explode("action", "position")
    outcomes = pl.DataFrame({"event_id": [1, 2], "item_id": 8, "ts": [START + 9, START + 2 * DAY]})
    assert opened(log, outcomes)[1]["outcomes"].to_list() == [0, 1, 0, 0]
    found, rows = opened(log, outcomes.drop("item_id"))
    assert rows["outcomes"].to_list() == [1, 1, 0, 0]
    assert "copied to its event's slots" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": None}, "--outcomes needs --window"),
        ({"outcomes": None}, "--window needs --outcomes"),
        ({"window": 7}, "must be a span"),
        ({"window": "2w"}, "no event has had its whole window"),
        ({"reward": "propensity"}, "no metric comes from"),
        ({"log": LOG.drop("timestamp")}, "--outcomes needs timestamps"),
        ({"outcomes": OUTCOMES.drop("timestamp")}, "no column is the time"),
        ({"outcomes": OUTCOMES.with_columns(paid_at="timestamp")}, "could each be the time"),
        ({"outcomes": OUTCOMES.drop("event_id", "user_id")}, "shares no key"),
        ({"outcomes": OUTCOMES.with_columns(-pl.col("event_id"))}, ": 0 of .* match an event"),
        ({"outcomes": OUTCOMES.with_columns(pl.col("timestamp") - 2 * DAY)}, "before their event"),
        ({"outcomes": OUTCOMES.with_columns(pl.col("timestamp") // DAY * DAY)}, "only dates"),
        ({"outcomes": OUTCOMES.filter(pl.col("timestamp") > START + 5 * DAY)}, "could only get 0"),
        ({"outcomes": OUTCOMES.with_columns(revenue=None), "reward": "revenue"}, "every row"),
        ({"outcomes": spoil(OUTCOMES, "revenue", [4], "x")}, "row 4, column 'revenue'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(OpelintError, match=message):
        opened(**options)


def test_a_check_with_metrics_from_both_tables_cites_the_files_rows():
    row = LOG["timestamp"][900:].arg_min() + 901
    log = spoil(LOG, "propensity", [row], 7.0).with_columns(click=pl.col("event_id") % 2)
    options = {"metric": "revenue/outcomes", "guardrail": "revenue:2%", "key": "event_id"}
    report = opelint.check(log, policies(new=BETTER), outcomes=OUTCOMES, window="1d", **options)
    assert list(report.log.metrics) == ["click", "revenue/outcomes", "revenue"]
    assert report.log.faults["propensity"].rows == [row]


def test_no_report_overwrites_the_outcomes(tmp_path):
    OUTCOMES.write_ndjson(path := tmp_path / "outcomes.json")
    with pytest.raises(OpelintError, match="input"):
        opelint.check(LOG, outcomes=path, window="1d", report=[path])


def test_a_date_in_the_future_does_not_make_young_events_old():
    found, rows = opened(outcomes=spoil(OUTCOMES, "timestamp", [3], 32_503_680_000))
    assert rows["event_id"].equals(opened()[1]["event_id"])
    assert "dated in the future: 1, first in row 3" in " ".join(found.notes)
