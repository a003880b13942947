"""JUnit XML: a test case per rule, and one for the decision. It fails when the check does."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from opelint.decide.records import FAILING, ReportData
from opelint.lint.catalogue import all_rules
from opelint.lint.rule import Rule
from opelint.render import wording
from opelint.render.escaping import printable
from opelint.render.question import has_guardrails
from opelint.words import baseline_name


def junit(report: ReportData) -> str:
    mentioned = {*report.checked, *(each.code for each in report.skipped)}
    rules = [rule for rule in all_rules().values() if rule.code in mentioned]
    cases = [_decision(report), *(_rule(report, rule) for rule in rules)]
    totals = {
        "name": "opelint",
        "tests": str(len(cases)),
        "failures": str(sum(case.find("failure") is not None for case in cases)),
        "errors": "0",
    }
    root = Element("testsuites", totals)
    skipped = sum(case.find("skipped") is not None for case in cases)
    suite = SubElement(root, "testsuite", totals, skipped=str(skipped))
    suite.extend(cases)
    _text(suite, "system-out", (f"{label}: {text}" for label, text in wording.inputs(report)))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _decision(report: ReportData) -> Element:
    case = Element("testcase", classname="opelint", name="decision")
    lines = wording.answer(report, len(report.policies))
    if wording.unmet_gate(report):
        kept = " without breaking a guardrail" * has_guardrails(report.log)
        message = printable(
            f"No candidate is proven better than {baseline_name(report.baseline)}{kept}, "
            "which --require-better asks for."
        )
        _text(case, "failure", lines, type="require-better", message=message)
    else:
        _text(case, "system-out", lines)
    return case


def _rule(report: ReportData, rule: Rule) -> Element:
    case = Element(
        "testcase", classname=f"opelint.{rule.code[:3]}", name=f"{rule.code} {rule.name}"
    )
    skips = [skip for skip in report.skipped if skip.code == rule.code]
    if rule.code not in report.checked:
        reasons = dict.fromkeys(skip.reason for skip in skips)
        SubElement(case, "skipped", message=printable("; ".join(reasons)))
        return case
    failing: list[str] = []
    remarks = [f"not run for '{skip.policy}': {skip.reason}." for skip in skips]
    for found in report.findings:
        if found.code == rule.code:
            subject = "the log" if found.policy is None else f"'{found.policy}'"
            cause = f" It follows from {found.cause}." if found.cause else ""
            line = f"{found.severity} on {subject}: {wording.finding_message(found)}{cause}"
            (failing if found.severity in FAILING[report.settings.fail_on] else remarks).append(
                line
            )
    if failing:
        _text(case, "failure", failing, type=rule.code, message=printable(failing[0]))
    if remarks:
        _text(case, "system-out", remarks)
    return case


def _text(parent: Element, tag: str, lines: Iterable[str], **attributes: str) -> None:
    SubElement(parent, tag, attributes).text = "\n".join(map(printable, lines))
