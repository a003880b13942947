"""Assembling a Report: run the rules, judge, decide."""

import math
from collections.abc import Mapping
from dataclasses import replace

from opelint import __version__
from opelint.arrays import Floats
from opelint.decide.decision import decide
from opelint.decide.guidance import advise, assumptions
from opelint.decide.report import FAILING, Report, Settings
from opelint.decide.verdicts import judge, verdict
from opelint.estimate.ranking import chances_of_best, comparisons, settled_tau
from opelint.facts.interval import Verdict
from opelint.lint.linter import Linter
from opelint.lint.rule import Evidence
from opelint.lint.selection import Selection
from opelint.options.check import CheckOptions


def build_report(
    evidence: Evidence, draws: Mapping[str, Floats], selection: Selection, options: CheckOptions
) -> Report:
    """`draws` are each candidate's SNIPS on the log and on its resamples."""
    linter = Linter(selection)
    linter.run("log", evidence)
    linter.run("candidates", evidence)
    chances = chances_of_best(draws)
    errors = {name: linter.errors_against(name) for name in evidence.policies}
    verdicts = {name: verdict(policy, errors[name]) for name, policy in evidence.policies.items()}
    trusted = chances_of_best(
        {name: draws[name] for name in draws if verdicts[name] != "untrusted"}
    )
    leaders = _leaders(evidence, verdicts)
    policies = {
        name: judge(
            replace(policy, value=policy.value_as_leader) if name in leaders else policy,
            evidence,
            errors[name],
            linter.accepted_for(name),
            chances[name],
            trusted,
        )
        for name, policy in evidence.policies.items()
    }
    log_errors = linter.errors_against(None)
    linter.run("decision", replace(evidence, verdicts=verdicts, chances=trusted))
    findings = linter.findings()
    ranked = sorted(
        policies.values(),
        key=lambda policy: (
            policy.verdict == "untrusted",
            math.inf if math.isnan(policy.value.estimate) else -policy.value.estimate,
        ),
    )
    ranking = [policy.name for policy in ranked]
    failed = any(finding.severity in FAILING[options.fail_on] for finding in findings)
    return Report(
        version=__version__,
        passed=not failed and ("better" in verdicts.values() or not options.require_better),
        decision=decide(evidence.log, ranked, log_errors, findings),
        log=evidence.log,
        findings=findings,
        policies=policies,
        ranking=ranking,
        comparisons=comparisons(ranking, draws),
        settled_tau=settled_tau(ranked),
        model=evidence.model,
        oracle=evidence.oracle,
        advice=advise(ranked),
        assumptions=list(assumptions(evidence, ranked)),
        checked=linter.checked(),
        skipped=linter.skipped(),
        settings=Settings(**{name: getattr(options, name) for name in Settings.__annotations__}),
    )


def _leaders(evidence: Evidence, verdicts: Mapping[str, Verdict]) -> set[str]:
    """The trusted candidate with the highest value, and the `better` one with the highest."""
    trusted = [name for name, verdict in verdicts.items() if verdict != "untrusted"]
    trusted.sort(key=lambda name: -evidence.policies[name].value.estimate)
    better = [name for name in trusted if verdicts[name] == "better"]
    return {*trusted[:1], *better[:1]}
