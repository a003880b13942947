import json
import os
import pty
import runpy
import subprocess
import sys
import zipfile

import pytest

import opelint
from tests.conftest import ROOT
from tests.logs import sound_log

EXAMPLES = ROOT / "examples"
NUMERIC = {"numpy", "polars", "scipy", "sklearn", "pyarrow", "pandas", "matplotlib", "dask"}


def imported(cli, *arguments):
    run = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert run.returncode == 0
    return {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}


@pytest.mark.parametrize(
    "arguments", [["--help"], ["check", "--help"], ["rule"], ["rule", "OVL001"]]
)
def test_help_and_rule_import_no_numeric_library(cli, arguments):
    modules = imported(cli, *arguments)
    assert "typer" in modules
    assert not modules & NUMERIC


def test_a_plain_check_imports_only_what_it_uses(cli):
    modules = imported(cli, "check", EXAMPLES / "logs.parquet", EXAMPLES / "policies.parquet")
    assert modules & (NUMERIC | {"scipy.stats", "jinja2"}) == {"numpy", "polars", "scipy"}


def test_the_example_has_a_clear_winner():
    report = opelint.check(EXAMPLES / "logs.parquet", EXAMPLES / "policies.parquet")
    assert (report.exit_status, report.decision.recommended) == (0, "personalised")


def test_the_failing_example_shows_one_click_deciding_ips():
    report = opelint.check(EXAMPLES / "failing/logs.parquet", EXAMPLES / "failing/policies.parquet")
    long_tail = report.policies["long_tail"]
    assert (report.exit_status, long_tail.verdict) == (1, "untrusted")
    assert long_tail.estimates["ips"].estimate > 2 * report.log.mean_reward


def test_the_ranker_example_reaches_the_true_decision():
    world = runpy.run_path(str(EXAMPLES / "make_examples.py"))
    truth = {name: world["true_ranker_value"](s) for name, s in world["RANKER_SCORES"].items()}
    files = EXAMPLES / "ranker/impressions.parquet", EXAMPLES / "ranker/scores.parquet"
    report = opelint.check(*files, logger="live", choose="softmax:0.5")
    assert (report.exit_status, report.decision.recommended) == (0, max(truth, key=truth.get))
    assert set(report.policies) == {"personalised", "fresh"}
    for name, policy in report.policies.items():
        lift = truth[name] - truth["live"]
        assert policy.lift.low < lift < policy.lift.high
        assert policy.verdict == ("better" if lift > 0 else "worse")


def damage(path):
    content = path.read_bytes()
    path.write_bytes(content[:50] + bytes(2_000) + content[2_050:])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "log.parquet"),
        (lambda path: path.write_bytes(b""), "log.parquet"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cannot read log.parquet"),
        (damage, "cannot read log.parquet"),
        (lambda path: sound_log(0).write_parquet(path), "no data rows"),
        (lambda path: sound_log().drop("action").write_parquet(path), "--action"),
    ],
    ids=["missing", "no bytes", "cut off", "damaged", "no rows", "no column"],
)
def test_what_cannot_be_checked_exits_2_with_one_message(cli, tmp_path, spoil, message):
    sound_log().write_parquet(tmp_path / "log.parquet")
    spoil(tmp_path / "log.parquet")
    run = cli("check", "log.parquet", "--uniform")
    (line,) = run.stderr.splitlines()
    assert (run.returncode, run.stdout) == (2, "")
    assert line.startswith("error: ") and message in line


def test_a_crash_exits_2_and_not_1():
    program = "import opelint, opelint.cli; opelint.check = None; opelint.cli.main()"
    run = subprocess.run(
        [sys.executable, "-c", program, "check", "x"], capture_output=True, text=True, check=False
    )
    assert run.returncode == 2
    assert run.stderr.startswith("error: internal error (TypeError")


def test_a_long_run_shows_progress_on_a_terminal_only(tmp_path):
    sound_log().write_parquet(tmp_path / "log.parquet")
    program = "import opelint.cli as c; c.progress.PATIENCE_SECONDS = 0; c.main()"
    command = [
        sys.executable,
        "-c",
        program,
        "check",
        tmp_path / "log.parquet",
        "--batch-rows",
        "2000",
    ]
    command += ["--output-format", "json"]
    screen, terminal = pty.openpty()
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True)
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert "Profiling  40%" in shown and shown.endswith("\x1b[2K")
    assert json.loads(run.stdout)["log"]["rows"] == 5_000
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    program = "import opelint.cli; print(opelint.__file__); opelint.cli.main()"
    arguments = ["check", EXAMPLES / "logs.parquet", "--uniform", "--report", "../review.md"]
    run = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        cwd=tmp_path / "site",
        capture_output=True,
        text=True,
        check=True,
    )
    assert run.stdout.startswith(str(tmp_path / "site"))
    assert "uniform" in (tmp_path / "review.md").read_text()


def test_help_spells_out_every_flag_at_80_columns(cli):
    shown = cli("check", "--help", env=os.environ | {"COLUMNS": "80"}).stdout
    assert "--estimate-propensities" in shown and "--no-NAME" in shown and "…" not in shown
