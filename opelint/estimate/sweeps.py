"""Every estimator on one candidate, with the sweeps of tau and lambda."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from opelint.arrays import Floats
from opelint.estimate.bootstrap import percentile_interval
from opelint.estimate.estimators import ESTIMATORS
from opelint.estimate.model_terms import Bootstrap, CorrectionSums
from opelint.facts.candidate import Decomposition, ShrinkagePoint, TauPoint
from opelint.options.check import CheckOptions


class Estimates:
    def __init__(self, bootstrap: Bootstrap, policy: str, options: CheckOptions) -> None:
        self._bootstrap, self._policy, self._options = bootstrap, policy, options
        self._sums = bootstrap.sums(policy, options.tau, options.shrinkage)

    def draws(self, with_model: bool) -> dict[str, Floats]:
        """Each estimator on the log, and then on each resample."""
        return {
            name: values
            for name, estimator in ESTIMATORS.items()
            if (with_model or not estimator.uses_model)
            and (values := estimator.formula(self._sums)) is not None
        }

    def decomposition(self, corrections: CorrectionSums) -> Decomposition:
        size, sums, n = np.float64(corrections.size), self._sums, self._sums.n[0]
        parts = sums.d[0] / n, sums.c[0] / n, size / n, size**2 / corrections.squares
        return Decomposition(*map(float, parts))

    def tau_sweep(self, taus: Sequence[float], corrections: CorrectionSums) -> list[TauPoint]:
        kept = (corrections.weight_by_band.cumsum() / self._sums.n[0]).tolist()
        shrinkage = self._options.shrinkage
        return [
            TauPoint(**self._point("switch_dr", tau, shrinkage), tau=tau, weight_kept=weight)
            for tau, weight in zip(taus, kept, strict=False)
        ]

    def shrinkage_sweep(self, shrinkages: Sequence[float]) -> list[ShrinkagePoint]:
        return [
            ShrinkagePoint(**self._point("dr_os", self._options.tau, each), shrinkage=each)
            for each in shrinkages
        ]

    def _point(self, estimator: str, tau: float, shrinkage: float) -> dict[str, float]:
        values = ESTIMATORS[estimator].formula(self._bootstrap.sums(self._policy, tau, shrinkage))
        assert values is not None
        return asdict(percentile_interval(values))
