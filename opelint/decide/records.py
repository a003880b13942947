"""A report as plain data, which is all that the renderers read."""

from dataclasses import dataclass
from typing import Literal

from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.candidate import Comparison, Evaluation
from opelint.facts.interval import Interval, Overlap, Verdict
from opelint.facts.log import LogFacts
from opelint.facts.metric import Guardrail, MetricResult
from opelint.facts.model import ModelFacts
from opelint.facts.oracle import Contribution, OracleFacts
from opelint.facts.plans import ABTest
from opelint.lint.linter import Finding, Skipped
from opelint.lint.rule import Severity
from opelint.words import listing

SCHEMA = 1

FAILING = {"error": ("error",), "warning": ("error", "warning"), "never": ()}
"""The severities that fail the check, by `fail_on`."""

_LEANING = listing(each.label for each in ESTIMATORS.values() if each.leans_on_model)

Outcome = Literal["test", "keep", "cannot_tell", "untrusted", "log_sound", "log_faulty"]


@dataclass(frozen=True, kw_only=True)
class Candidate(Evaluation):
    """A candidate with its verdict. An untrusted one has no ends to its lift."""

    verdict: Verdict
    value: Interval
    lift: Interval
    """Against the baseline. Like `value` and `verdict` it is the goal's, in the goal's own sign."""
    metrics: dict[str, MetricResult]
    """The further metrics and the guardrails."""
    reason: str
    """Why it has this verdict, in a sentence or two."""
    next_step: str
    outlook: str
    """What it would take to get an answer, or a firmer one: the plan in one line."""
    oracle: Interval | None
    oracle_contributions: list[Contribution]
    relative_lift: Interval
    """The lift as a share of the baseline's size; undefined if that may be 0."""
    errors: list[str]
    """The codes of the errors that stand against it, shown or not, causes first."""
    accepted: list[str]
    """The codes of errors that the user has ignored or made warnings."""
    chance_best: float
    """The share of resamples in which it leads all candidates, trusted or not."""
    chance_best_trusted: float
    """The same among the trusted ones; undefined if it is not one."""

    def guardrails(self, state: Guardrail) -> list[str]:
        return [name for name, result in self.metrics.items() if result.guardrail == state]

    @property
    def deserves_test(self) -> bool:
        return self.verdict == "better" and not self.guardrails("broken")


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    recommended: str | None
    headline: str
    """What to do, in one short sentence."""
    explanation: str
    steps: list[str]
    ab_test: ABTest | None = None
    """The size of the recommended test."""


@dataclass(frozen=True)
class Advice:
    """Which estimators to read for the candidates with this grade of overlap."""

    overlap: Overlap
    policies: list[str]
    text: str


@dataclass(frozen=True)
class Assumption:
    text: str
    column: str | None = None
    """The column that would let opelint check it."""


@dataclass(frozen=True)
class Settings:
    seed: int
    resamples: int
    tau: float
    shrinkage: float
    by: str | None
    fail_on: Severity | Literal["never"]
    require_better: bool
    verbose: bool
    title: str | None


@dataclass(frozen=True, kw_only=True, repr=False)
class ReportData:
    schema: int = SCHEMA
    version: str
    passed: bool
    """Whether the command line exits with 0."""
    decision: Decision
    baseline: str | None
    """The policy that every lift is measured against; `null` for the logger."""
    baseline_value: Interval
    """On the goal."""
    log: LogFacts
    findings: list[Finding]
    """Those that are selected and not ignored, errors first."""
    policies: dict[str, Candidate]
    """In the order of the input."""
    ranking: list[str]
    """Trusted candidates from the best value down, and then the untrusted ones."""
    comparisons: list[Comparison]
    settled_tau: float | None
    model: ModelFacts
    oracle: OracleFacts | None
    advice: list[Advice]
    assumptions: list[Assumption]
    checked: list[str]
    """The codes of the selected rules that ran at least once."""
    skipped: list[Skipped]
    settings: Settings
    estimates_note: str = f"The intervals of {_LEANING} leave out the reward model's error."

    @property
    def exit_status(self) -> int:
        return 0 if self.passed else 1
