"""What all policies share within a batch. Arrays have an element per kind of row."""

from collections.abc import Collection

import numpy as np

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.batch import UNITS, Batch
from opelint.engine.index import ABSENT
from opelint.engine.merging import scatter
from opelint.engine.profile import SEGMENT
from opelint.inputs.scan import ROW
from opelint.measure.buckets import Bucketer
from opelint.measure.kinds import Kinds
from opelint.measure.setup import Setup
from opelint.measure.sums import Adder, SegmentAdder


class Rows:
    """The usable rows of a batch, placed in their buckets and cells."""

    def __init__(self, everything: Batch, setup: Setup, keys: Collection[str]) -> None:
        """`keys` are the columns that any table is joined on."""
        self.setup = setup
        usable = everything.usable()
        self.bucket = setup.bucket(usable.unit)
        columns = [name for name in usable.frame.columns if name in keys or name not in UNITS]
        self.kinds = Kinds(usable, None if ROW in keys or "event_id" in keys else columns)
        self.batch = batch = self.kinds.batch
        self.bucketer = Bucketer(self.kinds, self.bucket, setup.buckets)
        self.cell = setup.cells.locate(batch.position, batch.action)
        self.x: Floats = setup.orientation.apply(batch.reward)
        frequencies = setup.frequencies
        self.propensity = batch.propensity if frequencies is None else frequencies.take(self.cell)
        # Scaled to a mean of 1, row weights change no sample size, and equal ones change nothing.
        self.u = None if batch.row_weight is None else batch.row_weight / setup.mean_row_weight
        self.adder = Adder(self.x, self.u, self.kinds)
        self.segment_adder = None
        if setup.segments is not None:
            segment = setup.segments.find(batch.codes(SEGMENT))
            self.segment_adder = SegmentAdder(self.adder, segment, len(setup.segments))
        self._suspect: dict[str, Bools] = {}
        if usable.has("served_action") and (overridden := usable.overridden()).any():
            self._suspect["overridden"] = overridden
        if setup.duplicates is not None:
            self._suspect["duplicate"] = setup.duplicates.find(usable.row) != ABSENT
        self.incomplete = (
            everything.where(everything.incomplete()) if usable is not everything else None
        )
        """Rows that were left out although their propensity is sound."""

    def weighted(self, values: Floats) -> Floats:
        return values if self.u is None else values * self.u

    def by(self, groups: Ints, values: Floats | None, size: int) -> Floats:
        """The sum over rows of `values`, or their number, in each group of kinds."""
        return scatter(
            groups, self.kinds.count if values is None else self.kinds.counted(values), size
        )

    def of_incomplete(self, values: Floats) -> float:
        """The sum of a value per incomplete row, with such row weights as can be read."""
        weight = self.incomplete.row_weight if self.incomplete else None
        if weight is not None:
            values = values * np.where(weight > 0, weight / self.setup.mean_row_weight, 1)
        return float(np.nansum(values))

    def of_suspects(self, values: Floats) -> dict[str, float]:
        """The sum of `values` over the rows that each fault concerns."""
        per_row = self.kinds.per_row
        return {fault: float(per_row(values)[at].sum()) for fault, at in self._suspect.items()}
