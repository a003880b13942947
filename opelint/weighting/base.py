"""What every weighting provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.engine.batch import Batch
from opelint.facts.rows import Span
from opelint.policies.choices import Decider


@dataclass(frozen=True, eq=False)
class Pooling:
    """How a weighting takes several actions as one."""

    column: str
    of_cell: Ints
    """Numbers each cell's group and position."""
    means: Floats
    """The mean reward for each of those numbers."""


@dataclass(frozen=True)
class Blurring:
    """How a weighting spreads a chosen amount over those near it."""

    bandwidth: float
    logged: Span
    steps: int
    """Plans take uniform traffic to choose among so many equal steps of the logged range."""
    concentration: float
    """The sum of a blurred choice's squared probabilities over the steps."""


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
    one_per_event = False
    """Whether all slots of an event share a weight, so that slots which compete cannot bias it."""
    uses_model = False
    """Whether it counts on the reward model to tell pooled actions apart."""
    pooling: Pooling | None = None
    blurring: Blurring | None = None

    @abstractmethod
    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        """A policy's importance weight in each row."""

    def chances(self, batch: Batch) -> Floats:
        """The logger's probability of each row's action, which uniform traffic is set against."""
        return batch.propensity

    def exposure(self, batch: Batch) -> Floats:
        """A factor for each row, with which its weights would average 1."""
        return batch.ones

    def outside(self, policy: Decider) -> Floats | None:
        """In each row, the share of the choice that the log cannot see, if only it can tell."""
        return None


def ratio(policy: Floats, logger: Floats) -> Floats:
    """0 for what the logger could not have done. A rule reports such rows."""
    weights: Floats = np.divide(policy, logger, out=np.zeros_like(policy), where=logger > 0)
    return weights
