"""A comparison with today's baseline: on the latest stretch that shows no change."""

from dataclasses import replace

import numpy as np

from opelint.caching import remembered
from opelint.diagnose.habits import latest_share, logger_since
from opelint.diagnose.late_rewards import late_rewards
from opelint.diagnose.lift_history import lift_history, scatter_variance
from opelint.diagnose.series import Series
from opelint.engine.periods import Stretch
from opelint.estimate.lift import lifts, paired_error, squared_distance
from opelint.estimate.setup import BY_PERIOD, WHOLE
from opelint.estimate.terms import LOGGER
from opelint.estimate.value import ALPHA, Allowance
from opelint.facts.metric import Metric, MetricResult
from opelint.facts.time import Period, Timeline
from opelint.measure.compare import compare
from opelint.measure.passes import Passes

LOSS_ERRORS = 3
"""The three-sigma convention, as several periods are looked at."""


def compare_now(
    passes: Passes, policy: str, metric: Metric
) -> tuple[MetricResult, Timeline | None]:
    """The value stays that of the whole log."""
    setup, (whole,) = passes.setup, compare(passes, policy, metric)
    if not (setup.periods and setup.follows_time) or policy == setup.baseline:
        return whole, None
    periods, logged = setup.periods, passes.mean(LOGGER, BY_PERIOD, metric.name)
    means = _means(passes, metric, periods.cycle)
    changed = remembered(passes, _logger_since, (policy, periods.cycle))
    latest = latest_share(logged)
    by_period = _lifts(passes, policy, metric, periods.cycle).between(changed)
    levels = passes.scales[metric.name].orientation.undo(logged.estimate)
    tests = len(passes.candidate_names) * (
        1 if metric == passes.log.goal else len(passes.log.metrics)
    )
    history, end = lift_history(by_period, levels, latest, tests), periods.count
    if late := late_rewards(means, lift_rose=history.rose):
        end = max(end - late.periods, 0)
        history = lift_history(by_period.between(0, end), levels, min(latest, end - 1), tests)
    first = history.since or changed
    scatter = scatter_variance(history, by_period.between(first, end), logged.rows)
    rows = WHOLE if (first, end) == (0, periods.count) else Stretch(first, end)
    (result,) = (
        [whole] if rows == WHOLE and not scatter else compare(passes, policy, metric, rows, scatter)
    )
    loss = _newest_loss(by_period.between(end), metric, result)
    result = loss or result
    earlier = compare(passes, policy, metric, Stretch(0, first))[0].lift.estimate if first else 0.0
    return replace(result, value=whole.value), Timeline(
        unit=periods.unit,
        rows=int(passes.mean(LOGGER, rows, metric.name).rows.item()),
        since=periods.start(first) if first else None,
        until=periods.start(end) if late else None,
        logger_since=periods.start(changed) if changed else None,
        lift_changed=history.since is not None,
        earlier_lift=earlier,
        late=late,
        loses_lately=loss is not None,
        scatter=history.scatter,
    )


def _newest_loss(newest: Series, metric: Metric, result: MetricResult) -> MetricResult | None:
    """The result with room for a clear loss in the periods left out, if they show one.

    The candidate's rewards may be the slower ones, or may have collapsed: the log cannot tell.
    """
    gain, lately = result.lift.scaled(metric.direction), metric.direction * newest.value
    is_loss = (lately < 0) & (lately + LOSS_ERRORS * np.sqrt(newest.variance) < gain.low)
    if not is_loss.any():
        return None
    lift = replace(gain, low=float(lately[is_loss].min())).scaled(metric.direction)
    return MetricResult.of(
        metric, result.overlap, result.value, lift, result.expected_events, result.baseline_value
    )


def lift_per_period(passes: Passes, policy: str, metric: Metric) -> list[Period]:
    if (periods := passes.setup.periods) is None:
        return []
    own, baseline = (
        passes.mean(each, BY_PERIOD, metric.name) for each in (policy, passes.setup.baseline)
    )
    found = lifts(own, baseline, passes.scales[metric.name], Allowance(), ALPHA)
    return [
        Period(periods.start(at), int(rows), found[at])
        for at, rows in enumerate(own.rows[: periods.count])
        if rows
    ]


def _logger_since(passes: Passes, policy: str, cycle: int) -> int:
    """A baseline that the files describe is the same policy in every period."""
    baseline = passes.setup.baseline
    if baseline != LOGGER and not passes.tables[baseline].layout.own_share:
        return 0
    return logger_since(passes.mean(LOGGER, BY_PERIOD), {policy, baseline}, cycle)


def _means(passes: Passes, metric: Metric, cycle: int) -> Series:
    """A period without rewards has no variance of its own, so each takes the whole log's."""
    logged, whole = (passes.mean(LOGGER, each, metric.name) for each in (BY_PERIOD, WHOLE))
    variance = whole.table.variance(whole.error()) * whole.effective_size / logged.effective_size
    return Series.of(passes.scales[metric.name].orientation.undo(logged.estimate), variance, cycle)


def _lifts(passes: Passes, policy: str, metric: Metric, cycle: int) -> Series:
    plain = [passes.mean(each, BY_PERIOD, metric.name) for each in (policy, passes.setup.baseline)]
    own, baseline = (
        replace(each, metric=passes.lift_metric(policy, metric.name)) for each in plain
    )
    observed, distance = own.table.variance(paired_error(own, baseline)), squared_distance(*plain)
    # A period that lacks the rare heavy rows understates its own variance.
    usual = distance * np.nansum(observed * own.rows**2) / np.nansum(distance * own.rows**2)
    sign = passes.scales[metric.name].orientation.sign
    return Series.of(sign * (own.estimate - baseline.estimate), np.maximum(observed, usual), cycle)
