"""The readers behind `opelint.check`."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import opelint

from .test_sources import WRITERS, encoded

RNG = np.random.default_rng(0)
ROWS = 400
IDS = np.array(["007", "7", "9007199254740993001", "9007199254740993002"])
LOGGER, CANDIDATE = np.array([0.125, 0.375, 0.25, 0.25]), np.array([0.5, 0.125, 0.25, 0.125])
CHOSEN = RNG.choice(4, ROWS, p=LOGGER)
CLICKS = RNG.random(ROWS) < 0.3
LOG = pl.DataFrame(
    {
        "timestamp": [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(ROWS)],
        "user_id": RNG.integers(150, size=ROWS),
        "action": IDS[CHOSEN],
        "reward": CLICKS.astype(int),
        "propensity": LOGGER[CHOSEN],
    }
)
POLICY = pl.DataFrame({"policy": "new", "action": IDS, "probability": CANDIDATE})


def results(log, policies):
    report = opelint.check(log, policies, resamples=50).to_dict()
    new = report["policies"]["new"]
    return report["log"]["rows"], new["value"], new["lift"], new["estimates"]


def as_spreadsheet(frame):
    text = frame.rename(str.title).write_csv(
        separator=";", decimal_comma=True, line_terminator="\r\n", datetime_format="%d/%m/%Y %H:%M"
    )
    return "\ufeffExport;;\r\n\r\n" + text.replace("\r\n", "\r\n;;\r\n", 3)


@pytest.fixture(scope="module")
def clean():
    return results(LOG, POLICY)


def test_the_clean_result_is_right(clean):
    ips = np.mean(CLICKS * (CANDIDATE / LOGGER)[CHOSEN])
    assert clean[3]["ips"]["estimate"] == pytest.approx(ips, abs=1e-12)


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_result(saved, clean, kind):
    log, policy = saved(encoded(kind, LOG), f"a.{kind}"), saved(encoded(kind, POLICY), f"b.{kind}")
    assert results(log, policy) == clean


def test_a_spreadsheets_export_gives_the_same_result(saved, clean):
    log = as_spreadsheet(LOG.cast({"reward": pl.Boolean}))
    assert results(saved(log), saved(as_spreadsheet(POLICY), "policy.csv")) == clean


def test_pandas_and_arrow_give_the_same_result(clean):
    assert results(LOG.to_pandas().set_index("timestamp"), POLICY.to_arrow()) == clean


@pytest.mark.parametrize(
    ("name", "events", "values"),
    [
        ("dsjson_cb.json", 23, (0.5217391, 0.1534527, 0.1690141)),
        ("cb_deferred_actions_w_activations_and_apprentice_10.json", 7, (2.714286,) * 3),
        ("cb_simple_pdrop.json", 1, (1, 1, 1)),
        ("cb_load.dat", 113, (0.3628319, 0.1242902, 0.1305874)),
        ("cb_test.ldf", 2, (-0.5, -0.3333333, -0.4)),
        ("cb_multi_cost.dat", 5, (-2.4, -0.6428571, -2.368421)),
    ],
)
def test_vowpal_wabbits_own_logs(data, name, events, values):
    report = opelint.check(data / "vw" / name, uniform=True, resamples=50).to_dict()
    ips, snips = (report["policies"]["uniform"]["estimates"][key] for key in ("ips", "snips"))
    assert report["log"]["used_rows"] == events
    found = (report["log"]["mean_reward"], ips["estimate"], snips["estimate"])
    assert found == pytest.approx(values, rel=1e-6)


def test_damage_far_into_a_file_ends_the_program_with_one_message(cli, saved):
    saved("action,reward,propensity\n" + "1,0,0.5\n" * 100_000 + "1,0,0,5\n")
    done = cli("check", "log.csv", "--uniform", timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert "log.csv, line 100,002" in done.stderr
    assert "Traceback" not in done.stderr
