"""What to do, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from opelint.decide.records import Candidate, Decision
from opelint.decide.verdicts import summaries
from opelint.facts.interval import Verdict
from opelint.lint.catalogue import all_rules
from opelint.lint.linter import Finding
from opelint.lint.rule import Evidence
from opelint.options.check import MAX_METRICS
from opelint.words import figure, quoted

MAX_STEPS = 2


def decide(
    evidence: Evidence,
    ranked: Sequence[Candidate],
    log_errors: Sequence[Finding],
    findings: Sequence[Finding],
    baseline_problem: str | None,
) -> Decision:
    causes, baseline = (
        [error for error in log_errors if error.cause is None],
        evidence.baseline_name,
    )
    if not ranked:
        return _on_log_alone(causes)
    open_ones = [
        each for each in ranked if each.verdict != "worse" and not each.guardrails("broken")
    ]
    if any(policy.deserves_test for policy in ranked):
        decision = _test(ranked, findings, baseline)
    elif all(policy.verdict == "untrusted" for policy in ranked):
        decision = _untrusted(ranked, causes, baseline_problem)
    elif not open_ones:
        decision = _keep(ranked, baseline)
    else:
        decision = _cannot_tell(ranked, open_ones, baseline)
    return replace(decision, steps=[*_from_oracle(evidence, ranked, decision), *decision.steps])


def _on_log_alone(causes: Sequence[Finding]) -> Decision:
    if causes:
        headline = "Mend the log before evaluating on it."
        return Decision("log_faulty", None, headline, summaries(causes), _remedies(causes))
    explanation = "No candidates were given, so only the log was checked."
    step = "Give a policy file, or --uniform, to evaluate candidates."
    return Decision("log_sound", None, "The log has no errors.", explanation, [step])


def _test(ranked: Sequence[Candidate], findings: Sequence[Finding], baseline: str) -> Decision:
    winner = next(policy for policy in ranked if policy.deserves_test)
    steps = [
        found.message
        for found in findings
        if found.policy == winner.name and all_rules()[found.code].stage == "decision"
    ]
    if unproven := winner.guardrails("unproven"):
        steps.append(
            f"Watch {quoted(unproven, MAX_METRICS)} in the test: this log cannot prove "
            f"{'them' if unproven[1:] else 'it'} safe."
        )
    steps += _by_verdict([policy for policy in ranked if policy is not winner], baseline)
    return Decision("test", winner.name, f"A/B test '{winner.name}'.", winner.reason, steps)


def _untrusted(
    ranked: Sequence[Candidate], causes: Sequence[Finding], baseline_problem: str | None
) -> Decision:
    explanation = "No estimate from it can be trusted. "
    if causes:
        explanation, steps = explanation + summaries(causes), _remedies(causes)
    elif baseline_problem:
        explanation = f"{baseline_problem} So no candidate can be compared with it."
        steps = [
            ranked[0].next_step,
            "Or leave out --baseline, to compare with the logging policy.",
        ]
    else:
        explanation += "That says nothing about whether a candidate is good or bad."
        steps = _next_steps(ranked)
    return Decision("untrusted", None, "Do not decide from this log.", explanation, steps)


def _keep(ranked: Sequence[Candidate], baseline: str) -> Decision:
    explanation, steps = "Every candidate is worse than it.", []
    if len(ranked) == 1:
        (only,) = ranked
        state = "worse" if only.verdict == "worse" else "ruled out"
        explanation = f"'{only.name}' is {state}. {only.reason}"
    elif any(policy.verdict != "worse" for policy in ranked):
        explanation = "Every candidate is worse than it, or breaks a guardrail."
        steps = _by_verdict(ranked, baseline)
    return Decision("keep", None, f"Keep {baseline}.", explanation, steps)


def _cannot_tell(
    ranked: Sequence[Candidate], open_ones: Sequence[Candidate], baseline: str
) -> Decision:
    which = " that keeps the guardrails" * bool(_with("better", ranked))
    explanation = f"No candidate{which} is proven better than {baseline}."
    closest = _with("inconclusive", open_ones)[:1]
    for policy in closest:
        explanation += f" The closest is '{policy.name}'. {policy.reason}"
    steps = _next_steps(closest or open_ones)
    steps += _by_verdict([policy for policy in ranked if policy not in closest], baseline)
    return Decision("cannot_tell", None, "Cannot tell yet.", explanation, steps)


def _from_oracle(
    evidence: Evidence, ranked: Sequence[Candidate], decision: Decision
) -> Iterator[str]:
    """Random traffic can speak for a candidate on which the log itself is silent."""
    sign, baseline = evidence.log.goal.direction, ranked[0].goal.baseline_value
    proven = [
        (sign * policy.oracle.estimate, policy.name)
        for policy in _with("untrusted", ranked)
        if policy.oracle and policy.oracle.scaled(sign).low > baseline.scaled(sign).high
    ]
    rival = next((policy for policy in ranked if policy.name == decision.recommended), None)
    if proven and (rival is None or max(proven)[0] > sign * (rival.oracle or rival.value).estimate):
        gain, name = max(proven)
        yield (
            f"This log cannot judge '{name}', but on the oracle's random traffic it is worth "
            f"{figure(sign * gain)}, against {figure(baseline.estimate)} for "
            f"{evidence.baseline_name}. Check it on that log."
        )


def _next_steps(policies: Sequence[Candidate]) -> list[str]:
    """Mistakes to mend come first, and then the candidates that are nearest to an answer."""
    broken = [policy for policy in policies if any(code[:3] != "OVL" for code in policy.errors)]
    nearest = sorted(policies, key=lambda policy: (policy not in broken, -policy.expected_events))
    owners: dict[str, list[Candidate]] = {}
    for policy in nearest:
        owners.setdefault(policy.next_step, []).append(policy)
    steps = [f"For {_names(group)}: {step}" for step, group in owners.items()][:MAX_STEPS]
    if not broken and all(policy.overlap == "weak" for policy in policies):
        return ["Randomise more of the logger's choices; 'opelint plan' says how much.", *steps[:1]]
    return steps


def _by_verdict(policies: Sequence[Candidate], baseline: str) -> list[str]:
    ruled_out = [each for each in policies if each.verdict != "worse" and each.guardrails("broken")]
    rest = [policy for policy in policies if policy not in ruled_out]
    broken = dict.fromkeys(name for policy in ruled_out for name in policy.guardrails("broken"))
    groups = {
        f"Also better than {baseline}": _with("better", rest),
        f"Ruled out by the guardrail on {quoted(broken)}": ruled_out,
        "Not proven either way": _with("inconclusive", rest),
        "Cannot be judged from this log": _with("untrusted", rest),
        "Worse, so not worth a test": _with("worse", rest),
    }
    return [f"{label}: {_names(group)}." for label, group in groups.items() if group]


def _remedies(causes: Sequence[Finding]) -> list[str]:
    return list(dict.fromkeys(f"{cause.code}: {cause.remedy}" for cause in causes))


def _with(verdict: Verdict, policies: Sequence[Candidate]) -> list[Candidate]:
    return [policy for policy in policies if policy.verdict == verdict]


def _names(policies: Sequence[Candidate]) -> str:
    return quoted((policy.name for policy in policies), most=3)
