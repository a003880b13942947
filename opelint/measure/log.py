"""The facts about the log itself, and about the reward model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opelint.diagnose.busy_units import busiest_unit
from opelint.diagnose.coarseness import coarseness
from opelint.diagnose.drift import days_spanned, drift
from opelint.diagnose.faulty_rows import FAULTS, FaultyReward, FaultyWeight, fault_share
from opelint.diagnose.logger import LoggerSums
from opelint.diagnose.model_quality import ModelErrors
from opelint.diagnose.propensities import Frequencies
from opelint.diagnose.rewards import RewardSums
from opelint.diagnose.selection import long_runs_without_reward, tilt, units_without_reward
from opelint.diagnose.weights import histogram
from opelint.engine.bins import PROPENSITY_BINS
from opelint.estimate.control_variate import MIN_R2
from opelint.estimate.means import DISTANCE
from opelint.estimate.setup import WHOLE
from opelint.estimate.terms import LOGGER
from opelint.facts.interval import Interval
from opelint.facts.log import LogFacts, MetricFacts, OutcomeSelection, Propensities, Rewards
from opelint.facts.metric import Metric
from opelint.facts.model import ModelFacts
from opelint.facts.rows import FaultyRows
from opelint.inputs.amounts import look_like_amounts
from opelint.inputs.lookalikes import like_propensities
from opelint.measure.compare import Standing
from opelint.measure.passes import Passes
from opelint.words import moment, quoted


def measure_log(passes: Passes) -> LogFacts:
    log, profile, summary, setup = passes.log, passes.profile, passes.summary, passes.setup
    metrics = {metric.name: _measure_metric(passes, metric) for metric in log.metrics}
    reward = metrics.get(log.reward.name) or _measure_metric(passes, log.reward)
    value, rewards = metrics[log.goal.name].value, reward.rewards
    times, faults = profile.time_span, profile.faults | {"duplicate": passes.duplicates.repeats}

    rebuilt = summary.of(LoggerSums)
    stand_in = setup.loggers or setup.propensity_model or not setup.weighting.averages_one
    lacks_propensities = not (log.has_propensities or stand_in)

    def rows_with(fault: str) -> int:
        return faults.get(fault, FaultyRows()).count

    notes = [*log.table.notes, *log.notes]
    if timeless := rows_with("empty timestamp"):
        notes.append(f"Rows without a readable time, which are used all the same: {timeless:,}.")
    for layout in (table.layout for table in passes.candidates if table.layout.ignored):
        notes.append(f"Columns of {layout.source} that were not used: {quoted(layout.ignored)}.")
    weights_are_rates = profile.row_weight_span.low < profile.row_weight_span.high <= 1
    if weights_are_rates:
        notes.append("The row weights are all at most 1. If they are keep rates, give 1 / rate.")
    return LogFacts(
        source=log.name,
        rows=profile.rows,
        used_rows=profile.used_rows,
        represented_rows=profile.reward.moments.weight,
        mean_reward=value.estimate,
        value=value if profile.used_rows else Interval(),
        metrics=metrics,
        columns=dict(log.roles),
        actions=len(profile.cells.actions),
        positions=len(profile.cells.positions),
        unit=log.roles[log.unit_role] if log.unit_role else "row",
        units=passes.units,
        effective_units=passes.effective_units,
        design_effect=passes.mean(LOGGER, metric=log.goal.name).design_effect.item(),
        rows_without_unit=rows_with("no unit"),
        filled_rewards=max(each.filled for each in profile.metrics.values()),
        start=moment(times.low) if times else None,
        end=moment(times.high) if times else None,
        days=days_spanned(profile),
        rewards=rewards,
        propensities=Propensities(
            profile.propensities.span.low,
            float(np.float64(profile.propensities.total) / profile.used_rows),
            profile.propensities.span.high,
            histogram(PROPENSITY_BINS, profile.propensities.counts),
        ),
        left_out=dict(log.table.left_out),
        notes=notes,
        empty_roles=profile.empty_roles,
        faults={fault: log.in_file(rows) for fault, rows in faults.items()},
        fault_shares={
            fault: max(rows_with(fault) / profile.rows, fault_share(fault, _totals(passes)))
            for fault in FAULTS
        },
        bad_propensity=profile.bad_propensity,
        weights_are_rates=weights_are_rates,
        coarseness=coarseness(profile.propensities.sample, profile.cells),
        slates=setup.slates,
        logger=rebuilt.describe(setup.loggers, log) if rebuilt else None,
        propensity_fit=setup.propensity_model.fit if setup.propensity_model else None,
        lacks_propensities=lacks_propensities,
        like_propensities=like_propensities(log) if lacks_propensities else [],
        has_amounts=log.has_amounts,
        may_need_bandwidth=not log.has_amounts
        and look_like_amounts(log.stored or log.table, log.roles["action"]),
        is_fixed_ranker=not setup.weighting.averages_one,
        selection=_selection(passes, rewards),
        busiest_unit=busiest_unit(profile, setup, passes.logged),
        cell_evidence=summary.of(Frequencies).test(setup.cells, passes.max_row_weight),
    )


def _measure_metric(passes: Passes, metric: Metric) -> MetricFacts:
    name, logger = metric.name, Standing(passes, LOGGER, metric, WHOLE)
    profile, sums = passes.profile.metrics[name], passes.summary.of(RewardSums, name)
    rewards = sums.describe(passes.scales[name], profile, passes.setup.metrics[name])
    variance = rewards.std**2 * logger.mean.design_effect.item()
    lost = (passes.mean(policy, metric=name).lost_share.item() for policy in passes.tables)
    return MetricFacts(
        metric=metric,
        value=logger.values()[0],
        rows=profile.rows,
        is_goal=metric == passes.log.goal,
        rewards=rewards,
        missing=passes.log.in_file(profile.missing),
        missing_share=max([profile.missing.count / passes.profile.rows, *lost]),
        filled=profile.filled,
        mean_denominator=float(np.float64(profile.denominator) / profile.moments.weight),
        drift=drift(profile.hours, variance) if profile.hours else None,
    )


def measure_model(passes: Passes, facts: ModelFacts, log: LogFacts) -> ModelFacts:
    if errors := passes.summary.of(ModelErrors):
        facts = errors.grade(facts, passes.profile.reward.moments, log.rewards.binary)
    if passes.leak:
        return replace(facts, leak=passes.leak)
    return replace(facts, narrows_lift=any(each.r2 >= MIN_R2 for each in passes.controls.values()))


def _totals(passes: Passes) -> Iterator[tuple[FaultyReward | FaultyWeight, float]]:
    summary, logged = passes.summary, passes.logged
    yield summary.of(FaultyReward), logged.table.total(logged.term(DISTANCE)).item()
    for name in passes.tables:
        yield summary.of(FaultyWeight, name), passes.mean(name).weight.item()


def _selection(passes: Passes, rewards: Rewards) -> OutcomeSelection:
    profile, setup = passes.profile, passes.setup
    rate = rewards.uncommon_rows / np.float64(setup.rows)
    event_size = (profile.reward.mean - rewards.commonest) / rate
    rounding = passes.propensity_errors.by_cell.max(axis=1)
    empty_units, long_runs = (0, 0.0), (0, 0.0)
    # Unequal row weights declare that rows were dropped, and make up for it.
    if profile.row_weight_span.low == profile.row_weight_span.high:
        empty_units = units_without_reward(profile.unit_sample, rewards.commonest)
        # Slots that compete space their rewards out too.
        if len(setup.cells.slots) == 1:
            long_runs = long_runs_without_reward(profile.first_rewards, rewards.commonest)
    return OutcomeSelection(
        *empty_units,
        *long_runs,
        *tilt(passes.cell_excess, setup.cells, setup.rows, event_size, rounding),
        event_size=float(event_size),
    )
