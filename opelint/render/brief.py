"""The tables and lines of the terminal's summary, cut down to what fits a screen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from opelint.decide.records import Candidate, ReportData
from opelint.facts.candidate import Segment
from opelint.render import metric_tables, outcome_tables, question, wording
from opelint.render.standing import broken_in, guardrails_cell, harmed_first, named, standing, tally
from opelint.render.tables import MARKS, Cell, DisplayTable, inline, interval_cell, verdict_cell
from opelint.words import figure, listing, quoted, shortened

MOST_CANDIDATES = 6
SIDE_BY_SIDE = 3
MOST_SEGMENTED = 3
MOST_LISTED = 3
NAME_WIDTHS = (32, 24, 18, 14)
METRIC_WIDTH = 22
HEADER_WIDTH = 14


def leading(policies: Sequence[Candidate]) -> Sequence[Candidate]:
    """Of many, only the first few: a note counts the others."""
    return policies if len(policies) <= MOST_CANDIDATES else policies[:SIDE_BY_SIDE]


def steps(report: ReportData) -> list[str]:
    """The decision's steps, but for those that only list the candidates with some verdict."""
    ranked = (report.policies[name] for name in report.ranking)
    groups = ([each.name for each in group] for group in wording.grouped(ranked, standing).values())
    # The first of a group is left out of its list if the decision is about it.
    lists = tuple(f": {quoted(names[start:], 3)}." for names in groups for start in (0, 1))
    return [step for step in report.decision.steps if not step.endswith(lists)]


def verdicts(report: ReportData, policies: Sequence[Candidate]) -> list[DisplayTable]:
    """From the fullest to the narrowest: names are shortened, and then the intervals go."""
    layouts = product((True, False), NAME_WIDTHS)
    return [_verdicts(report, policies, *layout) for layout in layouts]


def _verdicts(
    report: ReportData, policies: Sequence[Candidate], intervals: bool, name_width: int
) -> DisplayTable:
    table = outcome_tables.verdicts(report, policies)
    names = _names([policy.name for policy in policies], name_width)
    rows = [
        [
            Cell(name),
            verdict,
            lift if intervals else Cell(lift.text),
            *(Cell(each.text) for each in value),
            Cell(policy.overlap),
            Cell(_rounded(policy.weights.ess)),
            guardrails_cell(policy),
        ]
        for name, policy, (_, verdict, lift, *value) in zip(
            names, policies, table.rows, strict=True
        )
    ]
    headers = [*table.headers, "Overlap", "ESS", "Guardrails"]
    notes = [f"The first {len(policies)} of {table.title}."] * (len(rows) < len(report.policies))
    table = DisplayTable("", headers, rows, notes, labels=len(headers))
    if report.log.lacks_propensities:
        return table.only(*headers[:3])
    return table if question.has_guardrails(report.log) else table.only(*headers[:-1])


def metrics(report: ReportData, policies: Sequence[Candidate]) -> DisplayTable:
    """The further metrics of the first candidates, without intervals."""
    shown = policies[:SIDE_BY_SIDE]
    further = metric_tables.scorecard(report, shown).rows[1:]
    labels = _names([row[0].text for row in further], METRIC_WIDTH)
    rows = [
        [Cell(label + " ↓" * _less_is_better(report, row[0].text))]
        + [_result(cell) for cell in row[2:]]
        for label, row in zip(labels, further, strict=True)
    ]
    key = " (↓ less is better)" * any(_less_is_better(report, row[0].text) for row in further)
    headers = [f"Metric{key}", *_names([policy.name for policy in shown], HEADER_WIDTH)]
    return DisplayTable("", headers, rows, labels=len(headers))


def segments(report: ReportData, policies: Sequence[Candidate]) -> Iterator[str]:
    for policy in policies[:MOST_SEGMENTED]:
        if ordered := harmed_first(policy.segments):
            text = listing(map(_segment, ordered), MOST_LISTED)
            if len(ordered) > MOST_LISTED:
                text += f"; in all {tally(each.verdict for each in ordered)}"
            yield f"{named(policy)} by {report.settings.by}: {text}."


def oracle(report: ReportData) -> Iterator[str]:
    if report.oracle is None:
        return
    values = [
        f"{named(policy)} {interval_cell(policy.oracle).text}"
        for policy in outcome_tables.on_oracle(report)
        if policy.oracle
    ]
    if values:
        lead = outcome_tables.oracle_lead(report, report.oracle)
        yield " ".join([f"On the oracle: {listing(values, MOST_LISTED)}.", *lead])
    yield from wording.not_on_oracle(report.oracle)[:MOST_LISTED]


def _less_is_better(report: ReportData, metric: str) -> bool:
    return report.log.metrics[metric].metric.less_is_better


def _result(cell: Cell) -> Cell:
    """Three candidates leave no room for the longest of the verdicts."""
    is_long = cell.state == verdict_cell("inconclusive").text
    return replace(cell, detail="", state=MARKS["inconclusive"] if is_long else cell.state)


def _segment(segment: Segment) -> str:
    if segment.verdict == "untrusted":
        return f"{segment.name} (untrusted)"
    broken = broken_in(segment)
    state = segment.verdict + f", breaks {quoted(broken, 1)}" * bool(broken)
    return f"{segment.name} {inline(replace(outcome_tables.segment_lift(segment), detail=state))}"


def _names(names: Sequence[str], most: int) -> Sequence[str]:
    """Shortened, unless two would then read alike."""
    short = [shortened(name, most) for name in names]
    return short if len(set(short)) == len(set(names)) else names


def _rounded(rows: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if rows >= 0.9995 * size:
            return figure(rows / size, 2) + suffix
    return figure(rows, 2)
