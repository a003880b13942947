"""A plan in one line, for the findings and the "what to do" of a check."""

import math

from opelint.facts.plans import ABTest, Goal, Need
from opelint.planning.ab_test import ab_test
from opelint.planning.planner import Planner
from opelint.words import count, figure, percent

USUAL_EXPLORATION = 0.1


def advice_for(planner: Planner) -> str:
    policy = planner.policy
    if not planner.log.rewards.uncommon_rows:
        return "Collect a log in which the rewards vary."
    goal: Goal = "moderate" if policy.overlap == "weak" else "lift"
    if goal == "lift" and math.isnan(policy.goal.baseline_value.size):
        return "Use a longer log: the interval halves with four times the rows."
    need = planner.need(goal)
    if need and goal == "lift" and need.rows <= planner.log.used_rows:
        return (
            f"Look for a bolder candidate: this log is large enough to show a "
            f"{percent(planner.lift)} lift, and shows none."
        )
    aim = "Moderate overlap" if goal == "moderate" else f"Showing a {percent(planner.lift)} lift"
    ways = [f"about {rows_and_days(need)} from today's logger"] if need else []
    found = planner.exploration(goal, "uniform", planner.log.used_rows)
    if found and found.share:
        ways.append(f"a log of this size with {percent(found.share)} uniform traffic")
    elif (rows := planner.rows_with(goal, "uniform", USUAL_EXPLORATION)) and (
        not need or rows < need.rows / 2
    ):
        ways.append(f"{count(rows, 'row')} with {percent(USUAL_EXPLORATION)} uniform traffic")
    hopeless = "No amount of data from today's logger will do. " * bool(policy.missing_support)
    if not ways:
        return f"{hopeless}Evaluate on randomised traffic."
    return f"{hopeless}{aim} takes {', or '.join(ways)}."


def rows_and_days(need: Need) -> str:
    return count(need.rows, "row") + ("" if math.isnan(need.days) else f" ({duration(need.days)})")


def duration(days: float) -> str:
    if days < 1:
        return count(math.ceil(24 * days), "hour")
    return count(math.ceil(days), "day") if days < 730 else f"{figure(days / 365, 2)} years"


def recommended_test(planner: Planner) -> ABTest | None:
    """For a lift halfway from the estimate to its worse end: a winner's estimate is lucky."""
    gain = planner.policy.goal.relative_lift.scaled(planner.log.goal.direction)
    return ab_test(planner.log, (gain.estimate + gain.low) / 2, planner.power)
