import importlib
import os

import polars as pl
import pytest

import opelint
from opelint import OpelintError
from opelint.api import study

splitting = importlib.import_module("opelint.api.split")
HEADER = "timestamp,action,propensity,reward\n"
ROWS = "".join(f"{1_700_000_000 + n},{n % 2},0.5,{n % 3 // 2}\n" for n in range(60))


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(HEADER + ROWS)
    os.utime(tmp_path / "log.csv", (0, 0))
    return tmp_path / "log.csv"


def before(monkeypatch, module, name, action):
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: (action(*given), real(*given))[1])


@pytest.mark.parametrize("source", ["log.csv", "*.csv"])
def test_a_log_replaced_by_one_as_long_is_refused(log, monkeypatch, source):
    other = HEADER + ROWS.replace(",0\n", ",1\n", 5)
    before(monkeypatch, study, "second_pass", lambda *_: log.write_text(other))
    with pytest.raises(OpelintError, match=r"log\.csv changed while"):
        opelint.check(log.parent / source, uniform=True)


def test_split_refuses_a_growing_log(log, monkeypatch):
    before(monkeypatch, splitting, "_early_rows", lambda *_: log.write_text(HEADER + ROWS * 2))
    with pytest.raises(OpelintError, match=r"log\.csv changed while"):
        opelint.split(log, train=log.with_name("a.csv"), test=log.with_name("b.csv"))
    assert list(log.parent.iterdir()) == [log]


def test_an_interrupted_split_keeps_the_old_pair(log, monkeypatch):
    train, test = log.with_name("a.csv"), log.with_name("b.csv")
    for path in (train, test, log.with_name(".0123abcd.a.csv")):
        path.write_text("old")

    def interrupt(frame, path, scratch):
        if path == test:
            raise KeyboardInterrupt

    before(monkeypatch, splitting, "write_scratch", interrupt)
    with pytest.raises(KeyboardInterrupt):
        opelint.split(log, train=train, test=test)
    assert train.read_text() == test.read_text() == "old"
    assert set(log.parent.iterdir()) == {log, train, test}


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_split_spells_binary_ids_in_text_files(log, name, capfd):
    ids = pl.lit(b"\xff\x01")
    rows = pl.read_csv(log).with_columns(
        event_id=pl.col("timestamp").cast(pl.String).cast(pl.Binary), user_id=ids
    )
    rows = rows.with_columns(seen=pl.concat_list(pl.struct(id="user_id")))
    opelint.split(rows, train=log.with_name(name))
    assert log.with_name(name).read_text().splitlines()[1].count("ff01") == 2
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("command", "home", "step", "options"),
    [
        ("derive", "opelint.api.derive", "take_fingerprint", {}),
        ("replay", "opelint.lab.replay.command", "read_history", {"bandit": "random"}),
    ],
)
def test_no_policy_is_written_from_a_log_that_changed(
    log, monkeypatch, command, home, step, options
):
    other = HEADER + ROWS.replace(",0\n", ",1\n", 5)
    before(monkeypatch, importlib.import_module(home), step, lambda *_: log.write_text(other))
    with pytest.raises(OpelintError, match=r"log\.csv changed while"):
        getattr(opelint, command)(log, output=log.with_name("out.csv"), **options)
    assert list(log.parent.iterdir()) == [log]
