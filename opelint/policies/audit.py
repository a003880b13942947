"""Checking the entries of a policy or prediction table."""

import heapq
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Bools, Floats
from opelint.engine.cells import Cells
from opelint.engine.index import ABSENT
from opelint.engine.merging import (
    SHOWN_ROWS,
    Distinct,
    FaultyRows,
    Mergeable,
    Span,
    scatter,
)
from opelint.engine.profile import BUCKETS
from opelint.errors import OpelintError
from opelint.inputs.hashing import mix
from opelint.inputs.ids import MISSING, id_labels
from opelint.inputs.keyed import ACTION
from opelint.inputs.scan import ROW
from opelint.policies.lookup import Lookup, PolicyRows
from opelint.tolerances import PROPENSITY_TOLERANCE, SUM_TOLERANCE
from opelint.words import count, figure, quoted

SLACK = 1e-6
"""Float32 arithmetic can put a probability this far above 1."""


@dataclass
class Audit(Mergeable):
    """What a table's own rows say about one policy. Rows are those of the table."""

    contexts: int
    entries: int
    out_of_range: FaultyRows
    value_span: Span
    no_action: FaultyRows
    not_normalised: FaultyRows
    sum_span: Span
    """Of the sums that are not 1."""
    repeated: FaultyRows
    key_spans: dict[str, Span]
    action_span: Span
    unseen: dict[str, float]
    """The probability of actions that the log lacks, summed over contexts; the largest few."""
    unseen_squares: float
    squares: float
    """Of the probabilities, which is the larger the more the policy concentrates."""
    actions: Distinct


def audit_policies(lookup: Lookup, cells: Cells) -> dict[str, Audit]:
    """Audit each policy, and zero what is no probability, so that sums stay finite."""
    unseen = _unseen_entries(lookup, cells)
    key_spans = {alias: Span.of(codes) for alias, codes in lookup.key_codes.items()}
    actions = Distinct.of(mix(lookup.actions.keys), BUCKETS)
    audits: dict[str, Audit] = {}
    for values, own in zip(lookup.values, lookup.policy_rows, strict=True):
        rows, given = own.frame[ROW].to_numpy(), own.values
        invalid = ~((given >= 0) & (given <= 1 + SLACK))
        if invalid.any():
            values[own.entry[invalid]] = 0
        not_normalised, sum_span = _sums(lookup, own)
        nameless = np.flatnonzero(lookup.actions.keys == MISSING)
        audits[own.name] = Audit(
            contexts=int(np.count_nonzero(lookup.covers[len(audits)])),
            entries=len(rows),
            out_of_range=FaultyRows.of(invalid, rows, lambda at, of=given: _shown(of[at])),  # type: ignore[misc]
            value_span=Span.of(given[~np.isnan(given)] if invalid.any() else given),
            no_action=FaultyRows.of(lookup.entry_action[own.entry] == nameless[0], rows)
            if len(nameless)
            else FaultyRows(),
            not_normalised=not_normalised,
            sum_span=sum_span,
            repeated=_repeats(lookup, own),
            key_spans=key_spans,
            action_span=Span.of(lookup.actions.keys),
            unseen=_note_unseen(lookup, own.name, values, unseen),
            unseen_squares=float(np.square(values[:-1][unseen]).sum()),
            squares=float(np.dot(values, values)),
            actions=actions,
        )
    return audits


def audit_predictions(lookup: Lookup) -> None:
    """Predictions have no rules of their own, so a fault in them stops the check."""
    (own,), layout = lookup.policy_rows, lookup.layout
    rows = own.frame[ROW].to_numpy()
    if unreadable := FaultyRows.of(~np.isfinite(own.values), rows):
        raise OpelintError(
            f"{layout.source}: column 'prediction' is empty or not a number in "
            f"{count(unreadable.count, 'row')}, first in row {unreadable.rows[0]:,}. "
            "Fill or drop them."
        )
    if repeated := _repeats(lookup, own):
        row, entry = repeated.examples[0]
        unshared = f" The log has no {quoted(layout.ignored)} to join on." if layout.ignored else ""
        raise OpelintError(
            f"{layout.source}: row {row:,} repeats the prediction for {entry}.{unshared} "
            "Keep one prediction per key and action."
        )
    lookup.values[0, ABSENT] = np.nan


def _shown(number: float) -> str:
    return "empty or not a number" if np.isnan(number) else figure(number, 6)


def _describe(lookup: Lookup, own: PolicyRows, at: int, with_action: bool) -> str:
    columns = {key.name: key.own for key in lookup.layout.keys}
    if with_action and lookup.layout.has_action:
        columns[ACTION] = ACTION
    row = own.frame.slice(at, 1)
    return ", ".join(f"{name} {id_labels(row[own]).item()}" for name, own in columns.items())


def _repeats(lookup: Lookup, own: PolicyRows) -> FaultyRows:
    listed = np.zeros(len(lookup.entry_rows), dtype=bool)
    listed[own.entry] = True
    if np.count_nonzero(listed) == len(own.entry):
        return FaultyRows()
    repeat = np.ones(len(own.entry), dtype=bool)
    repeat[np.unique(own.entry, return_index=True)[1]] = False
    rows = own.frame[ROW].to_numpy()
    return FaultyRows.of(repeat, rows, lambda at: _describe(lookup, own, at, True))


def _sums(lookup: Lookup, own: PolicyRows) -> tuple[FaultyRows, Span]:
    """The keys whose probabilities miss 1 by more than rounding explains, by their first rows."""
    if not lookup.layout.has_action:
        return FaultyRows(), Span()
    size, values = len(lookup.contexts), own.values
    if not np.isfinite(values).all():
        values = np.where(np.isfinite(values), values, 0)
    sums = scatter(own.context, values, size)
    wrong = (sums > 1 + SUM_TOLERANCE) | (sums < 1 - SUM_TOLERANCE)
    if not wrong.any():
        return FaultyRows(), Span()
    entries = scatter(own.context, None, size)
    # Each of a key's entries may be off by half a unit in its last saved place.
    last_place, suspect = np.ones(size), wrong.take(own.context)
    np.minimum.at(last_place, own.context[suspect], _last_places(values[suspect]))
    allowed = np.minimum(entries * last_place / 2, PROPENSITY_TOLERANCE)
    wrong &= (entries > 0) & (np.abs(sums - 1) > allowed - 1e-9)
    first = np.full(size, len(values))
    np.minimum.at(first, own.context, np.arange(len(values)))
    guilty = np.zeros(len(values), dtype=bool)
    guilty[first[wrong]] = True

    def show(at: int) -> str:
        key = _describe(lookup, own, at, False)
        return figure(sums[own.context[at]], 4) + (f" under {key}" if key else "")

    return FaultyRows.of(guilty, own.frame[ROW].to_numpy(), show), Span.of(sums[wrong])


def _last_places(values: Floats) -> Floats:
    """The size of each value's last decimal, from 0.01 down; 0 if it has many."""
    places = np.zeros(len(values))
    for decimals in range(8, 1, -1):
        places[np.isclose(values, values.round(decimals), rtol=1e-6, atol=0)] = 10.0**-decimals
    return places


def _unseen_entries(lookup: Lookup, cells: Cells) -> Bools:
    """Entries whose action the log never shows at their position."""
    if not lookup.layout.has_action:
        return np.zeros(len(lookup.entry_rows), dtype=bool)
    action = cells.actions.find(lookup.actions.keys)
    if "position" not in lookup.key_codes:
        return np.equal(action, ABSENT).take(lookup.entry_action)
    position = cells.positions.find(lookup.key_codes["position"].take(lookup.entry_rows))
    unseen: Bools = cells.find(position, action.take(lookup.entry_action)) == ABSENT
    unseen &= position != ABSENT
    return unseen


def _note_unseen(lookup: Lookup, name: str, values: Floats, unseen: Bools) -> dict[str, float]:
    """The most wanted of the unseen actions, which the lookup keeps for the Summary to weigh."""
    entries = np.flatnonzero(unseen)
    demand = scatter(lookup.entry_action.take(entries), values.take(entries), len(lookup.actions))
    wanted = heapq.nlargest(SHOWN_ROWS + 1, np.flatnonzero(demand).tolist(), key=demand.item)
    if wanted:
        entries = entries[np.isin(lookup.entry_action.take(entries), wanted)]
        contexts = lookup.entry_context.take(entries)
        lookup.on_unseen[name] = scatter(contexts, values.take(entries), len(lookup.contexts) + 1)
    return {lookup.action_labels[action]: demand.item(action) for action in wanted}
