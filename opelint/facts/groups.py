"""What is known about weighing by `--action-group`."""

from dataclasses import dataclass

from opelint.facts.interval import Interval

MIN_P_VALUE = 0.001
"""The strictest of the customary levels."""
LARGE_CATALOGUE = 500
"""From this many actions, their number is a likely cause of weak overlap. A judgement: it only
decides when advice is given."""


@dataclass(frozen=True)
class GroupTest:
    """A χ² test of whether the actions within each group earn the same."""

    chi2: float
    degrees: int
    p_value: float

    @property
    def actions_differ(self) -> bool:
        return self.p_value < MIN_P_VALUE


@dataclass(frozen=True)
class GroupBias:
    """What weighing by group may cost a candidate's goal."""

    column: str
    with_model: bool
    bias: Interval
    """The grouped estimate minus the truth."""
    z: float
    allowed: float
    """The most by which an end of its interval is moved for that, and for the baseline's."""
    test: GroupTest
