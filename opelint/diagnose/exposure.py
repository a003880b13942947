"""Whether a policy would show one item twice in a slate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.engine.batch import Batch
from opelint.estimate.rows import Rows, Weighed
from opelint.inputs.scan import ROW
from opelint.merging import Mergeable, merged_by
from opelint.policies.choices import Located

SAMPLED_ROWS = 2**14
"""A judgement: enough to meet the items that a policy favours, and cheap beside a whole pass."""


@dataclass
class Exposure(Mergeable):
    """The item with the largest probability over all slots of one event."""

    largest: tuple[float, int] = merged_by(max)
    """That probability, and minus the row in which the item was logged."""

    @classmethod
    def gather(cls, policy: Weighed) -> Self:
        rows, choices = policy.rows, policy.choices
        layout, slots = choices.lookup.layout, rows.setup.cells.slots
        if (
            not rows.setup.slates.never_repeats
            or layout.fills_slates
            or layout.keyed_by(ROW)
            or not layout.has_action
        ):
            return cls((0.0, 0))
        batch = rows.shared(_sample)
        sampled = choices.at(Located(choices.lookup, batch, slots))
        total = np.sum([sampled.in_slot(slot) for slot in range(len(slots))], axis=0)
        return cls(max(zip(total.tolist(), (-batch.row).tolist(), strict=True), default=(0.0, 0)))


def _sample(rows: Rows) -> Batch:
    return rows.batch.where(rows.batch.sample(SAMPLED_ROWS / max(rows.setup.rows, 1)))
