"""How well the reward model predicts rows that it has not seen."""

from dataclasses import replace

import numpy as np

from opelint.facts.model import ModelFacts
from opelint.measure.passes import Passes


def grade_model(passes: Passes, facts: ModelFacts, binary: bool) -> ModelFacts:
    """Add the held-out R², and for clicks the AUC with Hanley and McNeil's standard error."""
    sums, moments = passes.summary.log.model, passes.profile.reward
    if sums is None:
        return facts
    error = np.float64(sums.squared_error) / sums.weight
    facts = replace(facts, r2=float(1 - error * moments.weight / moments.m2))
    # The histogram cannot rank predictions of 1 and more, which no probabilities have.
    if not binary or sums.predictions[:, -1].sum() > 0.01 * sums.weight:
        return facts
    misses, hits = sums.predictions
    pairs = misses.sum() * hits.sum()
    auc = np.dot(hits, misses.cumsum() - misses / 2) / pairs
    variance = auc * (1 - auc) + (hits.sum() - 1) * (auc / (2 - auc) - auc**2)
    variance += (misses.sum() - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    return replace(facts, auc=float(auc), auc_error=float(np.sqrt(variance / pairs)))
