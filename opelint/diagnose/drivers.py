"""The cells, or (action, position) pairs, that a lift or a value comes from."""

from dataclasses import replace

import numpy as np

from opelint.arrays import Floats
from opelint.engine.cells import Cells
from opelint.engine.sketches import scatter
from opelint.estimate.means import REWARD, WeightedMean
from opelint.estimate.scale import Orientation
from opelint.estimate.terms import LOGGER
from opelint.facts.candidate import Driver
from opelint.facts.oracle import Contribution

SHOWN_CELLS = 5


def drivers(
    mean: WeightedMean, baseline: WeightedMean, reward: str, cells: Cells, orientation: Orientation
) -> list[Driver]:
    """From means by cell. Over all cells, the parts add up to the lift.

    The shares of traffic are those of the plain metric `reward`.
    """
    table, logged = mean.table, mean.of(LOGGER)
    if not (mean.weight.sum() and baseline.weight.sum()):
        return []
    centre = table.total(baseline.term(REWARD)).sum() / baseline.weight.sum()
    own, others = (
        table.by_bucket(each.deviations(centre)).sum(axis=1) / each.weight.sum()
        for each in (mean, baseline)
    )
    parts, noise = orientation.sign * (own - others), 1e-9 * np.abs(others).max()
    own_shares, other_shares = (
        _share_of_position(replace(each, metric=reward), cells) for each in (mean, baseline)
    )
    return [
        Driver(
            *cells.labels(cell),
            logged_share=other_shares.item(cell),
            candidate_share=own_shares.item(cell),
            mean_reward=orientation.undo(logged.estimate.item(cell)),
            contribution=parts.item(cell),
        )
        for cell in _largest(np.abs(parts))
        if abs(parts[cell]) > noise
    ]


def contributions(mean: WeightedMean, cells: Cells, orientation: Orientation) -> list[Contribution]:
    """From means by cell. Over all cells, the parts add up to the value."""
    shares, rewards = mean.weight / mean.weight.sum(), orientation.undo(mean.estimate)
    parts, position_share = np.nan_to_num(shares * rewards), cells.position_weight()
    position_share /= cells.weight.sum()
    return [
        Contribution(
            *cells.labels(cell),
            position_share=position_share.item(cell),
            probability=float(shares[cell] / position_share[cell]),
            mean_reward=rewards.item(cell),
            contribution=parts.item(cell),
        )
        for cell in _largest(np.abs(parts))
        if parts[cell]
    ]


def _share_of_position(mean: WeightedMean, cells: Cells) -> Floats:
    weight = mean.table.total(mean.weights())
    at_position = scatter(cells.position, weight, len(cells.positions))
    return weight / at_position.take(cells.position)


def _largest(values: Floats) -> list[int]:
    """The indices of the few largest values, largest first."""
    # Rounding differs with the order of the sums, and must not decide a tie.
    values = values.astype(np.float32).astype(np.float64)
    top = np.argpartition(-values, min(SHOWN_CELLS, len(values)) - 1)[:SHOWN_CELLS]
    return sorted(top.tolist(), key=lambda at: (-values[at], at))
