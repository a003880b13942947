"""Running the rules, and deciding which errors stand against each candidate."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from opelint.lint.catalogue import all_rules
from opelint.lint.rule import Evidence, NotRunError, Problem, Rule, Severity, Stage
from opelint.lint.selection import Selection

NO_CANDIDATES = "no candidates were given"


@dataclass(frozen=True)
class Finding:
    code: str
    name: str
    severity: Severity
    policy: str | None
    message: str
    """Ends with the remedy."""
    remedy: str
    rows: list[int]
    cause: str | None = None
    """The code of the finding, on the log or on the same policy, that explains this one."""
    metric: str | None = None
    """Set where it concerns one metric other than the goal, and so no verdict on the goal."""
    sweeping: bool = field(default=True, repr=False)
    softened: bool = field(default=False, repr=False)
    """Whether a setting made a warning of an error."""

    def concerns(self, policy: str | None) -> bool:
        return self.policy in (None, policy)


@dataclass(frozen=True)
class Skipped:
    code: str
    name: str
    policy: str | None
    reason: str


class Linter:
    """Every rule runs, whatever is selected: a verdict never depends on what is shown."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._findings: list[Finding] = []
        self._skipped: list[Skipped] = []
        self._ran: dict[str, None] = {}

    def run(self, stage: Stage, evidence: Evidence) -> None:
        for rule in (rule for rule in all_rules().values() if rule.stage == stage):
            if not rule.per_policy:
                self._run(rule, evidence, None)
            elif not evidence.policies:
                self._skipped.append(Skipped(rule.code, rule.name, None, NO_CANDIDATES))
            else:
                # The baseline must be sound too, but gets no verdict.
                for name in evidence.judged if stage == "decision" else evidence.policies:
                    self._run(rule, evidence, name)

    def errors_against(self, policy: str | None, metric: str | None = None) -> list[Finding]:
        """Those on the goal, and on `metric`, that the user has not accepted; causes are marked."""
        return fold_causes(
            finding
            for finding in self._findings
            if finding.concerns(policy)
            and finding.metric in (None, metric)
            and finding.severity == "error"
            and not self._selection.accepts(finding.code, policy)
        )

    def accepted_for(self, policy: str | None) -> list[Finding]:
        return [
            finding
            for finding in self._findings
            if finding.concerns(policy)
            and (
                finding.softened
                or (finding.severity == "error" and self._selection.accepts(finding.code, policy))
            )
        ]

    def findings(self) -> list[Finding]:
        shows = self._selection.shows
        return fold_causes(found for found in self._findings if shows(found.code, found.policy))

    def skipped(self) -> list[Skipped]:
        return [skip for skip in self._skipped if self._selection.shows(skip.code, skip.policy)]

    def checked(self) -> list[str]:
        return [code for code in self._ran if self._selection.shows(code)]

    def _run(self, rule: Rule, evidence: Evidence, policy: str | None) -> None:
        arguments: dict[str, Any] = dict(self._selection.thresholds.get(rule.code, {}))
        if policy is not None:
            arguments["policy"] = evidence.policies[policy]
        for metric in evidence.log.metrics.values() if rule.per_metric else [None]:
            about = metric.metric.name if metric and not metric.is_goal else None
            try:
                if evidence.log.lacks_propensities and rule.reads_weights:
                    raise NotRunError("the log has no propensities")
                problems = list(
                    rule.check(evidence, **arguments | ({"metric": metric} if metric else {}))
                )
            except NotRunError as reason:
                skipped = Skipped(rule.code, rule.name, policy, str(reason))
                self._skipped += [skipped] * (skipped not in self._skipped[-1:])
            else:
                self._ran[rule.code] = None
                self._findings += (self._finding(rule, each, policy, about) for each in problems)

    def _finding(
        self, rule: Rule, problem: Problem, policy: str | None, metric: str | None
    ) -> Finding:
        usual = problem.severity or rule.severity
        severity = self._selection.severities.get(rule.code, usual)
        return Finding(
            code=rule.code,
            name=rule.name,
            severity=severity,
            policy=problem.policy or policy,
            message=f"{problem.message} {problem.remedy}",
            remedy=problem.remedy,
            rows=list(problem.rows),
            metric=problem.metric or metric,
            sweeping=problem.sweeping,
            softened=(usual, severity) == ("error", "warning"),
        )


def fold_causes(findings: Iterable[Finding]) -> list[Finding]:
    """Point each finding to the deepest error that explains it. Errors come first."""
    ordered = sorted(findings, key=lambda finding: finding.severity != "error")
    errors = {
        (found.code, found.policy, found.metric)
        for found in ordered
        if found.severity == "error" and found.sweeping
    }

    def cause(code: str, policy: str | None, metric: str | None) -> str | None:
        for candidate in all_rules()[code].caused_by:
            for owner, about in product((None, policy), (None, metric)):
                if (candidate, owner, about) in errors:
                    return cause(candidate, owner, about) or candidate
        return None

    return [
        replace(found, cause=cause(found.code, found.policy, found.metric)) for found in ordered
    ]
