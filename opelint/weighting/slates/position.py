"""The position-based model: a click is the chance that a slot is seen, times the item's appeal.

An item is weighed by how much it is seen in all, under the candidate and under the logger. So a
ranker that never explores can judge another order of the same items.
"""

import numpy as np

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.engine.cells import Cells
from opelint.engine.profile import Profile
from opelint.engine.sketches import scatter
from opelint.errors import OpelintError
from opelint.policies.choices import Decider
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.weighting.base import Weighting, ratio
from opelint.weighting.request import Request, require_order
from opelint.words import count, figure

FITTING_ROUNDS = 50
"""A judgement: generous, as a round costs only a sum over the cells."""


class Position(Weighting):
    name = "position"
    needs_whole_events = True
    averages_one = False

    def __init__(self, cells: Cells, bias: Floats, estimated: bool) -> None:
        self._slots, self._bias = cells.slots, bias
        self._mean = np.average(
            bias[cells.slots.of(cells.positions.keys)[cells.position]], weights=cells.weight
        )
        chances = ", ".join(figure(chance) for chance in bias)
        self.assumes = (
            f"The positions are seen with the chances {chances}{' (estimated)' * estimated}, "
            "whatever fills the other slots.",
        )

    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        return ratio(self._seen(policy), self._seen(logger))

    def exposure(self, batch: Batch) -> Floats:
        exposure: Floats = self._bias.take(self._slots.of(batch.position)) / self._mean
        return exposure

    def _seen(self, policy: Decider) -> Floats:
        seen: Floats = np.sum(
            [chance * policy.in_slot(k) for k, chance in enumerate(self._bias)], axis=0
        )
        return seen


def estimate_bias(profile: Profile) -> Floats | None:
    """Fit each cell's mean reward as slot times item; `None` if items keep to their positions.

    Rows are weighted by 1/propensity, so that no slot is credited with its usual contexts.
    """
    cells, sample = profile.cells, profile.propensities.sample
    cell = cells.locate(sample["position"].to_numpy(), sample["action"].to_numpy())
    weight = (sample["row_weight"] / sample["propensity"]).to_numpy()
    rewards = scatter(cell, weight * profile.reward.sample["value"].to_numpy(), len(cells))
    rewards = cells.weight * np.nan_to_num(rewards / scatter(cell, weight, len(cells)))
    if len(cells) == len(cells.actions):
        return None
    slot, slots, items = (
        cells.slots.of(cells.positions.keys)[cells.position],
        len(cells.slots),
        len(cells.actions),
    )
    bias = np.ones(slots)
    for _ in range(FITTING_ROUNDS):
        seen = scatter(cells.action, cells.weight * bias[slot], items)
        appeal = np.nan_to_num(scatter(cells.action, rewards, items) / seen)
        bias = scatter(slot, rewards, slots) / scatter(
            slot, cells.weight * appeal[cells.action], slots
        )
    return bias / bias.max() if (bias > 0).all() else None


def for_log(request: Request) -> Position:
    log, profile, given = request.log, request.profile, request.options.position_bias
    require_order(log, request.slots, "this weighting")
    cells, span = profile.cells, profile.propensities.span
    if "position" not in log.roles:
        raise OpelintError("a position bias needs the log's positions. Name them with --position.")
    if not request.loggers and span.high > (1 + PROPENSITY_TOLERANCE) * span.low:
        raise OpelintError(
            "a position bias needs the logger's chance of each item at every position, which "
            "unequal propensities do not give. Describe the logger with --logger."
        )
    if given is None:
        is_random = span.low < 1 or request.logger_is_uniform
        if (estimated := estimate_bias(profile) if is_random else None) is None:
            raise OpelintError(
                "the position bias cannot be estimated, as the log has no logged propensities "
                "that show random positions, or a position has no reward. Give it with "
                "--position-bias."
            )
        return Position(cells, estimated, estimated=True)
    try:
        bias = np.array(given.split(",") if isinstance(given, str) else given, dtype=float).ravel()
    except (TypeError, ValueError):
        bias = np.array([np.nan])
    if len(bias) < len(cells.slots) or not ((bias > 0) & (bias <= 1)).all():
        raise OpelintError(
            f"--position-bias must give a chance above 0 and at most 1 for each of the log's "
            f"{count(len(cells.slots), 'position')}, as in 1,0.6,0.3, not {given!r}."
        )
    return Position(cells, bias[: len(cells.slots)], estimated=False)
