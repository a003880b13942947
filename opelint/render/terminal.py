"""A check in a terminal: a summary for people in a hurry, and the full tables for --verbose."""

from collections.abc import Sequence
from dataclasses import replace

from opelint.decide.records import Candidate, ReportData
from opelint.render import (
    brief,
    evidence_tables,
    metric_tables,
    outcome_tables,
    question,
    reliance,
    wording,
)
from opelint.render.standing import in_order, trusted
from opelint.render.text_page import GAP, STYLES, TextPage

MOST_DIAGNOSED = 12
MOST_SEGMENTED = 3
MOST_SEGMENTS = 8
SIDE_BY_SIDE = 2
"""How many candidates' metrics fit in a line, with their intervals."""


def summary(report: ReportData) -> TextPage:
    page, policies = TextPage(), in_order(report)
    _decision(page, report, brief.steps(report))
    shown = brief.leading(policies)
    if shown:
        layouts = brief.verdicts(report, shown)
        page.table(next(filter(page.fits, layouts), layouts[-1]))
        page.table(brief.metrics(report, trusted(shown)))
    page.blank()
    page.paragraph((f"{question.sentence(report)} {wording.basis(report.log)}", "dim"))
    for line in reliance.lines(report, trusted(shown)):
        page.paragraph((line, "dim"))
    for line in (*brief.segments(report, trusted(shown)), *brief.oracle(report)):
        page.paragraph(line, indent=len(GAP))
    groups = wording.group_findings(report.findings)
    if groups:
        page.blank()
    for group in groups:
        _finding(page, group, [" ".join([*group.lines(most=1), group.explains()])])
    page.blank()
    for note in (*report.log.notes, *wording.acceptances(report)):
        page.paragraph(("Note: ", "bold"), note, indent=len(GAP))
    if assumed := wording.assumed_briefly(report):
        page.paragraph(("Assumed: ", "bold"), assumed, indent=len(GAP))
    page.paragraph(wording.status(report), (" --verbose shows more.", "dim"))
    return page


def full(report: ReportData) -> TextPage:
    """The answer first, and again last, where scrolling leaves the eye."""
    page, policies = TextPage(), in_order(report)
    _decision(page, report, report.decision.steps)
    verdicts = outcome_tables.verdicts(report, policies)
    page.table(verdicts.only("Candidate", "Verdict", "Lift"))
    _metrics(page, report, trusted(policies)[:MOST_DIAGNOSED])
    page.blank()
    page.paragraph(f"{question.sentence(report)} {wording.basis(report.log)}")
    _findings(page, report)
    gains = outcome_tables.gains(policies[:MOST_DIAGNOSED])
    page.table(gains.only("Candidate", "Value", "Chance of being best"))
    for policy in trusted(policies)[:MOST_SEGMENTED]:
        table = outcome_tables.segments(report, policy, MOST_SEGMENTS)
        page.table(table.only("Segment", "Verdict", "Guardrails", "Lift", "Rows"))
    if policies and report.log.used_rows:
        _diagnostics(page, report, policies)
    _oracle(page, report)
    _background(page, report)
    page.blank()
    page.paragraph(wording.status(report))
    _headline(page, report)
    return page


def _headline(page: TextPage, report: ReportData) -> None:
    decision = report.decision
    page.paragraph((decision.headline, f"bold {STYLES[wording.TONES[decision.outcome]]}"))


def _decision(page: TextPage, report: ReportData, steps: Sequence[str]) -> None:
    if report.settings.title:
        page.heading(report.settings.title)
    _headline(page, report)
    page.paragraph(f"{report.decision.explanation} {question.ab_test(report)}")
    page.bullets(steps)


def _metrics(page: TextPage, report: ReportData, policies: Sequence[Candidate]) -> None:
    for start in range(0, len(policies), SIDE_BY_SIDE):
        table = metric_tables.scorecard(report, policies[start : start + SIDE_BY_SIDE])
        page.table(replace(table, notes=[]) if policies[start + SIDE_BY_SIDE :] else table)


def _finding(page: TextPage, group: wording.FindingGroup, lines: Sequence[str]) -> None:
    severity = (group.severity, STYLES[group.severity])
    page.paragraph(severity, (f" {group.title}", "bold"), GAP, lines[0], indent=len(GAP))
    for line in lines[1:]:
        page.paragraph(line, lead=GAP)


def _findings(page: TextPage, report: ReportData) -> None:
    groups = wording.group_findings(report.findings)
    for group in groups:
        page.blank()
        _finding(page, group, group.lines())
        if group.consequences:
            page.paragraph((group.explains(), "dim"), lead=GAP)
    if groups:
        page.blank()
        page.paragraph((f"'opelint rule {groups[0].rule.code}' explains a rule.", "dim"))


def _diagnostics(page: TextPage, report: ReportData, policies: Sequence[Candidate]) -> None:
    shown = policies[:MOST_DIAGNOSED]
    overlap = evidence_tables.overlap(shown)
    page.table(overlap.only("Candidate", "Overlap", "ESS", "Events", "Mean w", "p99 w", "Max w"))
    page.bullets(wording.advice(report))
    table = evidence_tables.estimators(report, shown)
    table = table.only("Candidate", "IPS", "SNIPS", "DM", "DR", "Switch-DR", "MRDR")
    more = " and candidates" * (len(policies) > len(shown))
    pointer = f"--report review.html has the intervals, and the other estimators{more}."
    notes = [note for note in table.notes if report.estimates_note not in note]
    page.table(replace(table.without_details(), notes=[*notes, pointer]))


def _oracle(page: TextPage, report: ReportData) -> None:
    if report.oracle:
        page.table(outcome_tables.oracle_values(report, MOST_DIAGNOSED))
        page.table(evidence_tables.oracle_scores(report, report.oracle).without_details())
        page.bullets(wording.not_on_oracle(report.oracle))


def _background(page: TextPage, report: ReportData) -> None:
    page.heading("Inputs")
    facts = list(wording.inputs(report))
    width = max(len(label) for label, _ in facts)
    for label, text in facts:
        page.paragraph(text, lead=f"{GAP}{label:<{width}}{GAP}")
    lists = {
        "Rules that did not run": wording.not_run(report),
        "Assumed": wording.assumptions(report),
    }
    for title, lines in lists.items():
        if lines:
            page.heading(title)
            page.bullets(lines)
