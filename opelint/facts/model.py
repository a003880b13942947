"""What reports say about the reward model."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ModelFacts:
    name: str
    description: str
    chosen: bool
    """Whether the user asked for it; only then is its held-out quality measured."""
    auc: float = math.nan
    auc_error: float = math.nan
    r2: float = math.nan
