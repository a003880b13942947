"""Holding the estimators against values measured on uniformly random traffic."""

from collections.abc import Mapping, Sequence

import numpy as np

from opelint.arrays import Floats
from opelint.diagnose.drivers import contributions
from opelint.estimate.bootstrap import percentile_interval
from opelint.estimate.estimators import ESTIMATORS
from opelint.estimate.ranking import chances_of_best
from opelint.estimate.setup import BY_CELL
from opelint.facts.interval import Interval
from opelint.facts.log import LogFacts
from opelint.facts.oracle import EstimatorScore, OracleFacts, TauError
from opelint.measure.candidates import Measured
from opelint.measure.passes import Passes


def validate(
    passes: Passes,
    log: LogFacts,
    oracle: Mapping[str, Measured],
    measured: Mapping[str, Measured],
    not_evaluated: dict[str, str],
) -> OracleFacts:
    """`oracle` holds the candidates as measured on `log`, the random one."""
    cells, scales = passes.setup.cells, passes.scales
    truth = {name: found.evaluation.goal.value.estimate for name, found in oracle.items()}
    goal = passes.log.goal
    ranking = sorted(truth, key=lambda name: -goal.direction * truth[name])
    margin = None
    if len(ranking) > 1:
        margin = percentile_interval(
            oracle[ranking[0]].draws["snips"] - oracle[ranking[1]].draws["snips"]
        )
    scores = {
        estimator: _score(estimator, ranked, truth, goal.direction)
        for estimator in ESTIMATORS
        if (ranked := [measured[name] for name in ranking if estimator in measured[name].draws])
    }
    errors: dict[float, list[float]] = {}
    for name, value in truth.items():
        for point in measured[name].evaluation.tau_sweep:
            errors.setdefault(point.tau, []).append(abs(point.estimate - value))
    tau_errors = [TauError(tau, float(np.mean(found))) for tau, found in errors.items()]
    best = min(tau_errors, key=lambda error: error.mean_absolute_error, default=None)
    return OracleFacts(
        source=log.source,
        rows=log.used_rows,
        mean_reward=log.mean_reward,
        ranking=ranking,
        margin=margin,
        estimators=scores,
        tau_errors=tau_errors,
        best_tau=best.tau if best else None,
        not_evaluated=not_evaluated,
        values={name: found.evaluation.goal.value for name, found in oracle.items()},
        contributions={
            name: contributions(
                passes.mean(name, BY_CELL, goal.name), cells, scales[goal.name].orientation
            )
            for name in oracle
        },
    )


def _score(
    estimator: str, ranked: Sequence[Measured], truth: Mapping[str, float], direction: int
) -> EstimatorScore:
    draws = {found.evaluation.name: found.draws[estimator] for found in ranked}
    pairs = [
        (found.evaluation.estimates[estimator], truth[found.evaluation.name]) for found in ranked
    ]
    correlations = _spearman(
        np.array(list(draws.values())), np.array([value for _, value in pairs])
    )
    spread, defined = percentile_interval(correlations), np.isfinite(correlations[1:])
    mean = correlations[1:][defined].sum() / defined.sum()
    return EstimatorScore(
        mean_absolute_error=float(np.mean([abs(found.estimate - value) for found, value in pairs])),
        mean_width=float(np.mean([found.width for found, _ in pairs])),
        coverage=float(np.mean([found.covers(value) for found, value in pairs])),
        top1_accuracy=chances_of_best({name: direction * each for name, each in draws.items()})[
            ranked[0].evaluation.name
        ],
        spearman=Interval(float(mean), spread.low, spread.high),
    )


def _spearman(draws: Floats, truth: Floats) -> Floats:
    """The rank correlation of each column of `draws` with `truth`."""
    from scipy.stats import rankdata

    middle = (len(truth) + 1) / 2
    ranks, true_ranks = rankdata(draws, axis=0) - middle, rankdata(truth) - middle
    correlations: Floats = (
        true_ranks @ ranks / np.linalg.norm(ranks, axis=0) / np.linalg.norm(true_ranks)
    )
    return correlations
