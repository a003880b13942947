"""Where a candidate stands: its verdict on the goal, unless a guardrail rules it out."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from opelint.decide.records import Candidate, ReportData
from opelint.facts.candidate import Segment
from opelint.facts.interval import Verdict
from opelint.facts.metric import Guardrail
from opelint.render.tables import Cell, verdict_cell
from opelint.words import listing

Standing = Verdict | Literal["ruled out"]

ORDER: tuple[Standing, ...] = ("better", "inconclusive", "ruled out", "worse", "untrusted")
GUARDRAILS: dict[Guardrail, tuple[str, Verdict]] = {
    "broken": ("✗", "worse"),
    "unproven": ("?", "inconclusive"),
    "held": ("✓", "better"),
}
"""The gravest first, each with its mark and the verdict whose look it takes."""


def standing(policy: Candidate) -> Standing:
    is_ruled_out = policy.verdict != "worse" and policy.guardrails("broken")
    return "ruled out" if is_ruled_out else policy.verdict


def standing_cell(policy: Candidate) -> Cell:
    if standing(policy) == "ruled out":
        mark, look = GUARDRAILS["broken"]
        return Cell(f"{mark} ruled out", verdict=look)
    return verdict_cell(policy.verdict)


def guardrails_cell(judged: Candidate | Segment) -> Cell:
    """The gravest state among its guardrails, and how many are in it."""
    states = Counter(result.guardrail for result in judged.metrics.values())
    for state, (mark, look) in GUARDRAILS.items():
        if states[state] and judged.verdict != "untrusted":
            return Cell(f"{mark} {states[state]} {state}", verdict=look)
    return Cell("")


def caveat(policy: Candidate) -> str:
    """What follows its name wherever its figures could make it look like a winner."""
    return f" ({standing(policy)})" * (standing(policy) in ("ruled out", "untrusted"))


def named(policy: Candidate) -> str:
    return policy.name + caveat(policy)


def in_order(report: ReportData) -> list[Candidate]:
    """By standing and then by value. Untrusted values rank nothing, so those keep their order."""
    ranked = trusted(report.policies[name] for name in report.ranking)
    ranked.sort(key=lambda policy: ORDER.index(standing(policy)))
    return ranked + [each for each in report.policies.values() if each.verdict == "untrusted"]


def trusted(policies: Iterable[Candidate]) -> list[Candidate]:
    return [policy for policy in policies if policy.verdict != "untrusted"]


def tally(standings: Iterable[Standing]) -> str:
    counts = Counter(standings)
    return listing(f"{counts[each]:,} {each}" for each in ORDER if counts[each])


def broken_in(segment: Segment) -> list[str]:
    return [name for name, result in segment.metrics.items() if result.guardrail == "broken"]


def harmed_first(segments: Iterable[Segment]) -> list[Segment]:
    return sorted(segments, key=lambda each: (each.verdict != "worse", not broken_in(each)))
