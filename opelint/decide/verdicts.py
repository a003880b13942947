"""From measurements and findings to a verdict on each candidate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opelint.decide.caveats import caveats
from opelint.decide.groups import group_advice
from opelint.decide.records import Candidate
from opelint.facts.candidate import Evaluation, Segment
from opelint.facts.interval import Interval, Verdict
from opelint.facts.metric import MetricResult, beside_goal
from opelint.lint.catalogue import all_rules
from opelint.lint.linter import Finding, Linter
from opelint.lint.phrases import change
from opelint.lint.rule import Evidence
from opelint.words import listing, quoted

_NEXT_STEPS = {
    "better": "Run an A/B test.",
    "worse": "Do not test it.",
}


class Judge:
    """Holds the errors that the linter has found against each candidate's results."""

    def __init__(self, evidence: Evidence, linter: Linter) -> None:
        self._evidence, self._linter = evidence, linter
        self.results = {
            name: self._results(policy)
            for name, policy in evidence.policies.items()
            if name != evidence.baseline
        }

    def verdict(self, name: str) -> Verdict:
        return self.results[name][self._evidence.log.goal.name].verdict

    def errors(self, name: str, metric: str | None = None) -> list[Finding]:
        """What is wrong with the baseline stands against every candidate."""
        owners = dict.fromkeys((name, self._evidence.baseline or name))
        found = (self._linter.errors_against(owner, metric) for owner in owners)
        return list({repr(error): error for errors in found for error in errors}.values())

    def baseline_problem(self) -> str | None:
        """Why the log cannot judge the baseline, where the fault is not the log's own."""
        if (name := self._evidence.baseline) is None:
            return None
        causes = [e for e in self._linter.errors_against(name) if e.cause is None and e.policy]
        if not causes and self._evidence.policies[name].overlap != "weak":
            return None
        return f"This log cannot judge the baseline '{name}'. {_distrust(causes)}"

    def candidate(
        self, name: str, leads: bool, chance_best: float, chance_best_trusted: float
    ) -> Candidate:
        evidence, policy = self._evidence, self._evidence.policies[name]
        metrics = [each.metric for each in evidence.log.metrics.values()]
        goal, errors = self.results[name][metrics[0].name], self.errors(name)
        causes = [error for error in errors if error.cause is None]
        accepted, oracle = self._linter.accepted_for(name), evidence.oracle
        fields: dict[str, Any] = vars(policy) | {
            "segments": [self._segment(name, each) for each in policy.segments]
        }
        candidate = Candidate(
            **fields,
            verdict=goal.verdict,
            value=policy.value_as_leader if leads else goal.value,
            lift=goal.lift,
            metrics=beside_goal(metrics, self.results[name]),
            reason="",
            next_step="",
            outlook=evidence.plans[name],
            oracle=oracle.values.get(name) if oracle else None,
            oracle_contributions=oracle.contributions.get(name, []) if oracle else [],
            relative_lift=goal.relative_lift,
            errors=list(dict.fromkeys(error.code for error in (*causes, *errors))),
            accepted=list(dict.fromkeys(finding.code for finding in accepted)),
            chance_best=chance_best,
            chance_best_trusted=chance_best_trusted,
        )
        reason, next_step = self._explain(candidate, causes)
        if accepted:
            names = dict.fromkeys(f"{finding.code} {finding.name}" for finding in accepted)
            reason += f" You accepted {listing(names)}."
        return replace(candidate, reason=reason, next_step=next_step)

    def _results(self, policy: Evaluation) -> dict[str, MetricResult]:
        """A fault in one metric does not lift a guardrail that its other rows show to be broken."""
        if policy.goal.verdict == "untrusted" or self.errors(policy.name):
            return {metric: result.distrusted() for metric, result in policy.results.items()}
        return {
            metric: result.distrusted(stays_broken=True)
            if self.errors(policy.name, metric)
            else result
            for metric, result in policy.results.items()
        }

    def _segment(self, name: str, segment: Segment) -> Segment:
        """Segments span the whole log, so they need all of it to be trusted, and steady."""
        timelines = self._evidence.policies[name].timelines

        def is_unsound(metric: str) -> bool:
            timeline = timelines.get(metric)
            is_unsteady = timeline and (timeline.is_partial or timeline.scatter)
            return bool(is_unsteady) or self.results[name][metric].verdict == "untrusted"

        metrics = {
            metric: result.distrusted() if is_unsound(metric) else result
            for metric, result in segment.metrics.items()
        }
        if is_unsound(self._evidence.log.goal.name):
            segment = replace(segment, verdict="untrusted", lift=Interval(segment.lift.estimate))
        return replace(segment, metrics=metrics)

    def _explain(self, policy: Candidate, causes: Sequence[Finding]) -> tuple[str, str]:
        """The reason for its verdict, and the next step."""
        evidence = self._evidence
        if policy.verdict == "untrusted":
            own = [cause for cause in causes if cause.concerns(policy.name)]
            reason = (None if own else self.baseline_problem()) or _distrust(own)
            step = causes[0].remedy if causes else policy.outlook
            return reason, step + group_advice(evidence, policy)
        reason = change(evidence.log.goal, policy.goal, evidence.baseline)
        reason = " ".join([reason, *caveats(policy)])
        harmed = [segment.name for segment in policy.segments if segment.verdict == "worse"]
        if harmed and policy.verdict != "worse":
            reason += f" It is worse for {quoted(harmed)}."
        if broken := policy.guardrails("broken"):
            return (
                f"{reason} It breaks the guardrail on {quoted(broken)}.",
                "Do not test it as it is.",
            )
        return reason, _NEXT_STEPS.get(policy.verdict, policy.outlook)


def summaries(findings: Sequence[Finding]) -> str:
    """Each rule's plain summary, with its code."""
    codes = dict.fromkeys(finding.code for finding in findings)
    return " ".join(f"{all_rules()[code].summary.removesuffix('.')} ({code})." for code in codes)


def _distrust(causes: Sequence[Finding]) -> str:
    return summaries(causes) or "Its overlap with the log is weak, which no setting can accept."
