"""What every weighting provides."""

from abc import ABC, abstractmethod

import numpy as np

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.policies.choices import Decider


class Weighting(ABC):
    """Diagnostics, rules and plans read only weights, and so serve every weighting."""

    name: str
    assumes: tuple[str, ...] = ()
    """What must be true of the world for its estimates to be right, in sentences."""
    needs_whole_events = False
    """Whether all rows of an event must be in one batch."""
    needs_joint = False
    """Whether it needs the probabilities of whole slates, and not only of each slot."""
    averages_one = True
    """If not, its estimates are neither normalised by the weights nor centred."""
    is_signed = False
    """Whether a weight can be negative."""

    @abstractmethod
    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        """A policy's importance weight in each row."""

    def chances(self, batch: Batch) -> Floats:
        """The logger's probability of each row's action, which uniform traffic is set against."""
        return batch.propensity

    def exposure(self, batch: Batch) -> Floats:
        """A factor for each row, with which its weights would average 1."""
        return batch.ones


def ratio(policy: Floats, logger: Floats) -> Floats:
    """0 for what the logger could not have done. A rule reports such rows."""
    weights: Floats = np.divide(policy, logger, out=np.zeros_like(policy), where=logger > 0)
    return weights
