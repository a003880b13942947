"""The tables that say what candidates are worth. They withhold what is untrusted."""

import math
from collections.abc import Sequence
from dataclasses import replace

from opelint.decide.report import Candidate, Report
from opelint.facts.candidate import Driver, Segment
from opelint.facts.interval import Interval, Verdict
from opelint.facts.oracle import Contribution
from opelint.render import digest
from opelint.render.grid import (
    Bar,
    Cell,
    Table,
    chance,
    figures,
    inline,
    percent_span,
    share_of,
    span,
    verdict_cell,
)

WITHHELD = "withheld"

_MEANINGS: dict[Verdict, str] = {
    "inconclusive": "Inconclusive: this log cannot tell whether it is better or worse.",
    "untrusted": "Untrusted: its estimate is not usable, which does not make it worse.",
}


def verdicts(report: Report, policies: Sequence[Candidate]) -> Table:
    bars = _bars(digest.trusted(policies))
    rows = []
    for policy in policies:
        lift, value = Cell(WITHHELD, next(iter(policy.errors), "weak overlap")), Cell("")
        if policy.verdict != "untrusted":
            lift, value = replace(_lift(policy), bar=bars.get(policy.name)), span(policy.value)
        rows.append([Cell(policy.name), verdict_cell(policy.verdict), lift, value])
    given = [policy.verdict for policy in report.policies.values()]
    notes = [meaning for verdict, meaning in _MEANINGS.items() if verdict in given]
    if bars:
        baseline = inline(span(report.log.value))
        notes.insert(
            0,
            "Value is the mean reward, and lift its gain over the logging policy's "
            f"{baseline}. Ranges are 95% intervals.",
        )
    title = f"{len(given)} candidates: {digest.tally(given)}" if given[1:] else "The candidate"
    headers = ["Candidate", "Verdict", "Lift", "Value"]
    table = Table(title, headers, rows, notes + digest.acceptances(report), labels=len(headers))
    return table if digest.trusted(policies) else table.only(*headers[:-1])


def gains(policies: Sequence[Candidate]) -> Table:
    trusted = digest.trusted(policies)
    rows = [
        [
            Cell(policy.name),
            span(policy.value),
            span(policy.lift, signed=True),
            Cell(chance(policy.chance_best_trusted)),
        ]
        for policy in trusted
    ]
    headers = ["Candidate", "Value", "Lift per row", "Chance of being best"]
    table = Table("Values of the trusted candidates", headers, rows)
    if len(trusted) == 1:
        return table.only(*headers[:-1])
    note = "The chance is the share of resamples in which it leads the trusted candidates."
    return replace(table, notes=[note])


def comparisons(report: Report, policies: Sequence[Candidate]) -> Table:
    names = {policy.name for policy in digest.trusted(policies)}
    rows = [
        [
            Cell(pair.first),
            Cell(pair.second),
            span(pair.difference, signed=True),
            Cell(chance(pair.chance_first_wins)),
        ]
        for pair in report.comparisons
        if {pair.first, pair.second} <= names
    ]
    headers = ["First", "Second", "Difference", "First wins"]
    note = "By SNIPS on the same resamples. These intervals do not allow for the number of pairs."
    return Table("Against each other", headers, rows, [note], labels=2)


def drivers(policy: Candidate) -> Table:
    rows = [
        [
            Cell(place(driver)),
            Cell(share_of(driver.logged_share)),
            Cell(share_of(driver.candidate_share)),
            *figures(driver.mean_reward),
            span(Interval(driver.contribution), signed=True),
        ]
        for driver in policy.drivers
    ]
    headers = ["Action", "Logged share", "Its share", "Logged reward", "Part in the lift"]
    return Table(f"What '{policy.name}' does differently", headers, rows)


def segments(report: Report, policy: Candidate, most: int) -> Table:
    """Harmed segments first, then the largest."""
    ordered = sorted(policy.segments, key=lambda segment: segment.verdict != "worse")
    given = digest.tally(segment.verdict for segment in ordered)
    title = f"'{policy.name}' by {report.settings.by}: {given}"
    headers = ["Segment", "Verdict", "Overlap", "Lift per row", "Value", "Logged reward", "Rows"]
    notes = [f"The JSON report has the other {len(ordered) - most:,}."] * (len(ordered) > most)
    return Table(title, headers, [_segment(each) for each in ordered[:most]], notes, labels=3)


def oracle_values(report: Report, most: int) -> Table:
    title, oracle = "Values on the oracle's random traffic", report.oracle
    if oracle is None:
        return Table(title, [], [])
    rows = [
        [Cell(policy.name), span(policy.oracle), _value(policy)]
        for policy in (report.policies[name] for name in oracle.ranking[:most])
        if policy.oracle
    ]
    notes = []
    if oracle.margin:
        first, second = oracle.ranking[:2]
        doubt = "" if oracle.margin.low > 0 else ", which may be chance"
        notes.append(f"'{first}' leads '{second}' by {inline(span(oracle.margin))}{doubt}.")
    return Table(title, ["Candidate", "On the oracle", "On this log"], rows, notes)


def oracle_contributions(policy: Candidate) -> Table:
    rows = [
        [
            Cell(place(part)),
            Cell(share_of(part.position_share)),
            Cell(share_of(part.probability)),
            *figures(part.mean_reward, part.contribution),
        ]
        for part in policy.oracle_contributions
    ]
    headers = ["Action", "Position's share", "Probability", "Mean reward", "Part in the value"]
    table = Table(f"Where '{policy.name}' earns its oracle value", headers, rows)
    if all(part.position is None for part in policy.oracle_contributions):
        return table.only(headers[0], *headers[2:])
    return table


def place(part: Driver | Contribution) -> str:
    return part.action if part.position is None else f"{part.action} at position {part.position}"


def _lift(policy: Candidate) -> Cell:
    if math.isnan(policy.relative_lift.estimate):
        return span(policy.lift, signed=True)
    return percent_span(policy.relative_lift)


def _value(judged: Candidate | Segment) -> Cell:
    return Cell(WITHHELD) if judged.verdict == "untrusted" else span(judged.value)


def _segment(segment: Segment) -> list[Cell]:
    return [
        Cell(segment.name),
        verdict_cell(segment.verdict),
        Cell(segment.overlap),
        Cell(WITHHELD) if segment.verdict == "untrusted" else span(segment.lift, signed=True),
        _value(segment),
        *figures(segment.mean_reward),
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
