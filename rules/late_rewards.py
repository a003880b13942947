"""The newest rows still await their rewards.

## What it checks
Whether a metric's mean falls towards the end of the log as it does when rewards arrive with a
delay, and not as in a steady decline. Periods that lack over 3% of their rewards are left out of
the lift. If the candidate clearly loses in those, its rewards may have collapsed, and its interval
reaches that loss. It is an error if too few rows are left for a verdict.

## Why it matters
A candidate whose conversions merely come sooner wins in the newest rows, although it may earn less
in the end.

## What to do
Give the rewards with their own times in `--outcomes`, and a `--window`. Or end the log earlier with
`--until`. If the fall is real, `--pool-periods` uses all rows.
"""

from collections.abc import Iterator

from opelint.facts.candidate import Evaluation
from opelint.facts.log import MetricFacts
from opelint.lint.phrases import on_stretch, require_timeline
from opelint.lint.rule import POOR_OVERLAP, Evidence, Problem, rule
from opelint.words import percent


@rule("TIM004", "warning", caused_by=POOR_OVERLAP, reads_weights=True)
def late_rewards(evidence: Evidence, policy: Evaluation, metric: MetricFacts) -> Iterator[Problem]:
    timeline = require_timeline(evidence, policy, metric)
    if timeline.late:
        yield on_stretch(
            f"The newest {timeline.unit} seems to lack {percent(timeline.late.missing)} of its "
            f"'{metric.metric.name}' so far."
            + " It loses in the newest rows, which may be real; the interval allows for that."
            * timeline.loses_lately,
            "Give the rewards with their own times in --outcomes, and a --window.",
            policy,
            metric,
        )
