"""What to do, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from opelint.decide.report import Candidate, Decision
from opelint.decide.verdicts import summaries
from opelint.facts.interval import Verdict
from opelint.facts.log import LogFacts
from opelint.lint.catalogue import all_rules
from opelint.lint.linter import Finding
from opelint.words import figure, quoted

MAX_STEPS = 2

_LABELS: dict[Verdict, str] = {
    "better": "Also better than the logging policy",
    "inconclusive": "Not proven either way",
    "untrusted": "Cannot be judged from this log",
    "worse": "Worse, so not worth a test",
}


def decide(
    log: LogFacts,
    ranked: Sequence[Candidate],
    log_errors: Sequence[Finding],
    findings: Sequence[Finding],
) -> Decision:
    causes = [error for error in log_errors if error.cause is None]
    verdicts = {policy.verdict for policy in ranked}
    if not ranked:
        return _on_log_alone(causes)
    if "better" in verdicts:
        decision = _test(ranked, findings)
    elif verdicts == {"untrusted"}:
        decision = _untrusted(ranked, causes)
    elif verdicts == {"worse"}:
        decision = _keep(ranked)
    else:
        decision = _cannot_tell(ranked)
    return replace(decision, steps=[*_from_oracle(log, ranked, decision), *decision.steps])


def _on_log_alone(causes: Sequence[Finding]) -> Decision:
    if causes:
        headline = "Mend the log before evaluating on it."
        return Decision("log_faulty", None, headline, summaries(causes), _remedies(causes))
    explanation = "No candidates were given, so only the log was checked."
    step = "Give a policy file, or --uniform, to evaluate candidates."
    return Decision("log_sound", None, "The log has no errors.", explanation, [step])


def _test(ranked: Sequence[Candidate], findings: Sequence[Finding]) -> Decision:
    winner = _with("better", ranked)[0]
    cautions = [
        found.message
        for found in findings
        if found.policy == winner.name and all_rules()[found.code].stage == "decision"
    ]
    steps = cautions + _by_verdict([policy for policy in ranked if policy is not winner])
    return Decision("test", winner.name, f"A/B test '{winner.name}'.", winner.reason, steps)


def _untrusted(ranked: Sequence[Candidate], causes: Sequence[Finding]) -> Decision:
    explanation = "No estimate from it can be trusted. "
    if causes:
        explanation, steps = explanation + summaries(causes), _remedies(causes)
    else:
        explanation += "That says nothing about whether a candidate is good or bad."
        steps = _next_steps(ranked)
    return Decision("untrusted", None, "Do not decide from this log.", explanation, steps)


def _keep(ranked: Sequence[Candidate]) -> Decision:
    explanation = "Every candidate is worse than it."
    if len(ranked) == 1:
        explanation = f"'{ranked[0].name}' is worse. {ranked[0].reason}"
    return Decision("keep", None, "Keep the logging policy.", explanation, [])


def _cannot_tell(ranked: Sequence[Candidate]) -> Decision:
    explanation = "No candidate is proven better than the logging policy."
    closest = _with("inconclusive", ranked)[:1]
    for policy in closest:
        explanation += f" The closest is '{policy.name}'. {policy.reason}"
    steps = _next_steps(closest or _with("untrusted", ranked))
    steps += _by_verdict([policy for policy in ranked if policy not in closest])
    return Decision("cannot_tell", None, "Cannot tell yet.", explanation, steps)


def _from_oracle(log: LogFacts, ranked: Sequence[Candidate], decision: Decision) -> Iterator[str]:
    """Random traffic can speak for a candidate on which the log itself is silent."""
    proven = [
        (policy.oracle.estimate, policy.name)
        for policy in ranked
        if policy.oracle and policy.verdict == "untrusted" and policy.oracle.low > log.value.high
    ]
    rival = next((policy for policy in ranked if policy.name == decision.recommended), None)
    if proven and (rival is None or max(proven)[0] > (rival.oracle or rival.value).estimate):
        value, name = max(proven)
        yield (
            f"This log cannot judge '{name}', but on the oracle's random traffic it is worth "
            f"{figure(value)}, against the logging policy's {figure(log.mean_reward)}. "
            "Check it on that log."
        )


def _next_steps(policies: Sequence[Candidate]) -> list[str]:
    """Mistakes to mend come first, and then the candidates that are nearest to an answer."""
    broken = [policy for policy in policies if any(code[:3] != "OVL" for code in policy.errors)]
    nearest = sorted(policies, key=lambda policy: (policy not in broken, -policy.expected_events))
    owners: dict[str, list[Candidate]] = {}
    for policy in nearest:
        owners.setdefault(policy.next_step, []).append(policy)
    steps = [f"For {_names(group)}: {step}" for step, group in owners.items()][:MAX_STEPS]
    if not broken and policies[0].verdict == "untrusted":
        return ["Collect more randomised traffic; 'opelint plan' says how much.", *steps[:1]]
    return steps


def _by_verdict(policies: Sequence[Candidate]) -> list[str]:
    groups = ((label, _with(verdict, policies)) for verdict, label in _LABELS.items())
    return [f"{label}: {_names(group)}." for label, group in groups if group]


def _remedies(causes: Sequence[Finding]) -> list[str]:
    return list(dict.fromkeys(f"{cause.code}: {cause.remedy}" for cause in causes))


def _with(verdict: Verdict, policies: Sequence[Candidate]) -> list[Candidate]:
    return [policy for policy in policies if policy.verdict == verdict]


def _names(policies: Sequence[Candidate]) -> str:
    return quoted((policy.name for policy in policies), most=3)
