"""What the second pass needs of a reward model."""

from typing import Protocol

import polars as pl

from opelint.engine.batch import Batch
from opelint.inputs.log import Log
from opelint.policies.expectation import Scores

MEAN, LINEAR, BOOSTED = "mean", "logistic", "boosted"
"""The names that --reward-model takes."""


class RewardModel(Protocol):
    def columns(self, log: Log) -> dict[str, pl.Expr]:
        """What it needs in each batch, beyond the log's roles."""

    def scores(self, batch: Batch) -> Scores:
        """Predictions for a batch, by a model that has not seen its rows."""
