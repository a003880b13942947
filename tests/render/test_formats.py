import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import opelint
from opelint import OpelintError
from tests.conftest import ROOT
from tests.render import runs

FILES = {"r.html": "html", "r.md": "markdown", "r.json": "json", "R.XML": "junit"}


def test_another_process_writes_the_same_bytes(cli, tmp_path):
    reports = [argument for name in FILES for argument in ("--report", f"out/{name}")]
    done = cli("check", *runs.FAILING, *reports, "--output-format", "GitHub")
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout == runs.rendered("failing", "github")
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert written == {
        name: runs.rendered("failing", kind).encode() for name, kind in FILES.items()
    }


def test_a_plain_check_imports_no_page_library(cli):
    done = cli("check", *runs.EXAMPLE, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "A/B test 'personalised'.")
    assert "rich.console" in imported
    assert not imported & {"jinja2", "matplotlib", "rich.markdown", "xml.etree"}


def test_python_writes_reports_too(tmp_path):
    report = opelint.check(runs.log(), report=tmp_path / "r.json")
    assert json.loads((tmp_path / "r.json").read_text()) == report.to_dict()
    assert str(report) == report.to_text()


def test_an_unknown_extension_is_refused_before_any_input_is_read():
    with pytest.raises(OpelintError, match=r"r\.pdf.*\.html, \.md, \.json and \.xml"):
        opelint.check("absent.parquet", report=["r.md", "r.pdf"])


def test_an_unknown_format_suggests_the_nearest():
    with pytest.raises(OpelintError, match="Did you mean 'markdown'"):
        runs.report("one").render("markdwn")


def test_saving_never_overwrites_an_input(tmp_path):
    path = tmp_path / "log.json"
    runs.log().write_ndjson(path)
    before = path.read_bytes()
    with pytest.raises(OpelintError, match="is an input"):
        opelint.check(path, log_format="jsonl").save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("mishap", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), OpelintError)],
)
def test_a_write_that_stops_halfway_leaves_the_old_report(tmp_path, monkeypatch, mishap, raised):
    def half(path, text, **_):
        path.write_bytes(text[:100].encode())
        raise mishap

    path = tmp_path / "r.json"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_text", half)
    with pytest.raises(raised):
        runs.report("one").save(path)
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize(("inputs", "status"), [(runs.EXAMPLE, 0), (runs.FAILING, 1)])
def test_a_closed_pipe_keeps_the_exit_status_and_the_report(cli, tmp_path, inputs, status):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        how = {"capture_output": False, "stdout": pipe, "stderr": subprocess.PIPE}
        done = cli("check", *inputs, "--report", "r.json", **how)
    assert (done.returncode, done.stderr) == (status, "")
    assert json.loads((tmp_path / "r.json").read_text())["passed"] == (status == 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_standard_output_is_a_clear_failure(cli):
    with Path("/dev/full").open("w") as full:
        done = cli(
            "check", *runs.FAILING, capture_output=False, stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 2
    assert done.stderr == "error: cannot write to standard output: No space left on device.\n"


def test_the_documented_settings_do_what_they_say(tmp_path):
    [settings] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)
    (tmp_path / "opelint.toml").write_text(settings)
    report = opelint.check(*runs.FAILING, config=tmp_path / "opelint.toml")
    found = {finding.code: finding for finding in report.findings}
    assert "(limit 50)" in found["OVL001"].message
    assert found["OVL002"].severity == "error"
    assert report.policies["long_tail"].accepted == ["OVL003"]
    assert (tmp_path / "review/review.html").is_file()
