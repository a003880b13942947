"""Measurements that rules weigh but reports do not show."""

from dataclasses import dataclass

from opelint.diagnose.coarseness import Coarseness
from opelint.diagnose.drift import Drift
from opelint.diagnose.propensities import CellEvidence
from opelint.engine.merging import FaultyRows, Span
from opelint.estimate.tails import RewardTail
from opelint.facts.results import Interval
from opelint.inputs.implied import BUILT_IN
from opelint.inputs.keyed import Layout
from opelint.policies.audit import Audit
from opelint.policies.provenance import Training


@dataclass(frozen=True)
class LogClues:
    empty_roles: set[str]
    """Roles whose column is there, and holds nothing."""
    faults: dict[str, FaultyRows]
    """By role for unusable values, and under "incomplete", "overridden", "duplicate",
    "no unit", "empty reward" and "empty timestamp". A fault that no row has may be absent."""
    bad_propensity: Span
    stakes: dict[str, float]
    """For a fault, the largest share that its rows hold of the rows, any weight or the reward."""
    uncommon_rewards: int
    commonest_reward: float
    mean_absolute_reward: float
    tail: RewardTail
    drift: Drift | None
    coarseness: Coarseness
    cell_evidence: CellEvidence


@dataclass(frozen=True)
class PolicyClues:
    layout: Layout
    audit: Audit
    logged_only: bool
    uncovered: FaultyRows
    unlisted: int
    shifted: list[tuple[str, Span, Span]]
    """Columns whose values are the log's, off by one: the name, the log's span and the table's."""
    support_is_exact: bool
    lift_design_effect: float
    log_evidence: float
    """The log of the e-value against "the mean weight is at most 1"."""
    twin: str | None
    """An earlier candidate that weighs every row alike."""
    gaps: dict[tuple[str, str], Interval]
    """Paired differences between IPS, SNIPS and DR."""
    training: Training | None

    @property
    def is_witness(self) -> bool:
        """Whether too large a mean weight would be evidence against the propensities.

        It is not if the candidate's own numbers are broken, or if it was built from the actions
        that the log happens to hold.
        """
        audit = self.audit
        broken = (
            audit.out_of_range or audit.repeated or (audit.not_normalised and not self.logged_only)
        )
        from_log = (self.layout.form == BUILT_IN and not self.layout.per_event) or (
            self.training and self.training.shares_rows
        )
        return not (broken or from_log)

    @property
    def may_have_seen_log(self) -> bool:
        known = self.training is not None and self.training.shares_rows is not None
        return not known and self.layout.form != BUILT_IN
