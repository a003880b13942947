"""A candidate's lift changed during the log.

## What it checks
Whether a step or a trend fits the periods' lifts better than chance and their own scatter allow,
both in the metric's units and in proportion to its level. It is an error if too few rows are left
for a verdict.

## Why it matters
A novelty fades, and a season ends. The whole log's lift is then of a past that the A/B test will
not meet. So the lift is that of the latest stretch that shows no further change.

## What to do
Look at the lift per period in the review, and find what changed. Values and segments follow with
`--since`. `--pool-periods` judges the whole log's average.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.log import MetricFacts
from opelint.lint.phrases import on_stretch, require_timeline, when
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import figure


@rule("TIM002", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def lift_changed(evidence: Evidence, policy: Evaluation, metric: MetricFacts) -> Iterator[Problem]:
    timeline, name = require_timeline(evidence, policy, metric), metric.metric.name
    if timeline.lift_changed and timeline.since:
        now = policy.results[name].lift.estimate
        yield on_stretch(
            f"Its lift in '{name}' went from {figure(timeline.earlier_lift)} to {figure(now)}.",
            f"Find what changed; --since {when(timeline.since)} checks those rows alone.",
            policy,
            metric,
        )
