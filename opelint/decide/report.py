"""What `check` returns. Its JSON holds every fact that any rendering shows."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Literal

from opelint.errors import OpelintError, suggest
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
from opelint.output import check_outputs, write_text
from opelint.render.escaping import printable_json
from opelint.render.formats import format_of
from opelint.render.plain import to_json, to_plain
from opelint.words import listing

SCHEMA = 1

FAILING = {"error": ("error",), "warning": ("error", "warning"), "never": ()}
"""The severities that fail the check, by `fail_on`."""

_LEANING = listing(each.label for each in ESTIMATORS.values() if each.leans_on_model)
_FRAME_STYLE = "width: 100%; height: 44rem; border: 0; resize: vertical"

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
class Report:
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

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = to_plain(self)
        return plain

    # Each renderer is imported on use, so that a run pays only for the formats that it writes.

    def to_text(self, colour: bool = False, verbose: bool | None = None) -> str:
        """The terminal's summary; with `colour`, styled if standard output takes that.

        `verbose` adds the full tables. By default it is as the check was asked.
        """
        from opelint.render.terminal import full, summary

        page = (full if (self.settings.verbose if verbose is None else verbose) else summary)(self)
        return page.styled() if colour else page.plain()

    def to_json(self) -> str:
        return printable_json(to_json(self))

    def to_markdown(self) -> str:
        """The review, with tables in place of charts."""
        from opelint.render.review import markdown

        return markdown(self)

    def to_html(self) -> str:
        """The review, as one self-contained page."""
        from opelint.render.review import html

        return html(self)

    def to_junit(self) -> str:
        from opelint.render.junit import junit

        return junit(self)

    def to_github(self) -> str:
        """Workflow commands, which GitHub Actions shows as annotations."""
        from opelint.render.github import annotations

        return annotations(self)

    def render(self, format: str) -> str:
        """In a format of `--output-format`."""
        renderers: dict[str, Callable[[], str]] = {
            "text": self.to_text,
            "json": self.to_json,
            "markdown": self.to_markdown,
            "html": self.to_html,
            "junit": self.to_junit,
            "github": self.to_github,
        }
        if format not in renderers:
            raise OpelintError(
                f"unknown format '{format}'.{suggest(format, renderers)} "
                f"There are {listing(renderers, len(renderers))}."
            )
        return renderers[format]()

    def save(self, path: str | Path) -> None:
        """Write a .html, .md, .json or .xml file, whole or not at all."""
        path = Path(path)
        sources = {self.log.source, *(policy.source for policy in self.policies.values())}
        sources |= {self.oracle.source} if self.oracle else set()
        check_outputs([path], map(Path, sources))
        write_text(path, self.render(format_of(path)))

    def _repr_html_(self) -> str:
        """A frame keeps the review's styles apart from the notebook's."""
        # Without a base of its own, a link to a section would load the notebook in the frame.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="opelint review" sandbox style="{_FRAME_STYLE}" '
            f'srcdoc="{escape(page)}"></iframe>'
        )

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Report: {self.decision.headline}>"
