"""The tables that say what candidates are worth. They withhold what is untrusted."""

import math
from collections.abc import Sequence
from dataclasses import replace

from opelint.decide.report import Candidate, Report
from opelint.facts.candidate import Driver, Segment
from opelint.facts.interval import Interval, Verdict
from opelint.facts.oracle import Contribution
from opelint.render import wording
from opelint.render.tables import (
    Bar,
    Cell,
    DisplayTable,
    chance,
    figures,
    inline,
    interval_cell,
    percent_interval_cell,
    share_of,
    verdict_cell,
)

WITHHELD = "withheld"

_MEANINGS: dict[Verdict, str] = {
    "inconclusive": "Inconclusive: this log cannot tell whether it is better or worse.",
    "untrusted": "Untrusted: its estimate is not usable, which does not make it worse.",
}


def verdicts(report: Report, policies: Sequence[Candidate]) -> DisplayTable:
    bars = _bars(wording.trusted(policies))
    rows = []
    for policy in policies:
        lift, value = Cell(WITHHELD, next(iter(policy.errors), "weak overlap")), Cell("")
        if policy.verdict != "untrusted":
            lift, value = (
                replace(_lift(policy), bar=bars.get(policy.name)),
                interval_cell(policy.value),
            )
        rows.append([Cell(policy.name), verdict_cell(policy.verdict), lift, value])
    given = [policy.verdict for policy in report.policies.values()]
    notes = [meaning for verdict, meaning in _MEANINGS.items() if verdict in given]
    if bars:
        baseline = inline(interval_cell(report.log.value))
        notes.insert(
            0,
            "Value is the mean reward, and lift its gain over the logging policy's "
            f"{baseline}. Ranges are 95% intervals.",
        )
    title = (
        f"{len(given)} candidates: {wording.verdict_counts(given)}"
        if given[1:]
        else "The candidate"
    )
    headers = ["Candidate", "Verdict", "Lift", "Value"]
    table = DisplayTable(
        title, headers, rows, notes + wording.acceptances(report), labels=len(headers)
    )
    return table if wording.trusted(policies) else table.only(*headers[:-1])


def gains(policies: Sequence[Candidate]) -> DisplayTable:
    trusted = wording.trusted(policies)
    rows = [
        [
            Cell(policy.name),
            interval_cell(policy.value),
            interval_cell(policy.lift, signed=True),
            Cell(chance(policy.chance_best_trusted)),
        ]
        for policy in trusted
    ]
    headers = ["Candidate", "Value", "Lift per row", "Chance of being best"]
    table = DisplayTable("Values of the trusted candidates", headers, rows)
    if len(trusted) == 1:
        return table.only(*headers[:-1])
    note = "The chance is the share of resamples in which it leads the trusted candidates."
    return replace(table, notes=[note])


def comparisons(report: Report, policies: Sequence[Candidate]) -> DisplayTable:
    names = {policy.name for policy in wording.trusted(policies)}
    rows = [
        [
            Cell(pair.first),
            Cell(pair.second),
            interval_cell(pair.difference, signed=True),
            Cell(chance(pair.chance_first_wins)),
        ]
        for pair in report.comparisons
        if {pair.first, pair.second} <= names
    ]
    headers = ["First", "Second", "Difference", "First wins"]
    note = "By SNIPS on the same resamples. These intervals do not allow for the number of pairs."
    return DisplayTable("Against each other", headers, rows, [note], labels=2)


def drivers(policy: Candidate) -> DisplayTable:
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
    headers = ["Action", "Logged share", "Its share", "Logged reward", "Part in the lift"]
    return DisplayTable(f"What '{policy.name}' does differently", headers, rows)


def segments(report: Report, policy: Candidate, most: int) -> DisplayTable:
    """Harmed segments first, then the largest."""
    ordered = sorted(policy.segments, key=lambda segment: segment.verdict != "worse")
    given = wording.verdict_counts(segment.verdict for segment in ordered)
    title = f"'{policy.name}' by {report.settings.by}: {given}"
    headers = ["Segment", "Verdict", "Overlap", "Lift per row", "Value", "Logged reward", "Rows"]
    notes = [f"The JSON report has the other {len(ordered) - most:,}."] * (len(ordered) > most)
    return DisplayTable(
        title, headers, [_segment(each) for each in ordered[:most]], notes, labels=3
    )


def oracle_values(report: Report, most: int) -> DisplayTable:
    title, oracle = "Values on the oracle's random traffic", report.oracle
    if oracle is None:
        return DisplayTable(title, [], [])
    rows = [
        [Cell(policy.name), interval_cell(policy.oracle), _value(policy)]
        for policy in (report.policies[name] for name in oracle.ranking[:most])
        if policy.oracle
    ]
    notes = []
    if oracle.margin:
        first, second = oracle.ranking[:2]
        doubt = "" if oracle.margin.low > 0 else ", which may be chance"
        notes.append(
            f"'{first}' leads '{second}' by {inline(interval_cell(oracle.margin))}{doubt}."
        )
    return DisplayTable(title, ["Candidate", "On the oracle", "On this log"], rows, notes)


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
    headers = ["Action", "Position's share", "Probability", "Mean reward", "Part in the value"]
    table = DisplayTable(f"Where '{policy.name}' earns its oracle value", headers, rows)
    if all(part.position is None for part in policy.oracle_contributions):
        return table.only(headers[0], *headers[2:])
    return table


def place(part: Driver | Contribution) -> str:
    return part.action if part.position is None else f"{part.action} at position {part.position}"


def _lift(policy: Candidate) -> Cell:
    if math.isnan(policy.relative_lift.estimate):
        return interval_cell(policy.lift, signed=True)
    return percent_interval_cell(policy.relative_lift)


def _value(judged: Candidate | Segment) -> Cell:
    return Cell(WITHHELD) if judged.verdict == "untrusted" else interval_cell(judged.value)


def _segment(segment: Segment) -> list[Cell]:
    return [
        Cell(segment.name),
        verdict_cell(segment.verdict),
        Cell(segment.overlap),
        Cell(WITHHELD)
        if segment.verdict == "untrusted"
        else interval_cell(segment.lift, signed=True),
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
