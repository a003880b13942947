"""What every pitfall shares: its measures, their targets, and the scoring of one check."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import opelint
from benchmarks.trials import against_truth
from benchmarks.worlds import World, explore, greedy, policy_table, softmax

FALSE_VERDICT = "A false verdict"
VALUE_MISSED = "Trusted, and the value not covered"
LIFT_MISSED = "Trusted, and the lift not covered"
TRUSTED = "Trusted"


@dataclass(frozen=True)
class AtMost:
    limit: float

    def met_by(self, result):
        return result <= self.limit

    def __str__(self):
        return f"≤ {self.limit:.0%}"


@dataclass(frozen=True)
class AtLeast:
    limit: float

    def met_by(self, result):
        return result >= self.limit

    def __str__(self):
        return f"≥ {self.limit:.0%}"


# Refusing a flawed log is a right answer, and refusing a sound one is not.
FLAWED = {
    FALSE_VERDICT: AtMost(0.05),
    VALUE_MISSED: AtMost(0.07),
    LIFT_MISSED: AtMost(0.07),
    TRUSTED: None,
}
SOUND = FLAWED | {TRUSTED: AtLeast(0.9)}


@dataclass(frozen=True)
class Pitfall:
    name: str
    trial: Callable
    """From a seed to the measures of one log."""
    targets: dict
    """The measures to print. Those without a target have `None`."""
    share_of_logs: float = 1.0


def ordinary_world(seed, **changes):
    """Enough clicks and overlap that nothing but the pitfall stands in a candidate's way."""
    world = World(seed, "clicks", "softmax", "independent rows", actions=5, contexts=1, rows=0)
    varied = {
        "logger": world.pick(20, ["uniform", "softmax", "ε-greedy"]),
        "actions": world.pick(21, [3, 5, 10]),
        "contexts": world.pick(22, [1, 4]),
        "rows": world.pick(23, [10_000, 20_000, 40_000]),
        "hit_rate": world.pick(24, [0.05, 0.1, 0.2]),
    }
    return replace(world, **varied | changes)


def new_policy(world):
    random = world.random(25)
    scores = world.belief(random)
    return softmax(scores) if random.random() < 0.5 else explore(greedy(scores), 0.3)


def tie_and_other(world):
    """One candidate on which every verdict is false, and one with a lift to cover."""
    other = new_policy(world)
    return {"tie": world.tie(other, world.value(world.logging_policy())), "other": other}


def check(log, policies, **options):
    return opelint.check(log, policy_table(policies), threads=1, **options)


def judged_candidates(report, world, policies):
    logger_value = world.value(world.logging_policy())
    return [
        against_truth(report.policies[name], world.value(policy), logger_value)
        for name, policy in policies.items()
    ]


def any_of(judged, field):
    return any(each[field] for each in judged)


def score(judged):
    """Whether any verdict is false; the other measures are shares of the candidates or segments."""
    trusted, covered, lift_covered = np.array(
        [(each["verdict"] != "untrusted", each["covered"], each["lift_covered"]) for each in judged]
    ).T
    return {
        FALSE_VERDICT: any_of(judged, "false_better") or any_of(judged, "false_worse"),
        VALUE_MISSED: np.mean(trusted & ~covered),
        LIFT_MISSED: np.mean(trusted & ~lift_covered),
        TRUSTED: np.mean(trusted),
    }


def check_and_score(log, world, policies=None, **options):
    """The report and its measures. By default the candidates are a tie and another."""
    policies = policies or tie_and_other(world)
    report = check(log, policies, **options)
    return report, score(judged_candidates(report, world, policies))


def raised(report, code):
    return any(finding.code == code for finding in report.findings)
