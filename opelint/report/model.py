"""What `check` returns. Its JSON holds every fact that any rendering shows."""

from dataclasses import dataclass
from typing import Any, Literal

from opelint.lint.linter import Finding, Skipped
from opelint.lint.rule import Severity
from opelint.models.facts import ModelFacts
from opelint.report.plain import to_plain
from opelint.stats.results import (
    Comparison,
    Evaluation,
    Interval,
    LogFacts,
    OracleFacts,
    Overlap,
    Verdict,
)

SCHEMA = 1

Outcome = Literal["test", "keep", "cannot_tell", "untrusted", "log_sound", "log_faulty"]


@dataclass(frozen=True, kw_only=True)
class Candidate(Evaluation):
    """A candidate with its verdict. An untrusted one has no ends to its lift."""

    verdict: Verdict
    reason: str
    """Why it has this verdict, in a sentence or two."""
    next_step: str
    relative_lift: Interval
    """The lift as a share of the logged mean's size; undefined if that may be 0."""
    errors: list[str]
    """The codes of the errors that stand against it, shown or not."""
    accepted: list[str]
    """The codes of errors that the user has ignored or made warnings."""
    chance_best: float
    """The share of resamples in which it leads all candidates, trusted or not."""
    chance_best_trusted: float
    """The same among the trusted ones; undefined if it is not one."""


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    recommended: str | None
    headline: str
    """What to do, in one short sentence."""
    explanation: str
    steps: list[str]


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


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    schema: int = SCHEMA
    version: str
    passed: bool
    """Whether the command line exits with 0."""
    decision: Decision
    log: LogFacts
    findings: list[Finding]
    """Those that are selected and not ignored, errors first."""
    policies: dict[str, Candidate]
    """In the order of the input."""
    ranking: list[str]
    """Trusted candidates by falling value, and then the untrusted ones."""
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

    @property
    def exit_status(self) -> int:
        return 0 if self.passed else 1

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = to_plain(self)
        return plain

    def __repr__(self) -> str:
        return f"<Report: {self.decision.headline}>"
