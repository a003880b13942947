"""Choosing rules, and the config file."""

import json

import pytest

import opelint
from opelint import OpelintError
from tests.logs import BETTER, WORSE, policies, sound_log, spoil

TABLE = policies(new=BETTER, old=WORSE)
SOUND = sound_log()
# LOG001, an error, and DEC002 once that is accepted.
FLAWED = spoil(SOUND, "propensity", [1], 0.0)
WEAK = sound_log(click_rate=[0.001])


def run(log=FLAWED, **options):
    return opelint.check(log, TABLE, resamples=20, **options)


def codes(report):
    return sorted({finding.code for finding in report.findings})


def test_select_changes_what_is_shown_but_no_verdict():
    report = run(select="OVL")
    assert (codes(report), report.passed) == ([], True)
    assert report.policies["new"].verdict == "untrusted"
    assert "LOG001" in report.policies["new"].reason
    assert codes(run(select="OVL", extend_select="propensity-range")) == ["LOG001"]


@pytest.mark.parametrize(
    "options",
    [{"ignore": "LOG001"}, {"ignore": "ovl,log"}, {"severities": {"propensity-range": "warning"}}],
)
def test_an_accepted_fault_is_named_in_the_verdict(options):
    report = run(**options)
    new = report.policies["new"]
    assert (new.verdict, new.accepted, report.passed) == ("better", ["LOG001"], True)
    assert "accepted LOG001" in new.reason


def test_the_longer_prefix_decides_what_is_shown():
    assert codes(run(WEAK, select="OVL003", ignore="OVL")) == ["OVL003"]
    assert "OVL003" not in codes(run(WEAK, select="OVL", ignore="OVL003"))


@pytest.mark.parametrize(
    "options",
    [{"ignore": "ALL"}, {"severities": "OVL=warning"}, {"thresholds": "OVL003.min-events=0"}],
)
def test_nothing_makes_weak_overlap_trusted(options):
    assert run(WEAK, **options).policies["new"].verdict == "untrusted"


def test_ignores_per_policy():
    report = run(per_policy_ignores={"new": ["LOG001"]})
    assert [policy.verdict for policy in report.policies.values()] == ["better", "untrusted"]
    assert codes(run(SOUND, per_policy_ignores="old=DEC")) == []
    with pytest.warns(UserWarning, match="Did you mean 'old'"):
        assert codes(run(SOUND, per_policy_ignores="odl=DEC")) == ["DEC002"]


def test_stricter_settings_withdraw_trust():
    report = run(SOUND, thresholds={"low-ess": {"min_ess": 2_000}})
    assert [policy.verdict for policy in report.policies.values()] == ["untrusted", "worse"]


def test_the_gates():
    assert [run(SOUND, fail_on=level).passed for level in ("error", "warning")] == [True, False]
    assert run(fail_on="never").passed
    assert run(SOUND, require_better=True).passed
    assert not run(SOUND, require_better=True, policy="old").passed
    assert not run(require_better=True, fail_on="never").passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "low-es"}, "Did you mean 'low-ess'"),
        ({"select": "OVL099"}, "unknown rule 'OVL099' in --select"),
        ({"thresholds": "OVL001.ess=3"}, "Did you mean 'min_ess'"),
        ({"thresholds": "OVL001.min_ess=many"}, "must be a number"),
        ({"severities": "OVL001=fatal"}, "'error' or 'warning'"),
        ({"fail_on": "errors"}, "one of error, warning and never"),
        ({"sede": 1}, "Did you mean 'seed'"),
        ({"tau": "ten"}, "--tau must be a number"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(OpelintError, match=message):
        run(**options)


CONFIG = """
reward = "bought"
seed = 5
tau = 3
ignore = ["LOG001"]
report = ["out/report.json"]

[{table}thresholds]
OVL002.max-share = 0.5

[{table}per-policy-ignores]
old = ["DEC002"]
"""


@pytest.mark.parametrize("name", ["opelint.toml", "pyproject.toml"])
def test_the_nearest_file_going_upward_holds_and_flags_win(cli, tmp_path, name):
    table = "tool.opelint." if name == "pyproject.toml" else ""
    project, folder = tmp_path / "project", tmp_path / "project" / "analysis"
    folder.mkdir(parents=True)
    (tmp_path / "opelint.toml").write_text("seed = 99")
    (project / name).write_text(f"[{table[:-1]}]" * bool(table) + CONFIG.format(table=table))
    (folder / "pyproject.toml").write_text("[project]\nname = 'unrelated'")
    FLAWED.rename({"reward": "bought"}).write_parquet(folder / "log.parquet")
    TABLE.write_parquet(folder / "policies.parquet")
    done = cli(
        "check", "log.parquet", "policies.parquet", "--tau", 7, "--ignore", "EST", cwd=folder
    )
    report = json.loads((project / "out" / "report.json").read_text())
    assert done.returncode == 0
    assert (report["settings"]["seed"], report["settings"]["tau"], report["findings"]) == (5, 7, [])
    assert cli("derive", "log.parquet", "-o", "new.csv", cwd=folder).returncode == 0


def test_python_reads_a_file_only_when_asked(tmp_path, monkeypatch):
    (tmp_path / "opelint.toml").write_text("seed = 5\ntau = 3")
    monkeypatch.chdir(tmp_path)
    assert run().settings.seed == 0
    settings = run(config="opelint.toml", tau=4).settings
    assert (settings.seed, settings.tau) == (5, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fail_no = 'never'", "settings.toml: unknown setting 'fail_no'. Did you mean 'fail-on'"),
        ("seed = 'one'", "settings.toml: seed must be a whole number"),
        ("seed = ", "settings.toml is not valid TOML"),
        ("ignore = ['low-sse']", "Did you mean 'low-ess'"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(OpelintError, match=message):
        run(config=tmp_path / "settings.toml")
