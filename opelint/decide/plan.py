"""What `plan` returns, and its text."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from opelint.decide.records import Candidate
from opelint.facts.interval import Interval, Overlap, Verdict
from opelint.facts.plans import (
    GOALS,
    TRAFFICS,
    ABTest,
    Aim,
    Exploration,
    Goal,
    GuardrailPlan,
    Traffic,
    has_reached,
)
from opelint.planning.advice import duration, for_guardrail, lift_noun, traffic_needed
from opelint.planning.planner import Planner
from opelint.render.escaping import printable
from opelint.render.plain import to_json, to_plain
from opelint.words import baseline_name, count, figure, percent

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
    guardrails: dict[str, GuardrailPlan]
    """The unproven ones."""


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
    goal: str
    less_is_better: bool
    baseline: str | None
    """`None` for the logging policy."""
    baseline_value: Interval
    baseline_overlap: Overlap | None
    baseline_missing_support: float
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
    planner: Planner, aim: Aim, policy: Candidate, summary: str, within_rows: int
) -> CandidatePlan:
    needs = {goal: planner.need(goal, aim) for goal in GOALS}
    sizes: dict[str, Any] = {}
    for goal, need in needs.items():
        sizes[f"rows_for_{goal}"] = need.rows if need else None
        sizes[f"days_for_{goal}"] = need.days if need else math.nan
    gain = planner.log.goal.direction * policy.relative_lift.estimate
    trusted = policy.verdict != "untrusted"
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
            traffic: {goal: planner.exploration(goal, aim, traffic, within_rows) for goal in GOALS}
            for traffic in TRAFFICS
        },
        blend=planner.blend(),
        ab_test=planner.ab_test(aim),
        ab_test_at_estimate=planner.ab_test(Aim(gain, aim.power)) if trusted else None,
        guardrails=planner.guardrails(aim.power),
    )


def _lines(plan: Plan) -> Iterator[str]:
    rate = "" if math.isnan(plan.rows_per_day) else f", {figure(plan.rows_per_day)} a day"
    unused = f" ({plan.rows - plan.used_rows:,} more cannot be used)" * (plan.rows > plan.used_rows)
    yield from _wrapped(f"Plan for {plan.source}: {count(plan.used_rows, 'row')}{unused}{rate}.")
    verb = "lower" if plan.less_is_better else "raise"
    yield from _wrapped(
        f"The goal is to {verb} '{plan.goal}' against {baseline_name(plan.baseline)}."
    )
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
    noun = lift_noun(plan.less_is_better)
    labels["lift"] = f"show a {percent(plan.lift)} {noun}"
    yield ""
    yield "  More data from today's logger"
    if missing := policy.missing_support or plan.baseline_missing_support:
        whose = "its" if policy.missing_support else "the baseline's"
        yield from _wrapped(
            f"No amount will do: the logger does not show {percent(missing)} of {whose} choices.", 4
        )
    else:
        yield from (f"    {labels[goal]:<20}{_rows(plan, policy, goal)}" for goal in GOALS)
    horizon = count(plan.within_rows, "row")
    if not math.isnan(plan.rows_per_day):
        horizon += f" ({duration(plan.within_rows / plan.rows_per_day)})"
    yield f"  More exploration, within {horizon}"
    yield f"    {'':<20}{'uniform traffic':<28}the candidate's traffic"
    for goal in GOALS:
        uniform, own = (_share(plan, policy.exploration[traffic][goal]) for traffic in TRAFFICS)
        yield f"    {labels[goal]:<20}{uniform:<27} {own}"
    yield "  A smaller step"
    yield from _wrapped(_blend(plan, policy.blend), 4)
    yield "  The A/B test"
    for test, which in ((policy.ab_test, "a"), (policy.ab_test_at_estimate, "the estimated")):
        if test:
            yield from _wrapped(f"For {which} {percent(test.lift)} {noun}: {_test(test)}", 4)
    if not policy.ab_test:
        yield f"    A {percent(plan.lift)} {noun} is undefined or impossible for these rewards."
    elif plan.baseline_overlap == "weak":
        yield "    That rests on the baseline's value, which this log cannot judge."
    if policy.guardrails:
        yield "  Unproven guardrails"
    for name, guardrail in policy.guardrails.items():
        test = guardrail.ab_test
        in_test = f" In an A/B test: {_test(test)}" if test else ""
        yield from _wrapped(for_guardrail(name, guardrail) + in_test, 4)


def _rows(plan: Plan, policy: CandidatePlan, goal: Goal) -> str:
    rows, days = getattr(policy, f"rows_for_{goal}"), getattr(policy, f"days_for_{goal}")
    if rows is None and (goal != "lift" or policy.rows_for_moderate is None):
        return "unknown: too few rewards"
    if rows is None and math.isnan(plan.baseline_value.size):
        return "unknown: the baseline's value may be 0"
    if rows is None:
        return "never: inexact propensities or support hide it"
    if all(has_reached(grade, goal) for grade in (policy.overlap, plan.baseline_overlap) if grade):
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


def _blend(plan: Plan, share: float) -> str:
    baseline = baseline_name(plan.baseline)
    if plan.baseline_overlap == "weak":
        return "None helps while this log cannot judge the baseline."
    if share == 1:
        return "None is needed: the whole candidate has enough overlap."
    if not share:
        return f"This log says too little of the candidate to judge any blend with {baseline}."
    return (
        f"Mixing {percent(share)} of the candidate into {baseline} gives moderate overlap. "
        "That tells what the mix earns, but its lift is no easier to prove."
    )


def _test(test: ABTest) -> str:
    text = f"{count(test.rows_per_arm, 'row')} per arm"
    if test.units_per_arm < test.rows_per_arm:
        text += f", from {count(test.units_per_arm, 'unit')}"
    if math.isnan(test.days):
        return text + "."
    return f"{text}; {traffic_needed(test)}."


def _wrapped(text: str, indent: int = 0) -> list[str]:
    margin = " " * indent
    return textwrap.wrap(printable(text), WIDTH, initial_indent=margin, subsequent_indent=margin)
