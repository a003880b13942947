"""What is known about the table that defines a candidate."""

from dataclasses import dataclass, field

from opelint.facts.rows import FaultyRows, Span
from opelint.merging import Mergeable


@dataclass(frozen=True)
class Training:
    source: str
    start: str | None
    end: str | None
    shares_rows: bool | None
    """Whether the log at hand may hold those rows; `None` if there is no telling."""
    clear_from: str | None = field(default=None, repr=False)
    """If the user declared `end`, the first time after it."""


@dataclass
class TableFaults(Mergeable):
    """What is wrong with one policy's own rows. Row numbers are those of its table."""

    out_of_range: FaultyRows
    value_span: Span
    no_action: FaultyRows
    not_normalised: FaultyRows
    sum_span: Span
    """Of the sums that are not 1."""
    repeated: FaultyRows


@dataclass(frozen=True)
class PolicyTableFacts:
    built_in: bool
    per_event: bool
    logged_only: bool
    """Whether it gives the probability of the logged action alone."""
    one_entry_per_key: bool
    ignored_columns: tuple[str, ...]
    faults: TableFaults
    uncovered: FaultyRows
    """The rows of the log whose key it lacks."""
    uncovered_key: str
    """That of the first of them."""
    unlisted: int
    """The rows of the log whose action has no entry."""
    shifted: list[tuple[str, Span, Span]]
    """Columns whose values are the log's, off by one: the name, the log's span and the table's."""
    training: Training | None
    plain_keys: tuple[str, ...] = ()
    """Keys without a role in the log, which may share their name by accident."""
    surplus_rows: tuple[int, int] | None = None
    """If it is keyed by row number and runs past the log: its last row, and the log's."""

    @property
    def can_test_propensities(self) -> bool:
        """Whether too large a mean weight would be evidence against the propensities.

        It is not if the candidate's own numbers are broken, or if it was built from the actions
        that the log happens to hold.
        """
        faults = self.faults
        broken = (
            faults.out_of_range
            or faults.repeated
            or (faults.not_normalised and not self.logged_only)
        )
        from_log = (self.built_in and not self.per_event) or (
            self.training and self.training.shares_rows
        )
        return not (broken or from_log)

    @property
    def may_have_seen_log(self) -> bool:
        known = self.training is not None and self.training.shares_rows is not None
        return not known and not self.built_in
