"""The summary for a terminal: the answer first, and again last, where scrolling leaves the eye."""

from collections.abc import Sequence
from dataclasses import replace

from opelint.decide.report import Candidate, Report
from opelint.render import evidence_tables, outcome_tables, wording
from opelint.render.tables import DisplayTable
from opelint.render.text_page import GAP, STYLES, TextPage

MOST_DIAGNOSED = 12
MOST_SEGMENTED = 3
MOST_SEGMENTS = 8


def summary(report: Report) -> TextPage:
    page, policies, decision = TextPage(), wording.in_order(report), report.decision
    headline = (decision.headline, f"bold {STYLES[wording.TONES[decision.outcome]]}")
    page.paragraph(headline)
    page.paragraph(decision.explanation)
    page.bullets(decision.steps)
    page.table(_bare(outcome_tables.verdicts(report, policies), keep="Lift"))
    page.blank()
    page.paragraph(wording.basis(report.log))
    _findings(page, report)
    gains = outcome_tables.gains(policies[:MOST_DIAGNOSED])
    page.table(gains.only("Candidate", "Value", "Chance of being best"))
    for policy in wording.trusted(policies)[:MOST_SEGMENTED]:
        table = outcome_tables.segments(report, policy, MOST_SEGMENTS)
        page.table(table.only("Segment", "Verdict", "Lift per row", "Rows"))
    if policies and report.log.used_rows:
        _diagnostics(page, report, policies)
    _oracle(page, report)
    _background(page, report)
    page.blank()
    page.paragraph(wording.status(report))
    page.paragraph(headline)
    return page


def _findings(page: TextPage, report: Report) -> None:
    groups = wording.group_findings(report.findings)
    for group in groups:
        page.blank()
        first, *others = group.lines()
        severity = (group.severity, STYLES[group.severity])
        page.paragraph(severity, (f" {group.title}", "bold"), GAP, first, indent=len(GAP))
        for line in others:
            page.paragraph(line, lead=GAP)
        if group.consequences:
            page.paragraph((group.explains(), "dim"), lead=GAP)
    if groups:
        page.blank()
        page.paragraph((f"'opelint rule {groups[0].rule.code}' explains a rule.", "dim"))


def _diagnostics(page: TextPage, report: Report, policies: Sequence[Candidate]) -> None:
    shown = policies[:MOST_DIAGNOSED]
    overlap = evidence_tables.overlap(shown)
    page.table(overlap.only("Candidate", "Overlap", "ESS", "Events", "Mean w", "p99 w", "Max w"))
    page.bullets(wording.advice(report))
    table = evidence_tables.estimators(report, shown)
    table = _bare(table.only("Candidate", "IPS", "SNIPS", "DM", "DR", "Switch-DR", "MRDR"))
    more = " and candidates" * (len(policies) > len(shown))
    pointer = f"--report review.html has the intervals, and the other estimators{more}."
    notes = [note for note in table.notes if report.estimates_note not in note]
    page.table(replace(table, notes=[*notes, pointer]))


def _oracle(page: TextPage, report: Report) -> None:
    if report.oracle:
        page.table(outcome_tables.oracle_values(report, MOST_DIAGNOSED))
        page.table(_bare(evidence_tables.oracle_scores(report, report.oracle)))
        page.bullets(wording.not_on_oracle(report.oracle))


def _background(page: TextPage, report: Report) -> None:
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


def _bare(table: DisplayTable, keep: str = "") -> DisplayTable:
    """Without intervals, but for one column's: 80 columns have no room for more."""
    rows = [
        [
            cell if header == keep else replace(cell, detail="")
            for header, cell in zip(table.headers, row, strict=True)
        ]
        for row in table.rows
    ]
    return replace(table, rows=rows)
