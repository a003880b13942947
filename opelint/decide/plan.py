"""What `plan` returns, and its text."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from opelint.decide.report import Candidate
from opelint.facts.interval import Overlap, Verdict
from opelint.facts.plans import GOALS, TRAFFICS, ABTest, Exploration, Goal, Traffic, has_reached
from opelint.planning.ab_test import ab_test
from opelint.planning.advice import duration
from opelint.planning.planner import Planner
from opelint.render.escaping import printable
from opelint.render.plain import to_json, to_plain
from opelint.words import count, figure, percent

SCHEMA = 1
WIDTH = 80


@dataclass(frozen=True, kw_only=True)
class CandidatePlan:
    """Rows are those of a whole log under today's logger, and `None` where no number will do."""

    verdict: Verdict
    overlap: Overlap
    missing_support: float
    summary: str
    mend_first: str | None
    """A fault of the inputs that no data cures; the figures assume that it is harmless."""
    rows_for_moderate: int | None
    rows_for_strong: int | None
    rows_for_lift: int | None
    days_for_moderate: float
    days_for_strong: float
    days_for_lift: float
    rows_at_best: dict[Goal, int | None]
    """The other end of each range: the plan's figures are its cautious end."""
    exploration: dict[Traffic, dict[Goal, Exploration | None]]
    """`None` where no share reaches the goal within the plan's `within_rows`."""
    blend: float
    ab_test: ABTest | None
    ab_test_at_estimate: ABTest | None
    """For the lift that was estimated, if the candidate is trusted and that is a gain."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan:
    schema: int = SCHEMA
    version: str
    source: str
    rows: int
    used_rows: int
    mean_reward: float
    rows_per_day: float
    within_rows: int
    lift: float
    power: float
    policies: dict[str, CandidatePlan]

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = to_plain(self)
        return plain

    def to_json(self) -> str:
        return to_json(self)

    def to_text(self) -> str:
        return "".join(f"{line}\n" for line in _lines(self))

    __repr__ = to_text


def plan_candidate(
    planner: Planner, policy: Candidate, summary: str, within_rows: int
) -> CandidatePlan:
    needs = {goal: planner.need(goal) for goal in GOALS}
    sizes: dict[str, Any] = {}
    for goal, need in needs.items():
        sizes[f"rows_for_{goal}"] = need.rows if need else None
        sizes[f"days_for_{goal}"] = need.days if need else math.nan
    gain = policy.relative_lift.estimate if policy.verdict != "untrusted" else math.nan
    broken = any(not code.startswith("OVL") for code in policy.errors)
    return CandidatePlan(
        verdict=policy.verdict,
        overlap=policy.overlap,
        missing_support=policy.missing_support,
        summary=summary,
        mend_first=f"{policy.reason} {policy.next_step}" if broken else None,
        **sizes,
        rows_at_best={goal: need.rows_at_best if need else None for goal, need in needs.items()},
        exploration={
            traffic: {goal: planner.exploration(goal, traffic, within_rows) for goal in GOALS}
            for traffic in TRAFFICS
        },
        blend=planner.blend(),
        ab_test=ab_test(planner.log, planner.lift, planner.power),
        ab_test_at_estimate=ab_test(planner.log, gain, planner.power),
    )


def _lines(plan: Plan) -> Iterator[str]:
    rate = "" if math.isnan(plan.rows_per_day) else f", {figure(plan.rows_per_day)} a day"
    unused = f" ({plan.rows - plan.used_rows:,} more cannot be used)" * (plan.rows > plan.used_rows)
    yield from _wrapped(f"Plan for {plan.source}: {count(plan.used_rows, 'row')}{unused}{rate}.")
    for name, policy in plan.policies.items():
        yield ""
        yield from _wrapped(f"'{name}': {policy.verdict}, {policy.overlap} overlap")
        if policy.mend_first:
            yield from _wrapped(f"Mend the inputs first, then plan again. {policy.mend_first}", 2)
        else:
            yield from _wrapped(policy.summary, 2)
            yield from _candidate(plan, policy)
    yield ""
    yield from _wrapped(
        "Row counts are for a whole log. Plan for the upper end: a weak log understates its own "
        f"tail. A lift counts as shown with {percent(plan.power)} power."
    )


def _candidate(plan: Plan, policy: CandidatePlan) -> Iterator[str]:
    labels = {"moderate": "moderate overlap", "strong": "strong overlap"}
    labels["lift"] = f"show a {percent(plan.lift)} lift"
    yield ""
    yield "  More data from today's logger"
    if policy.missing_support:
        share = percent(policy.missing_support)
        yield f"    No amount will do: the logger does not show {share} of its choices."
    else:
        yield from (f"    {labels[goal]:<20}{_rows(policy, goal)}" for goal in GOALS)
    horizon = count(plan.within_rows, "row")
    if not math.isnan(plan.rows_per_day):
        horizon += f" ({duration(plan.within_rows / plan.rows_per_day)})"
    yield f"  More exploration, within {horizon}"
    yield f"    {'':<20}{'uniform traffic':<28}its own traffic"
    for goal in GOALS:
        uniform, own = (_share(plan, policy.exploration[traffic][goal]) for traffic in TRAFFICS)
        yield f"    {labels[goal]:<20}{uniform:<27} {own}"
    yield "  A smaller step"
    yield from _wrapped(_blend(policy.blend), 4)
    yield "  The A/B test"
    for test, which in ((policy.ab_test, "a"), (policy.ab_test_at_estimate, "the estimated")):
        if test:
            yield from _wrapped(_test(test, which), 4)
    if not policy.ab_test:
        yield f"    A {percent(plan.lift)} lift is undefined or impossible for these rewards."


def _rows(policy: CandidatePlan, goal: Goal) -> str:
    rows, days = getattr(policy, f"rows_for_{goal}"), getattr(policy, f"days_for_{goal}")
    if rows is None:
        return "unknown: " + ("the mean reward may be 0" if goal == "lift" else "too few rewards")
    if has_reached(policy.overlap, goal):
        return "reached"
    text = (
        f"{policy.rows_at_best[goal]:,} to " * (policy.rows_at_best[goal] != rows)
        + f"{rows:,} rows"
    )
    return text if math.isnan(days) else f"{text} (up to {duration(days)})"


def _share(plan: Plan, found: Exploration | None) -> str:
    if found is None:
        return "no share is enough"
    if not found.share:
        return "none needed"
    cost = found.cost.high
    if cost <= 0:
        return f"{percent(found.share)}, at no cost"
    shown = percent(cost / abs(plan.mean_reward)) if plan.mean_reward else figure(cost)
    return f"{percent(found.share)}, costing up to {shown}"


def _blend(share: float) -> str:
    if share == 1:
        return "None is needed: this log can judge the whole candidate."
    if not share:
        return "This log cannot judge any blend of it with the logging policy."
    return f"This log can judge the logging policy with {percent(share)} of the candidate mixed in."


def _test(test: ABTest, which: str) -> str:
    text = f"For {which} {percent(test.lift)} lift: {count(test.rows_per_arm, 'row')} per arm"
    if test.units_per_arm < test.rows_per_arm:
        text += f", from {count(test.units_per_arm, 'unit')}"
    if math.isnan(test.days):
        return text + "."
    text += f"; {duration(test.days)} of all traffic"
    if math.isnan(test.days_if_same_users):
        return text + ", if new users keep coming."
    if test.days_if_same_users > 1.1 * test.days:
        return f"{text}, or {duration(test.days_if_same_users)} if no new users come."
    return text + "."


def _wrapped(text: str, indent: int = 0) -> list[str]:
    margin = " " * indent
    return textwrap.wrap(printable(text), WIDTH, initial_indent=margin, subsequent_indent=margin)
