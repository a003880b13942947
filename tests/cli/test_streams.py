import os
from functools import partial

import polars as pl

NAME = "\x1b[31mred\n::error::x ##[error]y"
SPELT = r"\x1b[31mred\x0a::error::x ##\x5berror]y"


def test_an_error_spells_out_a_name_from_a_file(cli, tmp_path):
    pl.DataFrame({NAME: [1]}).write_parquet(tmp_path / "log.parquet")
    done = cli("check", tmp_path / "log.parquet")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert SPELT in done.stderr


def test_a_warning_spells_out_a_name(cli, tmp_path):
    (tmp_path / "log.csv").write_text("action,propensity,reward\n" + "a,0.5,1\nb,0.5,0\n" * 9)
    (tmp_path / "c.toml").write_text('[per-policy-ignores]\n"\\u001b\\n::a" = ["OVL001"]')
    done = cli("check", tmp_path / "log.csv", "--config", tmp_path / "c.toml")
    assert r"warning: no candidate '\x1b\x0a::a'" in done.stderr


def test_a_closed_standard_output_is_a_failure_to_run(cli):
    done = cli("rule", preexec_fn=partial(os.close, 1))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "standard output is closed" in done.stderr


def test_a_closed_standard_error_keeps_errors_out_of_the_result(cli):
    done = cli("check", "missing.csv", preexec_fn=partial(os.close, 2))
    assert (done.returncode, done.stdout) == (2, "")
