"""A candidate's lift varies between periods by more than chance.

## What it checks
The χ² of the periods' lifts, beyond any change and any weekly cycle.

## Why it matters
Where the appeal of actions varies from day to day, a day's rows share their luck. The log then
holds as many observations as it has days. The lift's interval is widened to match.

## What to do
Use a log of more days; more rows per day help little. Run the A/B test for at least as long.

## References
DerSimonian and Laird, Meta-analysis in Clinical Trials, 1986.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.log import MetricFacts
from opelint.lint.phrases import require_timeline
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import figure


@rule("TIM003", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def lift_scatters(evidence: Evidence, policy: Evaluation, metric: MetricFacts) -> Iterator[Problem]:
    timeline = require_timeline(evidence, policy, metric)
    if timeline.scatter:
        yield Problem(
            f"From {timeline.unit} to {timeline.unit}, its lift in '{metric.metric.name}' varies "
            f"{figure((1 + timeline.scatter) ** 0.5, 2)} times as much as chance gives. The "
            "interval is widened for that.",
            f"Use a log of more {timeline.unit}s.",
        )
