"""How inexact the propensities are, and how far that can move an estimate.

They may have been rounded when they were saved, or counted from a number of draws, as a Thompson
sampler's are. Either error is shared by all rows with one action and one saved propensity, so more
rows do not average it away. Left alone, it makes the logger better than itself.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from opelint.arrays import Floats
from opelint.diagnose.propensities import CellExcess
from opelint.engine.cells import Cells
from opelint.engine.sketches import scatter
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.terms import LOGGER, Combination
from opelint.estimate.value import ALPHA, Allowance

FLOAT32_ERROR = 2.0**-23
MAX_DIGITS = 6
"""A float32 holds about seven, so more cannot be told from its own rounding."""

# The rest are judgements, held against the worlds of `benchmarks/pitfalls/propensities.py`.
FREQUENCY_ERRORS = 2
MIN_DRAWS, MAX_DRAWS = 100, 100_000
EXAMINED_ROWS = 2**14
SCATTER_ALPHA = 0.002
"""The chance of finding too much scatter in the frequencies of a log with exact propensities."""
MIN_ODDS_OF_COUNTING = 0.05
"""Multiples of 1/10,000 are taken for counts of 10,000 draws, unless the odds fall below this."""


@dataclass(frozen=True)
class Rounding:
    """The fewest decimals and significant digits that hold every propensity; infinite if many."""

    decimals: float = math.inf
    digits: float = math.inf
    draws: float = math.inf
    """The fewest draws of which every propensity could be a count."""

    @classmethod
    def of(cls, propensities: Floats) -> Self:
        saved = np.unique(propensities[:: max(1, len(propensities) // EXAMINED_ROWS)])
        # Where all are equal, so are their errors, which SNIPS cancels.
        if len(saved) < 2 or _are_round(saved):
            return cls()
        decimals, digits = _decimals(saved), _decimals(saved / _decade(saved)) + 1
        return cls(decimals, digits, _common_denominator(saved))

    def relative_error(self, propensity: Floats) -> Floats:
        """At most: half of the last saved digit."""
        last = np.maximum(10.0**-self.decimals, _decade(propensity) * 10.0 ** (1 - self.digits))
        error: Floats = np.nan_to_num(last / 2 / propensity + FLOAT32_ERROR)
        return error


@dataclass(frozen=True)
class PropensityErrors:
    rounding: Rounding
    by_cell: Floats
    """The largest relative error from rounding, for each cell's buckets of saved propensities."""
    inverse_draws: float
    """A count from `M` draws has a relative variance of `1/(M·p)`."""

    def allowance(self, probe: WeightedMean, error: Combination, by_cell: bool) -> Allowance:
        """For each estimate with this error: one for all cells, or else one for each group."""
        propensity, parts = _saved_propensity(probe), probe.table.by_bucket(error)
        rounded = self.by_cell if by_cell else self.rounding.relative_error(propensity)
        axis = None if by_cell else 1
        bias = np.nansum(np.abs(parts) * rounded, axis=axis)
        variance = np.nansum(parts**2 / propensity, axis=axis) * self.inverse_draws
        return Allowance(bias, bias, variance)


def _saved_propensity(probe: WeightedMean) -> Floats:
    """In each bucket. `probe` has the weights 1/propensity."""
    sums = probe.table.sums
    return sums[probe.of(LOGGER).term(WEIGHT)] / sums[probe.weights()]


def propensity_errors(
    probe: WeightedMean, cells: Cells, excess: CellExcess, rounding: Rounding
) -> PropensityErrors:
    """`probe` has the weights 1/propensity, by cell."""
    inverse, propensity = probe.table.sums[probe.weights()], _saved_propensity(probe)
    rounded = rounding.relative_error(propensity)
    # Each bucket's share of the contexts, in the cells whose frequencies are known.
    position_rows = scatter(cells.position, probe.of(LOGGER).weight, len(cells.positions))
    share = (inverse / position_rows.take(cells.position)[:, None])[excess.cells]
    explained = (share * rounded[excess.cells]).sum(axis=1)
    per_draw = np.nansum(share**2 / propensity[excess.cells], axis=1) / excess.error**2
    z = np.sign(excess.mean) * np.maximum(np.abs(excess.mean) - explained, 0) / excess.error
    inverse_draws = max(
        _from_scatter(z, per_draw),
        _from_denominator(z, per_draw, rounding.draws),
    )
    # Where a cell has one propensity, its frequency shows how far off that can be.
    alone = np.count_nonzero(share, axis=1) == 1
    shown = (np.abs(excess.mean) + FREQUENCY_ERRORS * excess.error)[alone, None]
    rounded[excess.cells[alone]] = np.minimum(rounded[excess.cells[alone]], shown)
    return PropensityErrors(rounding, rounded, inverse_draws)


def _from_scatter(z: Floats, per_draw: Floats) -> float:
    """1/draws, where actions occur more or less often than chance explains; otherwise 0.

    Only actions that are too frequent count as evidence: the others may not always be on offer.
    The sum of those squares has the mean and the variance of 2.5 times a χ² with a fifth of the
    degrees of freedom.
    """
    upward = np.square(np.maximum(z, 0)).sum()
    if len(z) < 2 or not chdtrc(len(z) / 5, upward / 2.5) < SCATTER_ALPHA:
        return 0.0
    # At most four times what the upward half implies.
    squares = min(np.square(z).sum(), 4 * 2 * upward)
    caution = (stdtrit(len(z) - 1, ALPHA) / ndtri(ALPHA)) ** 2
    return float(caution * max(squares - len(z), 0) / per_draw.sum())


def _from_denominator(z: Floats, per_draw: Floats, draws: float) -> float:
    """1/draws, unless the frequencies are too exact for propensities counted from that many."""
    inflation = 1 + per_draw / draws
    log_odds = (z**2 * (1 - 1 / inflation) - np.log(inflation)).sum() / 2
    return 1 / draws if log_odds > math.log(MIN_ODDS_OF_COUNTING) else 0.0


def _are_round(saved: Floats) -> bool:
    """Chosen and not rounded: twentieths, or ε-greedy's two that add up to 1."""
    explored = float((1 - saved[-1]) / saved[0])
    return _are_whole(20 * saved) or (
        len(saved) == 2 and explored > 1.5 and abs(explored - round(explored)) < 1e-4
    )


def _common_denominator(saved: Floats) -> float:
    draws = np.arange(1.0, MAX_DRAWS + 1)
    for propensity in saved:
        counts = draws * propensity
        draws = draws[np.abs(counts - counts.round()) <= FLOAT32_ERROR * counts]
        if not len(draws):
            return math.inf
    return float(draws[0]) if draws[0] >= MIN_DRAWS else math.inf


def _decimals(values: Floats) -> float:
    return next((n for n in range(MAX_DIGITS) if _are_whole(values * 10**n)), math.inf)


def _are_whole(values: Floats) -> bool:
    return bool(np.allclose(values, values.round(), rtol=4 * FLOAT32_ERROR, atol=0))


def _decade(values: Floats) -> Floats:
    """The power of ten at or below each; a float32's 0.01 is a little less than 0.01."""
    powers: Floats = 10.0 ** np.floor(np.log10(values) + 1e-6)
    return powers
