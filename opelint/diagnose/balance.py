"""Whether a candidate's weights leave the features as they are in the log, as right ones do."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.arrays import Floats, Hashes
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.rows import Rows, Weighed
from opelint.estimate.setup import Setup
from opelint.estimate.terms import LOGGER
from opelint.facts.candidate import Imbalance
from opelint.inputs.hashing import mix
from opelint.merging import Mergeable

HALVINGS = 6
"""A categorical feature is tested as this many random partings of its categories into two. A
judgement: all of them keep two given categories together once in 64 times."""


@dataclass
class Balance(Mergeable):
    sums: Floats
    """Of 1, x and x² for each column; each times `u`, `v = (w − 1)·u` and `v²`."""

    @classmethod
    def gather(cls, policy: Weighed) -> Self | None:
        rows = policy.rows
        if not (rows.setup.features and rows.setup.weighting.averages_one):
            return None
        v = policy.weight - rows.u
        return cls(rows.shared(_powers) @ np.column_stack([rows.u, v, v * v]))

    def worst(self, setup: Setup, mean: WeightedMean) -> Imbalance:
        names = [
            each.name for each in setup.features for _ in range(HALVINGS if each.categorical else 1)
        ]
        ((u, v, vv),), first, second = np.split(self.sums, [1, len(names) + 1])
        centre = first[:, 0] / u
        moved, spread = first[:, 1] - centre * v, np.sqrt(second[:, 0] / u - centre**2)
        own, logged = mean.term(WEIGHT), mean.of(LOGGER).term(WEIGHT)
        effect = mean.table.design_effect([(1.0, own), (-(u + v) / u, logged)]).item()
        error = np.sqrt(effect * (second[:, 2] - 2 * centre * first[:, 2] + centre**2 * vv))
        # What is left of a constant column is rounding.
        z = np.where(spread > 1e-6 * np.abs(centre), np.nan_to_num(np.abs(moved) / error), 0)
        at = int(z.argmax())
        return Imbalance(names[at], float(abs(moved[at]) / (u + v) / spread[at]), float(z[at]))


def _powers(rows: Rows) -> Floats:
    batch = rows.batch
    columns: list[Floats | Hashes] = []
    for feature in rows.setup.features:
        if feature.categorical:
            bits = (
                mix(batch.codes(feature.alias))
                >> np.arange(64 - HALVINGS, 64, dtype=np.uint64)[:, None]
            )
            columns.extend(bits & np.uint64(1))
        else:
            columns.append(np.nan_to_num(batch.numbers(feature.alias), posinf=0, neginf=0))
    values = np.array(columns, dtype=np.float64)
    return np.vstack([batch.ones, values, np.square(values)])
