"""Many candidates or many segments, none of which has any lift. All these logs are sound."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.pitfalls.scoring import (
    FALSE_VERDICT,
    SOUND,
    AtLeast,
    AtMost,
    Pitfall,
    any_of,
    check,
    judged_candidates,
    ordinary_world,
    raised,
    score,
)
from benchmarks.trials import segments_against_truth
from benchmarks.worlds import Sample, greedy

COUNTS = (20, 100, 200)
REWARD_RATES = {"90%": "mostly ones", "10%": "clicks"}
FALSE_BETTER, FALSE_WORSE = "Any false `better`", "Any false `worse`"
FALSE_ALARM = "OVL004 or a LOG error"
LEADER_COVERED = "The leader's value covers"
HARM_ALLEGED = "DEC003"
EITHER_WAY = SOUND | {FALSE_VERDICT: None, FALSE_BETTER: AtMost(0.03), FALSE_WORSE: AtMost(0.03)}


def flat_world(seed, reward, **changes):
    # On one seed, the two reward rates would give mirror images of one log.
    seed = 2 * seed + (reward == "clicks")
    return ordinary_world(seed, reward=reward, hit_rate=0.1, spread=0.0, **changes)


def score_either_way(judged):
    return score(judged) | {
        FALSE_BETTER: any_of(judged, "false_better"),
        FALSE_WORSE: any_of(judged, "false_worse"),
    }


def many_candidates(count, reward, seed):
    """Each candidate always takes an action of its own, so that no two share a row."""
    world = flat_world(seed, reward, logger="uniform", actions=count, contexts=1)
    world = replace(world, rows=count * world.pick(30, [100, 200, 400]))
    policies = {f"always {action}": row[None] for action, row in enumerate(np.eye(count))}
    report = check(Sample(world).frame(), policies)
    judged = dict(zip(policies, judged_candidates(report, world, policies), strict=True))
    leader = judged[report.ranking[0]]
    return score_either_way(judged.values()) | {
        FALSE_ALARM: any(
            finding.severity == "error" and finding.code.startswith(("OVL004", "LOG"))
            for finding in report.findings
        ),
        LEADER_COVERED: None if leader["verdict"] == "untrusted" else leader["covered"],
    }


def many_segments(count, reward, seed):
    world = flat_world(seed, reward, logger="uniform", contexts=count)
    actions = world.pick(30, [5, 10, 15])
    world = replace(world, actions=actions, rows=count * actions * world.pick(31, [100, 120]))
    sample, policy = Sample(world), greedy(world.appeal)
    report = check(sample.frame(), {"candidate": policy}, by="segment")
    judged = segments_against_truth(report.policies["candidate"], sample, policy)
    return score_either_way(judged) | {HARM_ALLEGED: raised(report, "DEC003")}


def pitfalls():
    of_candidates = EITHER_WAY | {FALSE_ALARM: AtMost(0.02), LEADER_COVERED: AtLeast(0.93)}
    of_segments = EITHER_WAY | {HARM_ALLEGED: AtMost(0.03)}
    for things, trial, targets, affordable in (
        ("candidates", many_candidates, of_candidates, 50),
        ("segments", many_segments, of_segments, 100),
    ):
        for count in COUNTS:
            for rate, reward in REWARD_RATES.items():
                name = f"{count} {things}, reward rate {rate}"
                # A check's time grows with the count, so large ones get fewer logs.
                share_of_logs = min(1, affordable / count)
                yield Pitfall(name, partial(trial, count, reward), targets, share_of_logs)
