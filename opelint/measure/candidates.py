"""The facts about each candidate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from opelint.arrays import Floats
from opelint.diagnose.balance import Balance
from opelint.diagnose.drivers import drivers
from opelint.diagnose.exposure import Exposure
from opelint.diagnose.propensities import excess_weight_evidence
from opelint.diagnose.twins import find_twins
from opelint.diagnose.weights import WeightDistribution
from opelint.engine.outcomes import SEGMENT
from opelint.estimate.bootstrap import percentile_interval
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.model_terms import Bootstrap, CorrectionSums
from opelint.estimate.ranking import count_rivals
from opelint.estimate.setup import BY_CELL, BY_SEGMENT, WHOLE
from opelint.estimate.slope import slope
from opelint.estimate.sweeps import Estimates
from opelint.estimate.terms import LOGGER
from opelint.facts.candidate import Evaluation, Segment
from opelint.facts.metric import beside_goal
from opelint.inputs.implied import LOGGED_ONLY
from opelint.measure.blur import measure_blur
from opelint.measure.compare import Standing, compare
from opelint.measure.gamma import least_gamma
from opelint.measure.groups import group_bias
from opelint.measure.passes import Passes
from opelint.measure.timeline import compare_now, lift_per_period
from opelint.measure.weightings import applicable, choose_weighting
from opelint.options.check import CheckOptions

Draws = dict[str, Floats]
"""Each estimator on the log, and then on each resample."""


@dataclass(frozen=True)
class Measured:
    evaluation: Evaluation
    draws: Draws
    passes: Passes
    """Under the weighting that its verdict rests on."""


def measure_candidates(all_passes: Sequence[Passes], options: CheckOptions) -> dict[str, Measured]:
    """And the baseline, if that is a policy. There are passes for each weighting."""
    first = all_passes[0]
    goal, baseline = first.log.goal, first.setup.baseline
    possible = {name: applicable(all_passes, name) for name in first.tables}
    chosen = {name: choose_weighting(found, name) for name, found in possible.items()}
    twins = find_twins([first.mean(name) for name in sorted(chosen, key=baseline.__ne__)])
    rivals = count_rivals(
        [chosen[name].mean(name, metric=goal.name) for name in first.candidate_names],
        first.scales[goal.name].orientation.sign * goal.direction,
    )
    measured = {}
    for passes in all_passes:
        if names := [name for name in chosen if chosen[name] is passes]:
            whole = passes.summary.terms[WHOLE]
            bootstrap = Bootstrap(whole, passes.setup, goal.name, names, options)
            for name in names:
                estimates = Estimates(bootstrap, name, options)
                others = [each for each in possible[name] if each is not passes]
                measured[name] = _measure(
                    passes, name, estimates, twins.get(name), rivals.get(name, 1), others
                )
    return {name: measured[name] for name in chosen}


def _measure(
    passes: Passes,
    name: str,
    estimates: Estimates,
    twin: str | None,
    rivals: float,
    others: Sequence[Passes],
) -> Measured:
    summary, setup, layout = passes.summary, passes.setup, passes.tables[name].layout
    goal, table, mean = passes.log.goal, passes.table_facts[name], passes.mean(name)
    audit, by_cell = summary.audits[name], passes.mean(name, BY_CELL, goal.name)
    standing = Standing(passes, name, goal, WHOLE)
    # A reward model does not see amounts, so it can narrow their lift but not predict it.
    with_model = setup.uses_model and not (table.logged_only or layout.has_amounts)
    corrections = summary.of(CorrectionSums, name) if with_model else None
    draws = estimates.draws(with_model)
    unbiased = [estimator for estimator in ("ips", "snips", "dr") if estimator in draws]
    competition = passes.competition(name, setup.baseline, goal.name)
    exposure, row = summary.of(Exposure, name).largest
    is_ratio_of_chances = setup.weighting.averages_one and not setup.weighting.is_signed
    now = {metric.name: compare_now(passes, name, metric) for metric in passes.log.metrics}
    results = {metric: result for metric, (result, _) in now.items()}
    timelines = {metric: timeline for metric, (_, timeline) in now.items() if timeline}
    taus = estimates.tau_sweep(setup.taus, corrections) if corrections else []
    shrinkages = estimates.shrinkage_sweep(setup.shrinkages) if corrections else []
    tau, shrinkage, balance = slope(taus), slope(shrinkages), summary.of(Balance, name)
    evaluation = Evaluation(
        name=name,
        results=results,
        timelines=timelines,
        lift_since=timelines[goal.name].since if timelines else None,
        lift_until=timelines[goal.name].until if timelines else None,
        periods=lift_per_period(passes, name, goal),
        overlap=standing.grades()[0],
        weights=summary.of(WeightDistribution, name).describe(mean),
        estimates={estimator: percentile_interval(each) for estimator, each in draws.items()},
        expected_events=standing.events.item(),
        design_effect=standing.mean.design_effect.item(),
        missing_support=standing.support.missing.item(),
        doubtful_support=standing.support.doubtful.item(),
        decomposition=estimates.decomposition(corrections) if corrections else None,
        tau_sweep=taus,
        chosen_tau=tau.tau if tau else None,
        chosen_shrinkage=shrinkage.shrinkage if shrinkage else None,
        imbalance=balance.worst(setup, mean) if balance else None,
        gamma=least_gamma(passes, name, results),
        blur=measure_blur(passes, others, name),
        shrinkage_sweep=shrinkages,
        groups=group_bias(passes, name),
        drivers=[]
        if layout.has_amounts
        else drivers(
            by_cell,
            by_cell.of(setup.baseline),
            mean.metric,
            setup.cells,
            setup.metrics[goal.name].orientation,
        ),
        segments=_segments(passes, name),
        weighting=setup.weighting.name,
        assumes=list(setup.weighting.assumes),
        lift_by_weighting={
            each.setup.weighting.name: compare_now(each, name, goal)[0].lift for each in others
        },
        competition=float(np.maximum(competition.below, competition.above)),
        largest_exposure=(exposure, passes.log.file_row(-row) if exposure > 1 else 0),
        source=layout.source,
        form=LOGGED_ONLY if table.logged_only else layout.form,
        keys=[key.name for key in layout.keys],
        value_as_leader=standing.values(rivals)[0],
        excess_weight_z=_excess_weight_z(passes, mean),
        table=table,
        unseen_actions=sorted(audit.unseen, key=lambda action: -audit.unseen[action]),
        support_is_exact=standing.support.is_exact,
        log_e_value=excess_weight_evidence(mean, passes.max_row_weight)
        if is_ratio_of_chances
        else -math.inf,
        twin=twin,
        gaps={
            (first, second): percentile_interval(draws[first] - draws[second])
            for first, second in combinations(unbiased, 2)
        },
    )
    return Measured(evaluation, draws, passes)


def _segments(passes: Passes, name: str) -> list[Segment]:
    if not (tally := passes.profile.reward.segments):
        return []
    log, own = passes.log, passes.mean(name, BY_SEGMENT)
    results = {metric.name: compare(passes, name, metric, BY_SEGMENT) for metric in log.metrics}
    logged = passes.mean(LOGGER, BY_SEGMENT, log.goal.name).estimate
    means, rows, ess = (
        passes.scales[log.goal.name].orientation.undo(logged),
        own.rows,
        own.effective_size,
    )
    segments = [
        Segment(
            name=label,
            rows=int(rows[at]),
            mean_reward=means.item(at),
            verdict=goal.verdict,
            overlap=goal.overlap,
            value=goal.value,
            lift=goal.lift,
            ess=ess.item(at),
            expected_events=goal.expected_events,
            baseline_value=goal.baseline_value,
            metrics=beside_goal(
                log.metrics, {metric: each[at] for metric, each in results.items()}
            ),
        )
        for at, (label, goal) in enumerate(
            zip(tally.labels[SEGMENT], results[log.goal.name], strict=True)
        )
    ]
    return sorted(segments, key=lambda segment: (-segment.rows, segment.name))


def _excess_weight_z(passes: Passes, mean: WeightedMean) -> float:
    average, error = mean.mean_weight()
    inexact = passes.inexact([(1 / passes.logged.weight, mean.term(WEIGHT))])
    z = (average - 1 - passes.cell_excess.common - inexact.above) / np.sqrt(
        error**2 + inexact.variance
    )
    return float(np.nan_to_num(z).item())
