"""The one function behind every comparison of a policy with the baseline."""

from dataclasses import replace

import numpy as np

from opelint.caching import cached
from opelint.diagnose import overlap
from opelint.diagnose.support import Support, measure_support, support_allowance
from opelint.estimate.lift import lifts, paired_error
from opelint.estimate.setup import WHOLE
from opelint.estimate.terms import LOGGER
from opelint.estimate.value import Allowance, values
from opelint.facts.interval import Interval, Overlap
from opelint.facts.metric import Metric, MetricResult
from opelint.measure.groups import group_allowance, without_shown_bias
from opelint.measure.passes import Passes
from opelint.measure.summary import Groups

FITTED_SHARE = 0.1
"""Of a lift's variance, what an error in estimated propensities is taken to reach. It was chosen on
the worlds of `benchmarks/estimated.py`."""


class Standing:
    """One policy on one metric, before any comparison. Each answer has an element per group."""

    def __init__(self, passes: Passes, policy: str, metric: Metric, grouping: Groups) -> None:
        self._passes, self._metric, self._grouping = passes, metric, grouping
        self.mean = mean = passes.mean(policy, grouping, metric.name)
        self.tests = max(len(passes.candidate_names), 1) * mean.table.definition.groups
        """The candidates and groups among which error rates are shared."""
        self.events = overlap.expected_events(mean, mean.effective_size, mean.design_effect)

    @cached
    def support(self) -> Support:
        passes, policy = self._passes, self.mean.policy
        if policy == LOGGER:
            return Support(np.zeros_like(self.events), np.zeros_like(self.events))
        # Support is a matter of the weights, so all metrics share the reward's.
        mean = passes.mean(policy, self._grouping)
        events = overlap.expected_events(mean, mean.effective_size, mean.design_effect)
        unseen, table = passes.summary.audits[policy].unseen, passes.table_facts[policy]
        return measure_support(mean, events, len(unseen), not table.logged_only, self.tests)

    @cached
    def unsupported(self) -> Allowance:
        return support_allowance(self.mean, self.support.doubtful)

    def grades(self) -> list[Overlap]:
        mean = self.mean
        # A ratio means nothing unless its denominator is positive.
        ess = mean.effective_size * (mean.weight > 0)
        return list(
            map(overlap.grade, ess, self.events, self.support.missing, mean.effective_units)
        )

    def values(self, rivals: float = 1) -> list[Interval]:
        passes, mean, allowance = self._passes, self.mean, Allowance()
        if mean.policy != LOGGER:
            # Beside a value's own error, that of inexact propensities is usually slight.
            allowance = (
                self.unsupported + passes.inexact(mean.error(), self._grouping).as_variance()
            )
        if mean.policy != LOGGER and passes.setup.is_automatic:
            allowance += passes.competition(mean.policy, LOGGER, mean.metric)
        allowance += group_allowance(passes, mean)
        return values(
            mean,
            passes.scales[mean.metric],
            allowance,
            rivals,
            self._metric.direction,
            passes.alpha(mean.metric),
        )


def compare(
    passes: Passes, policy: str, metric: Metric, grouping: Groups = WHOLE, scatter: float = 0.0
) -> list[MetricResult]:
    """One for each group. `scatter` is a variance of the lift that its rows do not show."""
    own, baseline = (
        Standing(passes, each, metric, grouping) for each in (policy, passes.setup.baseline)
    )
    grades = own.grades()
    if baseline.mean.policy != LOGGER:
        grades = [
            "weak" if b == "weak" else a for a, b in zip(grades, baseline.grades(), strict=True)
        ]
    found = (
        grades,
        own.values(),
        _lifts(passes, own, baseline, grouping, scatter),
        own.events.tolist(),
    )
    return [MetricResult.of(metric, *each) for each in zip(*found, baseline.values(), strict=True)]


def _lifts(
    passes: Passes, own: Standing, baseline: Standing, grouping: Groups, scatter: float
) -> list[Interval]:
    """Narrowed by the candidate's control variate, as far as that can be trusted."""
    unsupported, scale = (
        own.unsupported + baseline.unsupported.reversed() + Allowance(variance=scatter),
        passes.scales[own.mean.metric],
    )

    if passes.setup.is_automatic:
        unsupported += passes.competition(own.mean.policy, baseline.mean.policy, own.mean.metric)

    unsupported += group_allowance(passes, own.mean, of_lift=True)
    unsupported += group_allowance(passes, baseline.mean, of_lift=True).reversed()

    def of(metric: str) -> list[Interval]:
        mean, other = (replace(each.mean, metric=metric) for each in (own, baseline))
        # The logger's own weights are 1, whatever the propensities.
        error = mean.error() if other.policy == LOGGER else paired_error(mean, other)
        allowance = unsupported + passes.inexact(error, grouping)
        if model := passes.setup.propensity_model:
            # The fit's own error does not average out over the rows that it was not fitted on.
            variance = mean.table.variance(paired_error(mean, other))
            allowance += Allowance(variance=FITTED_SHARE * variance * mean.rows / model.fit.rows)
        found = lifts(mean, other, scale, allowance, passes.alpha(own.mean.metric, own.tests))
        found = without_shown_bias(passes, own.mean, found, 1)
        return without_shown_bias(passes, baseline.mean, found, -1)

    control = passes.control(own.mean.policy, own.mean.metric)
    if not (control and control.is_suspect):
        return of(passes.lift_metric(own.mean.policy, own.mean.metric))
    return [
        Interval(plain.estimate, min(plain.low, narrow.low), max(plain.high, narrow.high))
        for plain, narrow in zip(of(own.mean.metric), of(control.metric), strict=True)
    ]
