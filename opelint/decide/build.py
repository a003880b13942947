"""Assembling a Report: run the rules, judge, decide."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from opelint.arrays import Floats
from opelint.decide.decision import decide
from opelint.decide.guidance import advise, assumptions
from opelint.decide.records import FAILING, Candidate, Settings
from opelint.decide.report import Report
from opelint.decide.verdicts import Judge
from opelint.estimate.ranking import chances_of_best, comparisons, settled_tau
from opelint.facts.plans import ABTest
from opelint.lint.linter import Linter
from opelint.lint.rule import Evidence
from opelint.lint.selection import Selection
from opelint.options.check import CheckOptions
from opelint.version import __version__


def build_report(
    evidence: Evidence,
    draws: Mapping[str, Floats],
    selection: Selection,
    options: CheckOptions,
    size_test: Callable[[Candidate], ABTest | None],
) -> Report:
    """`draws` are each candidate's SNIPS on the log and on its resamples."""
    linter, log = Linter(selection), evidence.log
    linter.run("log", evidence)
    linter.run("candidates", evidence)
    judge, log_errors = Judge(evidence, linter), linter.errors_against(None)
    ranking = _ranking(evidence, judge)
    trusted = [name for name in ranking if judge.verdict(name) != "untrusted"]
    gains = {name: log.goal.direction * draws[name] for name in judge.results}
    chances, among_trusted = chances_of_best(gains), chances_of_best({n: gains[n] for n in trusted})

    def judged(name: str, leads: bool = False) -> Candidate:
        return judge.candidate(name, leads, chances[name], among_trusted.get(name, math.nan))

    policies = {name: judged(name) for name in judge.results}
    winners = [name for name in ranking if policies[name].deserves_test]
    policies |= {name: judged(name, leads=True) for name in (*trusted[:1], *winners[:1])}
    ranked = [policies[name] for name in ranking]
    baseline_problem = judge.baseline_problem()
    linter.run("decision", replace(evidence, judged=judge.results, chances=among_trusted))
    findings = linter.findings()
    decision = decide(evidence, ranked, log_errors, findings, baseline_problem)
    failed = any(finding.severity in FAILING[options.fail_on] for finding in findings)
    return Report(
        version=__version__,
        passed=not failed and (bool(winners) or not options.require_better),
        decision=replace(decision, ab_test=size_test(policies[winners[0]]))
        if winners
        else decision,
        baseline=evidence.baseline,
        baseline_value=ranked[0].goal.baseline_value if evidence.baseline else log.value,
        log=log,
        findings=findings,
        policies=policies,
        ranking=ranking,
        comparisons=comparisons(ranking, draws, log.goal.direction),
        settled_tau=settled_tau(ranked),
        model=evidence.model,
        oracle=evidence.oracle,
        advice=advise(ranked),
        assumptions=list(assumptions(evidence, ranked)),
        checked=linter.checked(),
        skipped=linter.skipped(),
        settings=Settings(**{name: getattr(options, name) for name in Settings.__annotations__}),
    )


def _ranking(evidence: Evidence, judge: Judge) -> list[str]:
    # Values are the whole log's, and may be those of a lift that has faded.
    by_lift = any(each.lift_since or each.lift_until for each in evidence.policies.values())

    def place(name: str) -> tuple[bool, float]:
        goal = evidence.policies[name].goal
        gain = evidence.log.goal.direction * (goal.lift if by_lift else goal.value).estimate
        return judge.verdict(name) == "untrusted", math.inf if math.isnan(gain) else -gain

    return sorted(judge.results, key=place)
