"""The per-row quantities that all policies share within a batch."""

import numpy as np

from opelint.arrays import Bools, Floats
from opelint.summary.batch import Batch
from opelint.summary.index import ABSENT
from opelint.summary.merging import scatter
from opelint.summary.profile import SEGMENT
from opelint.summary.setup import Setup
from opelint.summary.sums import Adder, SegmentAdder


class Rows:
    """The usable rows of a batch, placed in their buckets and cells."""

    def __init__(self, everything: Batch, setup: Setup) -> None:
        self.setup = setup
        self.batch = batch = everything.usable()
        self.bucket = setup.bucket(batch.unit)
        self.cell = setup.cells.locate(batch.position, batch.action)
        self.x: Floats = setup.orientation.apply(batch.reward)
        frequencies = setup.frequencies
        self.propensity = batch.propensity if frequencies is None else frequencies.take(self.cell)
        # Scaled to a mean of 1, row weights change no sample size, and equal ones change nothing.
        self.u = None if batch.row_weight is None else batch.row_weight / setup.mean_row_weight
        self.adder = Adder(self.x, self.u)
        self.segment_adder = None
        if setup.segments is not None:
            segment = setup.segments.find(batch.codes(SEGMENT))
            self.segment_adder = SegmentAdder(self.x, self.u, segment, len(setup.segments))
        self.suspect: dict[str, Bools] = {}
        if batch.has("served_action") and (overridden := batch.overridden()).any():
            self.suspect["overridden"] = overridden
        if setup.duplicates is not None:
            self.suspect["duplicate"] = setup.duplicates.find(batch.row) != ABSENT
        self.incomplete: Batch | None = None
        """Rows that were left out although their propensity is sound."""
        if len(batch) < len(everything):
            defects = everything.defects()
            unsound = defects.pop("propensity")
            self.incomplete = everything.where(np.logical_or.reduce([*defects.values()]) & ~unsound)

    def weighted(self, values: Floats) -> Floats:
        return values if self.u is None else values * self.u

    def by_bucket(self, values: Floats | None) -> Floats:
        return scatter(self.bucket, values, self.setup.buckets)
