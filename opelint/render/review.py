"""The fixed review, as Markdown and as HTML. `templates/review/body.jinja` is the text of both."""

from collections.abc import Mapping

from opelint.decide.records import ReportData
from opelint.options.check import MAX_CANDIDATES
from opelint.render import (
    evidence_tables,
    metric_tables,
    outcome_tables,
    question,
    standing,
    wording,
)
from opelint.render.tables import MARKS
from opelint.render.templating import render
from opelint.words import baseline_name

STEP_SUMMARY_BYTES = 2**20
"""GitHub's limit."""


def markdown(report: ReportData) -> str:
    """With very long names, fewer candidates are listed, so that it fits GitHub's step summary."""
    for most in (MAX_CANDIDATES, 50, 12, 1):
        text = _review("review/page.md.jinja", report, most, {})
        if len(text.encode()) <= STEP_SUMMARY_BYTES:
            break
    return text


def html(report: ReportData) -> str:
    from opelint.render.charts import charts

    return _review("review/page.html.jinja", report, MAX_CANDIDATES, charts(report))


def _review(template: str, report: ReportData, most: int, charts: Mapping[str, object]) -> str:
    tone = wording.TONES[report.decision.outcome]
    return render(
        template,
        report=report,
        policies=standing.in_order(report)[:most],
        most=most,
        baseline=baseline_name(report.baseline),
        charts=charts,
        tone=tone,
        mark=MARKS[tone] if report.policies else "",
        wording=wording,
        outcomes=outcome_tables,
        evidence=evidence_tables,
        metrics=metric_tables,
        question=question,
        standing=standing,
    )
