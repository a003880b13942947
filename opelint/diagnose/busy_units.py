"""The unit that wrote the most rows, such as a crawler."""

import numpy as np
import polars as pl

from opelint.engine.profile import Profile
from opelint.estimate.means import ROWS, WeightedMean
from opelint.estimate.setup import Setup
from opelint.facts.log import BusiestUnit
from opelint.inputs.ids import id_labels


def busiest_unit(profile: Profile, setup: Setup, logged: WeightedMean) -> BusiestUnit | None:
    if not setup.clustered or profile.unit_labels.is_empty():
        return None
    counts = profile.unit_labels.group_by("unit").agg(pl.len(), pl.col("label").first())
    top = counts.sort("len", "label", descending=[True, False]).head(1)
    by_bucket = logged.table.sums[logged.term(ROWS)][0]
    rows = by_bucket[setup.bucket(top["unit"].to_numpy())].item()
    if logged.table.definition.units_share_buckets:
        rows -= np.median(by_bucket)
    return BusiestUnit(id_labels(top["label"]).item(), float(rows / setup.rows))
