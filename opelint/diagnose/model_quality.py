"""How well the reward model predicts rows that it has not seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from opelint.arrays import Floats
from opelint.engine.bins import PREDICTION_BINS
from opelint.engine.sketches import Moments, scatter
from opelint.estimate.rows import Rows
from opelint.facts.model import ModelFacts
from opelint.merging import Mergeable

MAX_UNRANKED = 0.01
"""A judgement: ties in this share of the rows hardly move the AUC."""


@dataclass
class ModelErrors(Mergeable):
    weight: float
    squared_error: float
    predictions: Floats
    """Histograms of the predictions, for rewards of 0 and for the others."""

    @classmethod
    def gather(cls, rows: Rows) -> Self | None:
        if not rows.setup.grade_model or rows.scores is None:
            return None
        known, reward = ~np.isnan(rows.scores.logged), rows.batch.reward
        weight, predicted = rows.u * known, np.where(known, rows.scores.logged, 0)
        error = reward - predicted
        bins = PREDICTION_BINS.of(predicted) + len(PREDICTION_BINS) * (reward != 0)
        counts = scatter(bins, weight, 2 * len(PREDICTION_BINS)).reshape(2, -1)
        return cls(float(weight.sum()), float(np.dot(weight * error, error)), counts)

    def grade(self, facts: ModelFacts, rewards: Moments, binary: bool) -> ModelFacts:
        """Add the held-out R², and for clicks the AUC with Hanley and McNeil's standard error."""
        error = np.float64(self.squared_error) / self.weight
        facts = replace(facts, r2=float(1 - error * rewards.weight / rewards.m2))
        # The histogram cannot rank predictions of 1 and more, which no probabilities have.
        if not binary or self.predictions[:, -1].sum() > MAX_UNRANKED * self.weight:
            return facts
        misses, hits = self.predictions
        pairs = misses.sum() * hits.sum()
        auc = np.dot(hits, misses.cumsum() - misses / 2) / pairs
        variance = auc * (1 - auc) + (hits.sum() - 1) * (auc / (2 - auc) - auc**2)
        variance += (misses.sum() - 1) * (2 * auc**2 / (1 + auc) - auc**2)
        return replace(facts, auc=float(auc), auc_error=float(np.sqrt(variance / pairs)))
