"""The words around the numbers: what to do, which estimators to read, and what was assumed."""

from collections.abc import Iterator, Sequence

from opelint.lint.linter import Finding
from opelint.report.model import Advice, Assumption, Candidate, Decision
from opelint.report.verdicts import summaries
from opelint.stats.results import LogFacts, Overlap
from opelint.words import count, quoted

MAX_STEPS = 4

_ADVICE: dict[Overlap, str] = {
    "strong": "Read the headline. IPS and SNIPS with their bootstrap intervals are adequate for "
    "screening, and should agree with it.",
    "moderate": "Read the headline. Use SNIPS and Switch-DR as stress tests, and look at the whole "
    "tau sweep rather than at one tau.",
    "weak": "Make no go/no-go decision from any estimator, however narrow its interval. Collect "
    "randomised traffic first.",
}
_UNCHECKED = {
    "served_action": "Users saw the logged action: nothing overrode it after sampling.",
    "row_weight": "The log was not down-sampled by reward or action.",
    "event_id": "No event appears twice.",
    "cluster": "Rows of different events are independent, as if no user came back.",
    "timestamp": "Rewards did not drift, and the newest rows have received theirs.",
}


def decide(
    ranked: Sequence[Candidate], log_errors: Sequence[Finding], findings: Sequence[Finding]
) -> Decision:
    causes = [error for error in log_errors if error.cause is None]
    if not ranked:
        return _on_log(causes)
    by_verdict = {
        verdict: [policy for policy in ranked if policy.verdict == verdict]
        for verdict in ("better", "inconclusive", "untrusted", "worse")
    }
    better, open_, untrusted, worse = by_verdict.values()
    if better:
        cautions = [
            found
            for found in findings
            if found.policy == better[0].name and found.code.startswith("DEC")
        ]
        steps = [f"{better[0].name}: {finding.message}" for finding in cautions]
        if len(better) > 1:
            steps.append(f"Also better than the logging policy: {_names(better[1:])}.")
        steps += _about_the_rest(open_, untrusted, worse)
        return Decision(
            "test", better[0].name, f"A/B test '{better[0].name}'.", better[0].reason, steps
        )
    if len(untrusted) == len(ranked):
        headline = "Do not decide from this log."
        if causes:
            return Decision(
                "untrusted",
                None,
                headline,
                f"No estimate can be trusted. {summaries(causes)}",
                _remedies(causes),
            )
        explanation = (
            "No estimate from it can be trusted. That says nothing about whether a candidate is "
            "good or bad."
        )
        return Decision("untrusted", None, headline, explanation, _next_steps(untrusted))
    if len(worse) == len(ranked):
        explanation = (
            "Every candidate is worse than it."
            if len(ranked) > 1
            else f"'{worse[0].name}' is worse. {worse[0].reason}"
        )
        return Decision("keep", None, "Keep the logging policy.", explanation, [])
    explanation = "No candidate is proven better than the logging policy."
    if open_:
        explanation += f" The closest is '{open_[0].name}'. {open_[0].reason}"
    steps = _next_steps(open_[:1] or untrusted) + _about_the_rest(
        [], untrusted if open_ else [], worse
    )
    return Decision("cannot_tell", None, "Cannot tell yet.", explanation, steps)


def advise(policies: Sequence[Candidate]) -> list[Advice]:
    return [
        Advice(overlap, names, text)
        for overlap, text in _ADVICE.items()
        if (names := [policy.name for policy in policies if policy.overlap == overlap])
    ]


def assumptions(log: LogFacts, policies: Sequence[Candidate]) -> Iterator[Assumption]:
    for role, text in _UNCHECKED.items():
        if role not in log.columns:
            yield Assumption(text, "user_id" if role == "cluster" else role)
    if unrecorded := [policy for policy in policies if policy.clues.may_have_seen_log]:
        who = (
            "No candidate was"
            if len(unrecorded) == len(policies)
            else f"None of {_names(unrecorded)} was"
        )
        yield Assumption(f"{who} trained or chosen on this log.", "trained_on")
    if log.filled_rewards:
        yield Assumption(
            f"--missing-reward is right for the {count(log.filled_rewards, 'row')} that it filled."
        )
    if log.positions > 1:
        yield Assumption("An action's reward does not depend on what fills the other positions.")
    if policies:
        yield Assumption("The A/B test will meet the same users and items as the log did.")


def _on_log(causes: Sequence[Finding]) -> Decision:
    if causes:
        return Decision(
            "log_faulty",
            None,
            "Mend the log before evaluating on it.",
            summaries(causes),
            _remedies(causes),
        )
    step = "Give a policy file, or --uniform, to evaluate candidates."
    return Decision(
        "log_sound",
        None,
        "The log has no errors.",
        "No candidates were given, so only the log was checked.",
        [step],
    )


def _about_the_rest(
    open_: Sequence[Candidate], untrusted: Sequence[Candidate], worse: Sequence[Candidate]
) -> list[str]:
    groups = {
        "Not proven either way": open_,
        "Cannot be judged from this log": untrusted,
        "Worse, so not worth a test": worse,
    }
    return [f"{label}: {_names(group)}." for label, group in groups.items() if group]


def _next_steps(policies: Sequence[Candidate]) -> list[str]:
    """Those that are nearest to an answer first, and each distinct step once."""
    owners: dict[str, list[Candidate]] = {}
    for policy in sorted(policies, key=lambda policy: -policy.expected_events):
        owners.setdefault(policy.next_step, []).append(policy)
    return [f"For {_names(group)}: {step}" for step, group in owners.items()][:MAX_STEPS]


def _remedies(causes: Sequence[Finding]) -> list[str]:
    return [f"{cause.code}: {cause.remedy}" for cause in causes][:MAX_STEPS]


def _names(policies: Sequence[Candidate]) -> str:
    return quoted((policy.name for policy in policies), most=3)
