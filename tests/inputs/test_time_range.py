"""--since, --until and --trained-until, against logs that were cut beforehand."""

import json
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pyarrow.parquet as pq
import pytest

import opelint
from opelint.errors import OpelintError
from tests.logs import BETTER, WORSE, finding, policies, sound_log, spoil, with_events

START = datetime(2024, 3, 10)
TIME = pl.col("timestamp")
LOG = with_events(sound_log(2_400)).with_columns(
    timestamp=pl.Series([START + timedelta(minutes=6 * row) for row in range(2_400)])
)
TABLE = policies(new=BETTER, old=WORSE)
RANGE = {"since": "2024-03-13", "until": "2024-03-15"}
CUT = LOG[720:1_440]


def check(log=LOG, table=TABLE, **options):
    return opelint.check(log, table, resamples=10, **options)


@pytest.mark.parametrize(
    "stored",
    [
        TIME,
        TIME.dt.cast_time_unit("ms"),
        TIME.dt.cast_time_unit("ns").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
        TIME.dt.date(),
        TIME.dt.epoch("s"),
        TIME.dt.strftime("%d/%m/%Y %H:%M"),
    ],
)
def test_a_range_equals_the_log_cut_beforehand(stored):
    found, expected = check(LOG.with_columns(stored), **RANGE), check(CUT)
    assert found.log.rows == 720
    assert found.policies["new"].lift == expected.policies["new"].lift
    assert "Only rows from 2024-03-13T00:00:00+00:00 up to" in found.log.notes[0]


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"since": "2d"}, 481),
        ({"since": "1w"}, 1_681),
        ({"since": "1h", "until": "2024-03-11"}, 11),
        ({"until": date(2024, 3, 10)}, 240),
        ({"until": 20240310}, 240),
        ({"until": "2024-03-11 00:00"}, 241),
        ({"until": "2024-03-11T02:00:00+02:00"}, 241),
        ({"until": datetime(2024, 3, 11)}, 241),
        ({"until": int(datetime(2024, 3, 11, tzinfo=UTC).timestamp())}, 241),
        ({"since": "19/03/2024"}, 240),
    ],
)
def test_spellings(options, rows):
    assert check(table=None, **options).log.rows == rows


def test_row_groups_and_files_outside_the_range_are_not_read(tmp_path):
    log = spoil(LOG, "reward", [1_000], None)
    for number, part in enumerate(log.iter_slices(960)):
        path = tmp_path / f"{number}.parquet"
        part.write_parquet(path, row_group_size=240)
        data, metadata = bytearray(path.read_bytes()), pq.read_metadata(path)
        for group in [[1, 2], [], [0, 1]][number]:
            for column in map(metadata.row_group(group).column, range(log.width)):
                start = column.dictionary_page_offset or column.data_page_offset
                data[start : start + column.total_compressed_size] = (
                    b"\xff" * column.total_compressed_size
                )
        path.write_bytes(data)
    with pytest.raises(OpelintError):
        check(tmp_path)
    found = check(tmp_path, **RANGE)
    assert found.log.rows == 720
    assert found.log.faults["reward"].rows == [1_000]


def test_rows_are_cited_as_in_the_file_and_timeless_ones_are_counted(tmp_path):
    log = spoil(spoil(LOG, "propensity", [3, 800, 1_400], 7.0), "timestamp", [5, 790], None)
    for number, part in enumerate(log.iter_slices(500)):
        part.write_csv(tmp_path / f"{number}.csv")
    found = check(tmp_path, **RANGE).log
    assert found.faults["propensity"].rows == [800, 1_400]
    assert "Rows without a readable time, which are left out: 2." in found.notes


def test_a_per_event_policy_may_cover_more_rows_but_not_by_number():
    table = LOG.select("event_id", action=pl.col("event_id") % 6)
    found, expected = (check(log, table, **RANGE) for log in (LOG, CUT))
    assert found.policies["candidate"].lift == expected.policies["candidate"].lift
    assert found.findings == check(CUT, table[720:1_440]).findings
    with pytest.raises(OpelintError, match="keyed by 'row'"):
        check(table=table.select("action", row=pl.col("event_id") - 99), **RANGE)


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (LOG.drop("timestamp"), {"since": "2d"}, "--since needs timestamps"),
        (LOG.with_columns(timestamp=pl.lit("soon")), {"since": "2d"}, "no readable time"),
        (LOG, {"since": "2025-01-01"}, "has no rows from 2025.* runs from 2024-03-10"),
        (LOG, {"since": "2024-03-15", "until": "2024-03-12"}, "is after --until"),
        (LOG, {"since": "14"}, "--since must be a time"),
        (LOG, {"until": "2d"}, "--until must be a time"),
        (LOG, {"since": "03/04/2024"}, "--date-order"),
        (LOG, {"trained_until": "nwe=2024-03-01"}, "Did you mean 'new'"),
        (LOG, {"trained_until": ["2024-03-01", "2024-03-02"]}, "twice"),
    ],
)
def test_refusals(log, options, message):
    with pytest.raises(OpelintError, match=message):
        check(log, **options)


def test_a_declared_cutoff_fires_until_its_remedy_is_taken():
    report = check(trained_until=["2024-03-01", "new=2024-03-12"])
    assert "--since 2024-03-13T00:00:00+00:00" in str(finding(report, "POL006"))
    assert report.policies["new"].verdict == "untrusted" != report.policies["old"].verdict
    assert finding(check(trained_until=START), "POL006")
    cleared = check(trained_until=date(2024, 3, 12), since="2024-03-13T00:00:00+00:00")
    assert "POL006" not in [each.code for each in cleared.findings]
    assumed = "trained or chosen on this log"
    assert assumed not in str(cleared.to_dict())
    assert assumed in str(check(trained_until={"new": "2024-03-01"}).to_dict())
    assert (
        check(policy="new", trained_until="old=2024-03-12").policies["new"].verdict != "untrusted"
    )


def test_settings_file_command_line_and_plan(cli, tmp_path):
    LOG.write_csv(tmp_path / "log.csv")
    (tmp_path / "opelint.toml").write_text("since = 2024-03-13\ntrained-until = 2024-03-01\n")
    done = cli("plan", "log.csv", "--uniform", "--until", "2024-03-15", "--output-format", "json")
    assert json.loads(done.stdout)["rows"] == 720


def test_other_logs_are_left_whole():
    earlier = sound_log(600, logger=[1] * 6, seed=1)
    assert check(oracle=earlier, train=earlier, **RANGE).oracle.rows == 600


def test_impressions_keep_their_numbers():
    log = spoil(LOG, "propensity", [800], 7.0).drop("event_id")
    log = log.with_columns(
        action=pl.concat_list("action", pl.col("action") + 6), reward=pl.concat_list("reward", 0.0)
    )
    found = check(log, None, **RANGE).log
    assert (found.rows, found.faults["propensity"].rows) == (1_440, [800])
