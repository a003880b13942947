"""Each rule on its cases, and how findings combine in one report."""

import pytest

import opelint
from opelint.lint.catalogue import all_rules
from tests.logs import (
    finding,
    spoil,
    with_times,
)
from tests.rules.cases import CASES
from tests.rules.logs import LOG, LUCKY, NEW, P


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.code} {case.about}")
def test_rule(case):
    report = opelint.check(case.log, case.table, resamples=200, **case.options)
    assert case.code in report.checked
    if case.says is None:
        assert [found.message for found in report.findings if found.code == case.code] == []
        return
    found = finding(report, case.code)
    assert case.says in found.message
    assert found.severity == (case.severity or all_rules()[case.code].severity)
    assert found.remedy and found.message.endswith(found.remedy)
    if found.severity == "error":
        judged = [policy for name, policy in report.policies.items() if found.concerns(name)]
        assert {policy.verdict for policy in judged} <= {"untrusted"}
        assert report.exit_status == 1


@pytest.mark.parametrize("rule", all_rules().values(), ids=lambda rule: rule.code)
def test_every_rule_keeps_the_contract(rule):
    assert {case.says is None for case in CASES if case.code == rule.code} == {True, False}
    assert rule.summary.endswith(".") and len(rule.summary) <= 80
    assert list(rule.sections)[:3] == ["What it checks", "Why it matters", "What to do"]
    assert [name for name in rule.thresholds if f"`{name}`" not in rule.doc] == []
    assert set(rule.caused_by) < set(all_rules()) - {rule.code}


def test_all_bad_values_are_reported_in_one_run():
    log = spoil(
        spoil(spoil(LOG, "propensity", range(10, 30), -1.0), "reward", [2], None),
        "action",
        [4],
        None,
    )
    report = opelint.check(log, spoil(NEW, "probability", [1], 7.0), batch_rows=16)
    found = [(f.code, f.rows) for f in report.findings if f.code in ("LOG001", "LOG002", "POL001")]
    assert sorted(found) == [
        ("LOG001", [10, 11, 12, 13, 14]),
        ("LOG002", [2]),
        ("LOG002", [4]),
        ("POL001", [1]),
    ]
    assert "20 of 5,000" in finding(report, "LOG001").message
    assert (report.log.rows, report.log.used_rows) == (5_000, 4_978)


def test_consequences_fold_under_their_cause():
    report = opelint.check(LUCKY, NEW)
    assert [found.code for found in report.findings if found.cause is None] == ["OVL001"]
    assert {found.cause for found in report.findings} == {None, "OVL001"}


def test_a_log_alone_is_linted_and_what_could_not_run_is_listed():
    report = opelint.check(LOG)
    skipped = {skip.code: skip.reason for skip in report.skipped}
    assert (report.passed, report.policies, report.findings) == (True, {}, [])
    assert "event_id" in skipped["LOG006"]
    assert sorted([*skipped, *report.checked]) == sorted(all_rules())
    assert {"event_id", "user_id", "served_action", "row_weight"} <= {
        a.column for a in report.assumptions
    }


@pytest.mark.parametrize(
    "options", [{}, {"reward_model": "logistic", "mrdr": True}, {"by": "shop"}]
)
def test_a_log_with_no_usable_row_still_gets_every_report(options):
    report = opelint.check(
        with_times(LOG.with_columns(P.log(), shop=1)), NEW, uniform=True, **options
    )
    assert [found.code for found in report.findings if found.cause is None] == ["LOG001"]
    assert report.to_dict()["policies"]["new"]["value"]["estimate"] is None
    assert "LOG001" in report.to_text() and "LOG001" in report.to_markdown()


def test_what_cannot_be_known_is_not_counted_as_checked():
    log = LOG.with_columns(served_action=None, event_id=None)
    report = opelint.check(log, opelint.derive(LOG.reverse(), policy="greedy"))
    assert {"LOG006", "LOG010", "POL006"} <= {skip.code for skip in report.skipped}
    assert {"served_action", "event_id", "trained_on"} <= {a.column for a in report.assumptions}
