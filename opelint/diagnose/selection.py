"""Signs that rows were kept or dropped because of their reward."""

import numpy as np
import polars as pl
from scipy.special import chdtrc, ndtri, stdtr

from opelint.arrays import Floats, Ints
from opelint.diagnose.propensities import GROUPS_PER_FOLD, CellExcess
from opelint.engine.cells import Cells
from opelint.engine.index import Index
from opelint.engine.sketches import scatter
from opelint.models.mean import MeanModel
from opelint.tolerances import PROPENSITY_TOLERANCE

RESIDUAL_ALPHA = 0.01
"""A customary level."""
PATTERN_RUNS = 16
"""A judgement: so many runs seldom repeat by chance."""
MAX_SHARE_OF_LONGEST = 0.15
"""Even with sessions of three rows, only one run in nine has the greatest possible length."""
STOPS_AT_REWARD = 0.95
"""A judgement: nearly all, with room for stray rows."""


def units_without_reward(sample: pl.DataFrame, usual: float) -> tuple[int, float]:
    """In a sample of whole units: those with only the usual reward, and how many to expect."""
    units, unit = Index.of(sample["unit"].to_numpy())
    rewarded = (sample["reward"].to_numpy() != usual).astype(np.float64)
    rows, rewards = (scatter(unit, values, len(units)) for values in (None, rewarded))
    last = np.zeros(len(units), dtype=np.int64)
    last[unit] = np.arange(len(unit))
    if rewarded[last].sum() > STOPS_AT_REWARD * rewarded.sum():
        # Users who are approached until they convert all end with a reward.
        return 0, 0.0
    rate = rewarded.sum() / max(len(rewarded), 1)
    return int(np.count_nonzero(rewards == 0)), float(np.sum((1 - rate) ** rows))


def long_runs_without_reward(rewards: Floats, usual: float) -> tuple[int, float]:
    """In consecutive rows: the longest run of the usual reward, and how many longer to expect.

    Where each session's rows lie together and every session has a reward, no run outlasts two.
    """
    rewarded = np.flatnonzero(rewards != usual)
    runs = np.diff(rewarded) - 1
    if len(runs) < 2 * PATTERN_RUNS or _follow_a_pattern(runs):
        return 0, 0.0
    rate, longest = len(runs) / (rewarded[-1] - rewarded[0]), int(runs.max())
    return longest, float(len(runs) * (1 - rate) ** (longest + 1))


def _follow_a_pattern(runs: Ints) -> bool:
    """As made-up rewards do, such as one in every tenth row."""
    windows = np.lib.stride_tricks.sliding_window_view(runs, PATTERN_RUNS)
    repeats = (windows[1:] == windows[0]).all(axis=1).any()
    return bool(repeats or np.mean(runs == runs.max()) > MAX_SHARE_OF_LONGEST)


def tilt(
    excess: CellExcess, cells: Cells, rows: int, event_size: float, rounding: Floats
) -> tuple[float, float]:
    """Whether the actions that earn more are too frequent: a z score, and by how much.

    If a share `k` of the rows without a reward was kept, an action's relative excess is about
    `1 − k` times that of its rate of rewards. Actions that earn less count too, unless
    some actions are not always on offer, which makes them rare for another reason.
    """
    tested = excess.cells
    if len(tested) < 2:
        return 0.0, 0.0
    # Out of fold, so that no row's luck is on both sides.
    by_fold = MeanModel.fit(cells, rows, cross_fit=True).table[:, :-1]
    advantage = _above_position(by_fold, cells)[:, tested].T / event_size
    if excess.expected_rows.sum() > (1 + PROPENSITY_TOLERANCE) * cells.weight[tested].sum():
        advantage = np.maximum(advantage, 0)
    weights = advantage * excess.expected_rows[:, None]
    by_group = (weights.repeat(GROUPS_PER_FOLD, axis=1) * excess.by_group).sum(axis=0)
    weights = weights.mean(axis=1)
    total = by_group.sum() - excess.common * weights.sum()
    error = np.linalg.norm(by_group - by_group.mean())
    z = (total - np.dot(np.abs(weights), rounding[tested])) / error
    observed = _above_position(cells.reward[None] / cells.weight, cells)[0, tested] / event_size
    slope = total / np.dot(weights, observed)
    z = _discounted(z, excess.mean / excess.error, observed / excess.error)
    return float(np.nan_to_num(z)), float(np.nan_to_num(slope))


def _above_position(rewards: Floats, cells: Cells) -> Floats:
    """Each row of rewards by cell, less its mean at the cell's position."""
    sums = [scatter(cells.position, row * cells.weight, len(cells.positions)) for row in rewards]
    centred: Floats = rewards - np.array(sums)[:, cells.position] / cells.position_weight()
    return centred


def _discounted(z: float, by_cell: Floats, direction: Floats) -> float:
    """Inexact propensities scatter the frequencies in every direction, this one among them."""
    freedom = len(by_cell) - 2
    squares = np.dot(by_cell, by_cell) - np.dot(by_cell, direction) ** 2 / np.dot(
        direction, direction
    )
    if freedom < 1 or not chdtrc(freedom, squares) < RESIDUAL_ALPHA:
        return z
    return float(-ndtri(stdtr(freedom, -z / np.sqrt(squares / freedom))))
