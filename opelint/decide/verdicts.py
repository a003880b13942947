"""From measurements and findings to a verdict on each candidate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from opelint.decide.report import Candidate
from opelint.facts.candidate import Evaluation
from opelint.facts.interval import Interval, Verdict, verdict_of
from opelint.facts.log import LogFacts
from opelint.lint.catalogue import all_rules
from opelint.lint.linter import Finding
from opelint.lint.rule import Evidence
from opelint.words import figure, listing, percent, quoted

_NEXT_STEPS = {
    "better": "Run an A/B test.",
    "worse": "Do not test it.",
}


def verdict(policy: Evaluation, errors: Sequence[Finding]) -> Verdict:
    return "untrusted" if errors else verdict_of(policy.overlap, policy.lift)


def judge(
    policy: Evaluation,
    evidence: Evidence,
    errors: Sequence[Finding],
    accepted: Sequence[Finding],
    chance_best: float,
    trusted_chances: Mapping[str, float],
) -> Candidate:
    found = verdict(policy, errors)
    if found == "untrusted":
        policy = replace(
            policy,
            lift=Interval(policy.lift.estimate),
            segments=[
                replace(segment, verdict=found, lift=Interval(segment.lift.estimate))
                for segment in policy.segments
            ],
        )
    relative = _relative(policy.lift, evidence.log)
    plan, oracle = evidence.plans[policy.name], evidence.oracle
    causes = [error for error in errors if error.cause is None]
    reason = _distrust(causes) if found == "untrusted" else _comparison(found, policy, relative)
    if accepted:
        names = dict.fromkeys(f"{finding.code} {finding.name}" for finding in accepted)
        reason += f" You accepted {listing(names)}."
    return Candidate(
        **vars(policy),
        verdict=found,
        reason=reason,
        next_step=causes[0].remedy if causes else _NEXT_STEPS.get(found, plan),
        outlook=plan,
        oracle=oracle.values.get(policy.name) if oracle else None,
        oracle_contributions=oracle.contributions.get(policy.name, []) if oracle else [],
        relative_lift=relative,
        errors=list(dict.fromkeys(error.code for error in (*causes, *errors))),
        accepted=list(dict.fromkeys(finding.code for finding in accepted)),
        chance_best=chance_best,
        chance_best_trusted=trusted_chances.get(policy.name, math.nan),
    )


def summaries(findings: Sequence[Finding]) -> str:
    """Each rule's plain summary, with its code."""
    codes = dict.fromkeys(finding.code for finding in findings)
    return " ".join(f"{all_rules()[code].summary.removesuffix('.')} ({code})." for code in codes)


def _relative(lift: Interval, log: LogFacts) -> Interval:
    size = log.scale_of_lift
    return Interval(lift.estimate / size, lift.low / size, lift.high / size)


def _distrust(causes: Sequence[Finding]) -> str:
    return summaries(causes) or "Its overlap with the log is weak, which no setting can accept."


def _comparison(found: Verdict, policy: Evaluation, relative: Interval) -> str:
    lift, show = (policy.lift, figure) if math.isnan(relative.low) else (relative, percent)
    size, low, high = lift.estimate, lift.low, lift.high
    if found == "inconclusive":
        text = f"It may earn from {show(-low)} less to {show(high)} more than the logging policy."
    elif found == "better":
        text = f"It earns {show(size)} more than the logging policy ({show(low)} to {show(high)})."
    else:
        ends = f"{show(-high)} to {show(-low)}"
        return f"It earns {show(-size)} less than the logging policy ({ends})."
    if harmed := [segment.name for segment in policy.segments if segment.verdict == "worse"]:
        text += f" It is worse for {quoted(harmed)}."
    return text
