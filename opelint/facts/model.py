"""What reports say about the reward model."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Leak:
    """Predictions that should be of the context alone, and seem to know more."""

    too_good: bool
    imbalance: float
    """By how many standard errors they differ between a candidate's rows and the baseline's."""


@dataclass(frozen=True)
class PropensityFit:
    """How estimated propensities do on rows that they were not fitted on."""

    rows: int
    median: float
    """Of the logged actions' probabilities."""
    miscalibration: float
    """At least by what share the actions in the worst band of probabilities are off."""
    taken: float
    expected: float
    """How often those were taken, and should have been."""
    missed: float
    """The share of what they take for chance that a more flexible model can predict."""


@dataclass(frozen=True)
class ModelFacts:
    name: str
    description: str
    chosen: bool
    """Whether the user asked for it; only then is its held-out quality measured."""
    auc: float = math.nan
    auc_error: float = math.nan
    r2: float = math.nan

    narrows_lift: bool = False
    """Whether its predictions of the context's reward were taken out of any lift."""
    leak: Leak | None = field(default=None, repr=False)
