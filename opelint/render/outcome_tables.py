"""The tables that say what candidates are worth. They withhold what is untrusted."""

import math
from collections.abc import Sequence
from dataclasses import replace

from opelint.decide.records import Candidate, ReportData
from opelint.facts.candidate import Driver, Segment
from opelint.facts.interval import Interval
from opelint.facts.oracle import Contribution, OracleFacts
from opelint.render import question, wording
from opelint.render.reliance import WHOLE_LOG, has_stretch
from opelint.render.standing import (
    Standing,
    caveat,
    guardrails_cell,
    harmed_first,
    named,
    standing,
    standing_cell,
    tally,
    trusted,
)
from opelint.render.tables import (
    WITHHELD,
    Bar,
    Cell,
    DisplayTable,
    chance,
    figures,
    inline,
    interval_cell,
    lift_cell,
    share_of,
    verdict_cell,
)
from opelint.words import baseline_name

_MEANINGS: dict[Standing, str] = {
    "inconclusive": "Inconclusive: this log cannot tell whether it is better or worse.",
    "ruled out": "Ruled out: it breaks a guardrail, whatever it does for the goal.",
    "untrusted": "Untrusted: its estimate is not usable, which does not make it worse.",
}


def verdicts(report: ReportData, policies: Sequence[Candidate]) -> DisplayTable:
    bars = _bars(trusted(policies))
    rows = []
    for policy in policies:
        lift, value = Cell(WITHHELD, next(iter(policy.errors), "weak overlap")), Cell("")
        if policy.verdict != "untrusted":
            lift = replace(lift_cell(policy.lift, policy.relative_lift), bar=bars.get(policy.name))
            value = interval_cell(policy.value)
        rows.append([Cell(policy.name), standing_cell(policy), lift, value])
    given = [standing(policy) for policy in report.policies.values()]
    notes = [meaning for each, meaning in _MEANINGS.items() if each in given]
    if bars:
        goal = report.log.goal
        lift_is = (
            f"Lift is its change from the {inline(interval_cell(report.baseline_value))} of "
            f"{baseline_name(report.baseline)}."
        )
        notes.insert(
            0,
            f"Value is {question.measure(goal)}{', where less is better' * goal.less_is_better}. "
            f"{WHOLE_LOG if has_stretch(report) else lift_is} Ranges are 95% intervals.",
        )
    title = f"{len(given)} candidates: {tally(given)}" if given[1:] else "The candidate"
    headers = ["Candidate", "Verdict", "Lift", "Value"]
    table = DisplayTable(
        title, headers, rows, notes + wording.acceptances(report), labels=len(headers)
    )
    return table if trusted(policies) else table.only(*headers[:-1])


def gains(policies: Sequence[Candidate]) -> DisplayTable:
    shown = trusted(policies)
    rows = [
        [
            Cell(named(policy)),
            interval_cell(policy.value),
            interval_cell(policy.lift, signed=True),
            Cell(chance(policy.chance_best_trusted)),
        ]
        for policy in shown
    ]
    headers = ["Candidate", "Value", "Absolute lift", "Chance of being best"]
    table = DisplayTable("Values of the trusted candidates", headers, rows)
    if len(shown) == 1:
        return table.only(*headers[:-1])
    note = "The chance is the share of resamples in which it leads them on the goal alone."
    return replace(table, notes=[note])


def comparisons(report: ReportData, policies: Sequence[Candidate]) -> DisplayTable:
    names = {policy.name: named(policy) for policy in trusted(policies)}
    rows = [
        [
            Cell(names[pair.first]),
            Cell(names[pair.second]),
            interval_cell(pair.difference, signed=True),
            Cell(chance(pair.chance_first_wins)),
        ]
        for pair in report.comparisons
        if {pair.first, pair.second} <= names.keys()
    ]
    headers = ["First", "Second", "Difference", "First wins"]
    note = "By SNIPS on the same resamples. These intervals do not allow for the number of pairs."
    return DisplayTable("Against each other", headers, rows, [note], labels=2)


def drivers(report: ReportData, policy: Candidate) -> DisplayTable:
    rows = [
        [
            Cell(place(driver)),
            Cell(share_of(driver.logged_share)),
            Cell(share_of(driver.candidate_share)),
            *figures(driver.mean_reward),
            interval_cell(Interval(driver.contribution), signed=True),
        ]
        for driver in policy.drivers
    ]
    theirs = f"Share under {baseline_name(report.baseline)}"
    headers = ["Action", theirs, "Its share", f"Logged {report.log.goal.name}", "Part in the lift"]
    return DisplayTable(f"What '{policy.name}' does differently", headers, rows)


def segments(report: ReportData, policy: Candidate, most: int) -> DisplayTable:
    """Harmed segments first, then the largest."""
    ordered = harmed_first(policy.segments)
    given = tally(segment.verdict for segment in ordered)
    title = f"'{policy.name}'{caveat(policy)} by {report.settings.by}: {given}"
    headers = ["Segment", "Verdict", "Guardrails", "Overlap", "Lift", "Value", "Baseline", "Rows"]
    notes = [f"The JSON report has the other {len(ordered) - most:,}."] * (len(ordered) > most)
    rows = [_segment(each) for each in ordered[:most]]
    table = DisplayTable(title, headers, rows, notes, labels=4)
    return table if question.has_guardrails(report.log) else table.only(*headers[:2], *headers[3:])


def segment_lift(segment: Segment) -> Cell:
    if segment.verdict == "untrusted":
        return Cell(WITHHELD)
    return lift_cell(segment.lift, segment.lift.scaled(1 / segment.baseline_value.size))


def oracle_values(report: ReportData, most: int) -> DisplayTable:
    title, oracle = "Values on the oracle's random traffic", report.oracle
    if oracle is None:
        return DisplayTable(title, [], [])
    rows = [
        [Cell(named(policy)), interval_cell(policy.oracle), _value(policy)]
        for policy in on_oracle(report)[:most]
        if policy.oracle
    ]
    headers = ["Candidate", "On the oracle", "On this log"]
    return DisplayTable(title, headers, rows, oracle_lead(report, oracle))


def on_oracle(report: ReportData) -> list[Candidate]:
    """The oracle's best first. It may rank the baseline too, which is no candidate."""
    ranking = report.oracle.ranking if report.oracle else []
    return [report.policies[name] for name in ranking if name in report.policies]


def oracle_lead(report: ReportData, oracle: OracleFacts) -> list[str]:
    if oracle.margin is None:
        return []
    (first, second), lead = oracle.ranking[:2], oracle.margin.scaled(report.log.goal.direction)
    doubt = "" if lead.low > 0 else ", which may be chance"
    return [f"'{first}' leads '{second}' by {inline(interval_cell(lead))}{doubt}."]


def oracle_contributions(policy: Candidate) -> DisplayTable:
    rows = [
        [
            Cell(place(part)),
            Cell(share_of(part.position_share)),
            Cell(share_of(part.probability)),
            *figures(part.mean_reward, part.contribution),
        ]
        for part in policy.oracle_contributions
    ]
    headers = ["Action", "Position's share", "Probability", "Its value", "Part in the value"]
    table = DisplayTable(f"What makes up the oracle value of '{policy.name}'", headers, rows)
    if all(part.position is None for part in policy.oracle_contributions):
        return table.only(headers[0], *headers[2:])
    return table


def place(part: Driver | Contribution) -> str:
    return part.action if part.position is None else f"{part.action} at position {part.position}"


def _value(judged: Candidate | Segment) -> Cell:
    return Cell(WITHHELD) if judged.verdict == "untrusted" else interval_cell(judged.value)


def _segment(segment: Segment) -> list[Cell]:
    return [
        Cell(segment.name),
        verdict_cell(segment.verdict),
        guardrails_cell(segment),
        Cell(segment.overlap),
        segment_lift(segment),
        _value(segment),
        Cell("" if segment.verdict == "untrusted" else interval_cell(segment.baseline_value).text),
        Cell(f"{segment.rows:,}"),
    ]


def _bars(policies: Sequence[Candidate]) -> dict[str, Bar]:
    lifts = {
        policy.name: (0.0, policy.lift.low, policy.lift.estimate, policy.lift.high)
        for policy in policies
        if math.isfinite(policy.lift.width)
    }
    points = [point for lift in lifts.values() for point in lift]
    start = min(points, default=0)
    width = max(points, default=0) - start or 1
    return {
        name: Bar(*(round(100 * (point - start) / width, 1) for point in lift))
        for name, lift in lifts.items()
    }
