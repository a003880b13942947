"""The facts about each candidate."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from opelint.arrays import Floats
from opelint.diagnose.coverage import Coverage
from opelint.diagnose.drivers import drivers
from opelint.diagnose.propensities import excess_weight_evidence
from opelint.diagnose.twins import find_twins
from opelint.diagnose.weights import WeightDistribution
from opelint.engine.profile import SEGMENT
from opelint.estimate.bootstrap import percentile_interval
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.model_terms import Bootstrap, CorrectionSums
from opelint.estimate.ranking import count_rivals
from opelint.estimate.setup import BY_CELL, BY_SEGMENT, WHOLE
from opelint.estimate.sweeps import Estimates
from opelint.estimate.terms import LOGGER
from opelint.facts.candidate import Evaluation, Segment
from opelint.facts.interval import Interval, verdict_of
from opelint.inputs.implied import LOGGED_ONLY
from opelint.measure.compare import compare
from opelint.measure.passes import Passes
from opelint.options.check import CheckOptions

Draws = dict[str, Floats]
"""Each estimator on the log, and then on each resample."""


@dataclass(frozen=True)
class Measured:
    evaluation: Evaluation
    draws: Draws


def measure_candidates(passes: Passes, options: CheckOptions) -> dict[str, Measured]:
    names, summary = passes.tables, passes.summary
    if not names:
        return {}
    whole = summary.terms[WHOLE]
    bootstrap = Bootstrap(whole, passes.setup, names, options.resamples, options.seed)
    means = [summary.mean(name) for name in names]
    twins, rivals = find_twins(means), count_rivals(means, passes.setup.orientation.sign)
    return {
        name: _measure(
            passes, name, Estimates(bootstrap, name, options), twins.get(name), rivals[name]
        )
        for name in names
    }


def _measure(
    passes: Passes, name: str, estimates: Estimates, twin: str | None, rivals: float
) -> Measured:
    summary, setup, layout = passes.summary, passes.setup, passes.tables[name].layout
    audit, mean, by_cell = summary.audits[name], summary.mean(name), summary.mean(name, BY_CELL)
    table = summary.of(Coverage, name).describe(
        passes.log, setup.cells, passes.tables[name], audit, passes.training.get(name)
    )
    (whole,) = compare(passes, name, table.logged_only)
    corrections = None if table.logged_only else summary.of(CorrectionSums, name)
    draws = estimates.draws(with_model=not table.logged_only)
    unbiased = [estimator for estimator in ("ips", "snips", "dr") if estimator in draws]
    evaluation = Evaluation(
        name=name,
        overlap=whole.overlap,
        value=whole.value,
        lift=whole.lift,
        weights=summary.of(WeightDistribution, name).describe(mean),
        estimates={estimator: percentile_interval(each) for estimator, each in draws.items()},
        expected_events=whole.expected_events,
        design_effect=whole.design_effect,
        missing_support=whole.missing_support,
        doubtful_support=whole.doubtful_support,
        decomposition=estimates.decomposition(corrections) if corrections else None,
        tau_sweep=estimates.tau_sweep(setup.taus, corrections) if corrections else [],
        shrinkage_sweep=estimates.shrinkage_sweep(setup.shrinkages) if corrections else [],
        drivers=drivers(by_cell, by_cell.of(LOGGER), setup.cells, setup.orientation),
        segments=_segments(passes, name, table.logged_only),
        source=layout.source,
        form=LOGGED_ONLY if table.logged_only else layout.form,
        keys=[key.name for key in layout.keys],
        value_as_leader=compare(passes, name, table.logged_only, rivals=rivals)[0].value,
        excess_weight_z=_excess_weight_z(passes, mean),
        table=table,
        unseen_actions=sorted(audit.unseen, key=lambda action: -audit.unseen[action]),
        support_is_exact=whole.support_is_exact,
        log_e_value=excess_weight_evidence(mean, passes.max_row_weight),
        twin=twin,
        gaps={
            (first, second): percentile_interval(draws[first] - draws[second])
            for first, second in combinations(unbiased, 2)
        },
    )
    return Measured(evaluation, draws)


def _segments(passes: Passes, name: str, logged_only: bool) -> list[Segment]:
    if not passes.profile.segments:
        return []
    logged = passes.summary.mean(LOGGER, BY_SEGMENT)
    rows, means = logged.rows, passes.setup.orientation.undo(logged.estimate)
    segments = [
        Segment(
            name=passes.profile.segments.labels[SEGMENT][at],
            rows=int(rows[at]),
            mean_reward=means.item(at),
            verdict=verdict_of(found.overlap, found.lift),
            overlap=found.overlap,
            value=found.value,
            lift=Interval(found.lift.estimate) if found.overlap == "weak" else found.lift,
            ess=found.ess,
            expected_events=found.expected_events,
        )
        for at, found in enumerate(compare(passes, name, logged_only, BY_SEGMENT))
    ]
    return sorted(segments, key=lambda segment: (-segment.rows, segment.name))


def _excess_weight_z(passes: Passes, mean: WeightedMean) -> float:
    average, error = mean.mean_weight()
    inexact = passes.inexact([(1 / passes.logged.weight, mean.term(WEIGHT))])
    z = (average - 1 - passes.cell_excess.common - inexact.above) / np.sqrt(
        error**2 + inexact.variance
    )
    return float(np.nan_to_num(z).item())
