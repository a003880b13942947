"""A plan in one line, for the findings and the "what to do" of a check."""

import math

from opelint.facts.plans import ABTest, Aim, Goal, GuardrailPlan, Need
from opelint.options.plan import DEFAULT_LIFT, DEFAULT_POWER
from opelint.planning.forecast import round_up
from opelint.planning.planner import Planner
from opelint.words import count, figure, percent

USUAL_AIM = Aim(DEFAULT_LIFT, DEFAULT_POWER)
NOTABLY_LONGER = 1.1
"""A judgement: a test's length is not known to within a tenth anyway."""
USUAL_EXPLORATION = 0.1
"""The customary ε of ε-greedy."""
LONGER_LOG = "Use a longer log: the interval halves with four times the rows."


def advice_for(planner: Planner, aim: Aim = USUAL_AIM) -> str:
    if not planner.log.rewards.uncommon_rows:
        return "Collect a log in which the rewards vary."
    policy = planner.policy
    if policy.name == planner.passes.setup.baseline or policy.goal.verdict == "untrusted":
        return _for_overlap(planner, aim)
    sentences = [_for_lift(planner, aim)]
    if policy.goal.verdict != "worse":
        plans = planner.guardrails(aim.power).items()
        # The line has room for one, and the slowest decides the wait.
        if needs := [(plan.need.rows, name, plan) for name, plan in plans if plan.need]:
            sentences.append(for_guardrail(*max(needs)[1:]))
    return " ".join(sentences)


def for_guardrail(name: str, plan: GuardrailPlan) -> str:
    if not plan.margin:
        return (
            f"Without a margin, no log or test proves '{name}' unchanged. "
            "Give its guardrail one, such as 2%."
        )
    claim = f"'{name}' within {percent(plan.margin)}"
    if not plan.need:
        return f"No amount of data from today's logger is known to prove {claim}."
    return f"Proving {claim}, if it is unchanged, takes about {rows_and_days(plan.need)}."


def _for_overlap(planner: Planner, aim: Aim) -> str:
    if planner.policy.goal.overlap != "weak":
        return _ways("strong", "Strong overlap", planner, aim)
    if (baseline := planner.baseline) and baseline.overlap == "weak":
        both = " for both" * (planner.policy.overlap == "weak")
        ways = _ways("moderate", f"Moderate overlap{both}", planner, aim)
        return f"This log cannot judge the baseline '{baseline.mean.policy}'. {ways}"
    return _ways("moderate", "Moderate overlap", planner, aim)


def _for_lift(planner: Planner, aim: Aim) -> str:
    result, lift = (
        planner.policy.goal,
        f"a {percent(aim.lift)} {lift_noun(planner.log.goal.less_is_better)}",
    )
    best = result.relative_lift.scaled(planner.log.goal.direction).high
    if result.verdict == "better":
        return "This log already shows that it is better."
    if result.verdict == "worse":
        return "This log already shows that it is worse."
    if math.isnan(best):
        return LONGER_LOG
    # Only the interval rules a lift out. A log with the power to show one may still miss it.
    if best < aim.lift:
        return f"Look for a bolder candidate: this log rules out {lift}."
    if (need := planner.need("lift", aim)) and need.rows <= round_up(planner.log.used_rows):
        return f"This log neither shows {lift} nor rules it out. {LONGER_LOG}"
    return _ways("lift", f"Showing {lift}", planner, aim)


def _ways(goal: Goal, label: str, planner: Planner, aim: Aim) -> str:
    need, baseline = planner.need(goal, aim), planner.baseline
    ways = [f"about {rows_and_days(need)} from today's logger"] if need else []
    found = planner.exploration(goal, aim, "uniform", planner.log.used_rows)
    if found and found.share:
        ways.append(f"a log of this size with {percent(found.share)} uniform traffic")
    elif (rows := planner.rows_with(goal, aim, "uniform", USUAL_EXPLORATION)) and (
        not need or rows < need.rows / 2
    ):
        ways.append(f"{count(rows, 'row')} with {percent(USUAL_EXPLORATION)} uniform traffic")
    unsupported = planner.policy.missing_support or (baseline and baseline.weights.lacks_support)
    hopeless = "No amount of data from today's logger will do. " * bool(unsupported)
    if not ways:
        return f"{hopeless}Evaluate on randomised traffic."
    return f"{hopeless}{label} takes {', or '.join(ways)}."


def lift_noun(less_is_better: bool) -> str:
    return "drop" if less_is_better else "lift"


def rows_and_days(need: Need) -> str:
    return count(need.rows, "row") + ("" if math.isnan(need.days) else f" ({duration(need.days)})")


def traffic_needed(test: ABTest) -> str:
    length = duration(test.days)
    text = f"{length} of all traffic"
    if math.isnan(test.days_if_same_users):
        return f"{text}, if new users keep coming"
    slower = duration(test.days_if_same_users)
    if test.days_if_same_users > NOTABLY_LONGER * test.days and slower != length:
        return f"{text}, or {slower} if no new users come"
    return text


def duration(days: float) -> str:
    if days < 1:
        return count(math.ceil(24 * days), "hour")
    return count(math.ceil(days), "day") if days < 730 else f"{figure(days / 365, 2)} years"


def recommended_test(planner: Planner) -> ABTest | None:
    """For a lift halfway from the estimate to its worse end: a winner's estimate is lucky."""
    gain = planner.policy.goal.relative_lift.scaled(planner.log.goal.direction)
    return planner.ab_test(Aim((gain.estimate + gain.low) / 2, DEFAULT_POWER))
