"""The terms of the estimators that use a reward model, and their resampled sums."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats
from opelint.engine.grouping import Grouping
from opelint.estimate.bootstrap import resample
from opelint.estimate.estimators import EstimatorSums
from opelint.estimate.means import REWARD, WEIGHT
from opelint.estimate.rows import Rows, Weighed
from opelint.estimate.setup import WHOLE, Setup
from opelint.estimate.terms import LOGGER, Term, TermTable
from opelint.merging import Mergeable
from opelint.options.check import CheckOptions
from opelint.policies.expectation import Scores

DIRECT, MRDR = "direct", "mrdr"


def _correction_in(band: int) -> str:
    """A band holds the rows whose weight exceeds so many taus."""
    return f"correction in band {band}"


def _shrunk_by(shrinkage: float) -> str:
    return f"correction shrunk by {shrinkage}"


@dataclass
class CorrectionSums(Mergeable):
    """What shows whether a few rows make up DR's correction."""

    size: float
    squares: float
    weight_by_band: Floats


def add_model_terms(table: TermTable, policy: Weighed) -> CorrectionSums:
    rows, setup, whole = policy.rows, policy.rows.setup, policy.rows.groupings[WHOLE]
    correction = policy.weight * rows.shared(_residual)
    columns, squares = {DIRECT: rows.u * policy.direct}, np.square(policy.w)
    for shrinkage in setup.shrinkages:
        shrunk = columns[_shrunk_by(shrinkage)] = squares + shrinkage
        np.divide(correction, shrunk, out=shrunk)
        shrunk *= shrinkage
    if model := setup.mrdr.get(policy.name):
        scores = model.scores(rows.batch)
        direct = policy.choices.expected(scores, alone=True)
        columns[MRDR] = rows.u * direct + policy.weight * _residual(rows, scores)
    table.add_sums(
        whole, {Term(policy.name, setup.reward.name, kind): of for kind, of in columns.items()}
    )

    band = np.zeros(len(correction), dtype=np.uint8)
    heaviest = policy.w.max(initial=0.0)
    exceeded = [tau for tau in setup.taus if tau < heaviest]
    for tau in exceeded:
        band += (policy.w > tau).view(np.uint8)
    by_band = Grouping(band, len(exceeded) + 1, whole.bucket, whole.buckets)
    for number, sums in enumerate(by_band.by_bucket(correction)):
        table.sums[Term(policy.name, setup.reward.name, _correction_in(number))] = sums[None]
    weight_by_band = np.zeros(len(setup.taus) + 1)
    weight_by_band[: by_band.groups] = by_band.by_bucket(policy.weight).sum(axis=1)
    sizes = np.abs(correction, out=correction)
    return CorrectionSums(float(sizes.sum()), float(np.dot(sizes, sizes)), weight_by_band)


def _residual(rows: Rows, scores: Scores | None = None) -> Floats:
    """A prediction may be missing only for an action that no candidate takes."""
    scores = scores or rows.scores
    assert scores is not None
    residual = rows.batch.reward - scores.logged
    return np.nan_to_num(residual, copy=False) if np.isnan(residual.sum()) else residual


class Bootstrap:
    """The goal's sums on the log, and then on each resample. All policies share the resamples."""

    def __init__(
        self,
        table: TermTable,
        setup: Setup,
        goal: str,
        policies: Collection[str],
        options: CheckOptions,
    ) -> None:
        terms = [Term(LOGGER, goal, WEIGHT)]
        terms += [term for term in table.sums if term.policy in policies and term.metric == goal]
        sums = resample((table.sums[term][0] for term in terms), options.resamples, options.seed)
        self._sums: dict[Term, Floats] = dict(zip(terms, sums, strict=True))
        self._taus, self._goal = setup.taus, setup.metrics[goal]

    def sums(self, policy: str, tau: float, shrinkage: float) -> EstimatorSums:
        goal, orientation = self._goal.name, self._goal.orientation

        def of(kind: str) -> Floats:
            # A ratio has no model terms, nor has a policy of the logged action's probability alone.
            return self._sums.get(Term(policy, goal, kind), np.array([np.nan]))

        bands = [Term(policy, goal, _correction_in(band)) for band in range(len(self._taus) + 1)]
        corrections = np.array([self._sums[band] for band in bands if band in self._sums])
        return EstimatorSums(
            # In a ratio of two IPS estimates, the number of rows cancels.
            n=of(WEIGHT)
            if self._goal.columns.denominator
            else self._sums[Term(LOGGER, goal, WEIGHT)],
            w=of(WEIGHT),
            wr=orientation.origin * of(WEIGHT) + orientation.sign * of(REWARD),
            d=of(DIRECT),
            c=corrections.sum(axis=0),
            switched=corrections[: self._taus.index(tau) + 1].sum(axis=0),
            shrunk=of(_shrunk_by(shrinkage)),
            mrdr=self._sums.get(Term(policy, goal, MRDR)),
        )
