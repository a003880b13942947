from xml.etree import ElementTree

import pytest

import opelint
from opelint.lint.catalogue import all_rules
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
