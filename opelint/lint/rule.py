"""What a rule is. A rule file holds a docstring and one function decorated with `@rule`."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from opelint.facts.candidate import Evaluation
from opelint.facts.interval import Verdict
from opelint.facts.log import LogFacts
from opelint.facts.metric import MetricResult
from opelint.facts.model import ModelFacts
from opelint.facts.oracle import OracleFacts
from opelint.words import baseline_name

Severity = Literal["error", "warning"]
Stage = Literal["log", "candidates", "decision"]
"""When a rule runs. Errors of the first two make verdicts untrusted; the last reads verdicts."""

BROKEN_LOG = (
    "LOG015",
    "LOG001",
    "LOG002",
    "LOG012",
    "LOG016",
    "LOG017",
    "LOG003",
    "LOG013",
    "LOG011",
    "LOG004",
    "LOG014",
)
BROKEN_INPUT = (*BROKEN_LOG, "POL003", "POL001", "POL002", "POL004", "POL007")
POOR_OVERLAP = (*BROKEN_INPUT, "LOG007", "OVL005", "OVL010", "OVL004", "OVL001", "OVL003")


@dataclass(frozen=True)
class Evidence:
    """All that rules may look at."""

    log: LogFacts
    policies: Mapping[str, Evaluation]
    model: ModelFacts
    oracle: OracleFacts | None
    baseline: str | None = None
    """The policy to beat, which is among `policies`; `None` for the logger."""
    plans: Mapping[str, str] = field(default_factory=dict)
    """For each candidate, what it would take to get an answer, in one line."""
    chose_weighting: bool = False
    """Whether `--slates auto` did, and so widened the intervals for slots that compete."""
    judged: Mapping[str, Mapping[str, MetricResult]] = field(default_factory=dict)
    """Each candidate's results by metric. Known only at the stage "decision"; so is `chances`."""
    chances: Mapping[str, float] = field(default_factory=dict)
    """Each trusted candidate's chance of being the best of them."""

    @property
    def baseline_name(self) -> str:
        """As a sentence has it."""
        return baseline_name(self.baseline)

    def verdict(self, policy: str) -> Verdict:
        return self.judged[policy][self.log.goal.name].verdict


@dataclass(frozen=True)
class Problem:
    """What a rule yields: the figure, the limit and the place, and then the remedy."""

    message: str
    remedy: str
    rows: Sequence[int] = ()
    severity: Severity | None = None
    """Where it differs from the rule's usual one."""
    policy: str | None = None
    """Where a rule about the whole log blames one candidate."""
    metric: str | None = None
    """Where a rule about all metrics blames one."""
    sweeping: bool = True
    """Whether it is large enough to explain other findings."""


class NotRunError(Exception):
    """Raised by a rule that lacks what it needs, with the reason. It has then not passed."""


Check = Callable[..., Iterable[Problem]]


@dataclass(frozen=True)
class Rule:
    code: str
    name: str
    severity: Severity
    stage: Stage
    doc: str
    check: Check
    caused_by: tuple[str, ...]
    """Rules whose errors explain this one's findings, the deepest cause first."""
    reads_weights: bool
    """If so, it does not run on a log without propensities."""

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]

    @property
    def per_policy(self) -> bool:
        return "policy" in inspect.signature(self.check).parameters

    @property
    def per_metric(self) -> bool:
        return "metric" in inspect.signature(self.check).parameters

    @property
    def thresholds(self) -> dict[str, float]:
        """The function's keyword-only parameters, which users can set."""
        return dict(self.check.__kwdefaults__ or {})

    @property
    def sections(self) -> dict[str, str]:
        """The docstring's paragraphs by their headings."""
        parts = (part.partition("\n") for part in self.doc.split("\n## ")[1:])
        return {heading: " ".join(text.split()) for heading, _, text in parts}


def rule(
    code: str,
    severity: Severity,
    stage: Stage = "candidates",
    caused_by: Sequence[str] = (),
    reads_weights: bool = False,
) -> Callable[[Check], Rule]:
    """Declare a rule. With a `policy` or a `metric` parameter, it runs once for each."""

    def declare(check: Check) -> Rule:
        doc = inspect.cleandoc(sys.modules[check.__module__].__doc__ or "")
        causes = tuple(caused_by[: caused_by.index(code)] if code in caused_by else caused_by)
        name = check.__name__.replace("_", "-")
        return Rule(code, name, severity, stage, doc, check, causes, reads_weights)

    return declare
