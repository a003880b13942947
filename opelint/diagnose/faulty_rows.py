"""How much of the weight and of the reward lies in rows that have a fault."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.arrays import Bools, Floats
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT
from opelint.estimate.rows import Rows, Weighed
from opelint.merging import Mergeable
from opelint.policies.choices import Located

INCOMPLETE = "incomplete"
"""Rows that were left out although their propensity is sound."""
FAULTS = (INCOMPLETE, "overridden", "duplicate")


@dataclass
class FaultyReward(Mergeable):
    """The rewards' distance from the median, summed for each fault."""

    held: dict[str, float]

    @classmethod
    def gather(cls, rows: Rows) -> Self:
        median, lost = rows.setup.reward.median, rows.shared(_incomplete)
        held = {
            fault: float(np.dot(rows.u[at], np.abs(rows.batch.reward[at] - median)))
            for fault, at in rows.shared(_kept_with_faults).items()
        }
        if lost:
            held[INCOMPLETE] = _weighted_sum(rows, lost, np.abs(lost.reward - median))
        return cls(held)


@dataclass
class FaultyWeight(Mergeable):
    held: dict[str, float]

    @classmethod
    def gather(cls, policy: Weighed) -> Self:
        rows, choices = policy.rows, policy.choices
        faulty = rows.shared(_kept_with_faults)
        held = {fault: float(policy.weight[at].sum()) for fault, at in faulty.items()}
        if lost := rows.shared(_incomplete):
            probability = choices.at(
                Located(choices.lookup, lost, rows.setup.cells.slots)
            ).probability
            held[INCOMPLETE] = _weighted_sum(rows, lost, probability / lost.propensity)
        return cls(held)


def fault_share(fault: str, parts: Iterable[tuple[FaultyReward | FaultyWeight, float]]) -> float:
    """The largest share that a fault holds of any of these totals."""
    held = ((sums.held.get(fault, 0.0), total) for sums, total in parts)
    # Incomplete rows were left out of the totals; those with other faults are in them.
    shares = (part / (total + part * (fault == INCOMPLETE)) for part, total in held if part)
    return float(max(shares, default=0.0))


def _kept_with_faults(rows: Rows) -> dict[str, Bools]:
    batch, duplicates, found = rows.batch, rows.setup.duplicates, {}
    if batch.has("served_action"):
        found["overridden"] = batch.overridden()
    if duplicates is not None:
        found["duplicate"] = duplicates.find(batch.row) != ABSENT
    return found


def _incomplete(rows: Rows) -> Batch | None:
    everything = rows.everything
    return everything.where(everything.incomplete()) if everything.defects() else None


def _weighted_sum(rows: Rows, lost: Batch, values: Floats) -> float:
    """With such row weights as can be read."""
    weight = np.where(lost.row_weight > 0, lost.row_weight / rows.setup.mean_row_weight, 1)
    return float(np.nansum(values * weight))
