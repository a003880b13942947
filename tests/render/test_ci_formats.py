import html
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import opelint
from opelint.lint.catalogue import all_rules
from tests.conftest import ROOT
from tests.render import runs


def cases(xml, having):
    found = ElementTree.fromstring(xml).iter("testcase")
    return [case.get("name").split()[0] for case in found if case.find(having) is not None]


@pytest.mark.parametrize("run", runs.RUNS)
def test_junit_fails_when_the_check_does_and_counts_right(run):
    xml = runs.rendered(run, "junit")
    suite = ElementTree.fromstring(xml).find("testsuite")
    assert bool(cases(xml, "failure")) == (not runs.report(run).passed)
    assert int(suite.get("tests")) == len(suite.findall("testcase")) >= len(all_rules())
    assert int(suite.get("failures")) == len(cases(xml, "failure"))
    assert int(suite.get("skipped")) == len(cases(xml, "skipped"))


@pytest.mark.parametrize(
    ("options", "failures"),
    [
        ({}, ["OVL001"]),
        ({"fail_on": "warning"}, ["OVL001", "DEC002"]),
        ({"fail_on": "never"}, []),
        ({"fail_on": "never", "require_better": True, "policy": ["timid"]}, ["decision"]),
    ],
)
def test_junit_follows_the_gates(options, failures):
    report = opelint.check(runs.log(), runs.FOUR, select=["OVL001", "DEC002"], **options)
    assert cases(report.to_junit(), "failure") == failures


def test_a_rule_that_did_not_run_has_not_passed():
    xml = runs.rendered("failing", "junit")
    assert "LOG010" in cases(xml, "skipped")
    assert "not run for 'long_tail'" in xml


@pytest.mark.parametrize("format", ["text", "markdown", "html", "junit", "github"])
def test_every_output_counts_unused_rows_and_lists_the_mapping(format):
    report = runs.report("some unusable")
    log = replace(report.log, left_out={"checkpoints": 3}, notes=["A title was skipped."])
    text = " ".join(html.unescape(replace(report, log=log).render(format)).split())
    for fact in ["7 cannot be used", "checkpoints (3)", "A title was skipped.", "reward=reward"]:
        assert fact in text


def test_annotations_are_one_per_cause():
    titles = [line.split("::")[1] for line in runs.rendered("four", "github").splitlines()]
    assert titles == [
        "notice title=opelint%3A A/B test 'bold'.",
        "notice title=opelint%3A What was checked",
        "error title=opelint%3A OVL001 low-ess",
        "warning title=opelint%3A DEC002 worse-than-logging",
    ]


def test_an_unmet_gate_is_an_error_annotation():
    assert "::error title=opelint%3A Keep the logging policy.::" in runs.rendered("costs", "github")


def test_no_finding_is_lost_to_githubs_limit_of_ten():
    report = runs.report("four")
    findings = [replace(report.findings[0], code=code) for code in all_rules()]
    output = replace(report, findings=findings).to_github()
    errors = [line for line in output.splitlines() if line.startswith("::error")]
    assert len(errors) == 10
    assert all(f"{rule.code} {rule.name}" in "".join(errors) for rule in all_rules().values())


def test_the_documented_settings_do_what_they_say(tmp_path):
    [settings] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)
    (tmp_path / "opelint.toml").write_text(settings)
    report = opelint.check(*runs.FAILING, config=tmp_path / "opelint.toml")
    found = {finding.code: finding for finding in report.findings}
    assert "(limit 50)" in found["OVL001"].message
    assert found["OVL002"].severity == "error"
    assert report.policies["long_tail"].accepted == ["OVL003"]
    assert (tmp_path / "review/review.html").is_file()
