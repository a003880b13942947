"""Checking the entries of a policy or prediction table."""

import heapq
from dataclasses import dataclass

import numpy as np

from opelint.arrays import Bools, Floats
from opelint.errors import OpelintError
from opelint.inputs.hashing import mix
from opelint.inputs.ids import MISSING, id_labels
from opelint.inputs.keyed import ACTION
from opelint.inputs.scan import ROW
from opelint.summary.cells import Cells
from opelint.summary.index import ABSENT
from opelint.summary.lookup import Listing, Lookup
from opelint.summary.merging import (
    SHOWN_ROWS,
    Distinct,
    Mergeable,
    Offenders,
    Span,
    scatter,
)
from opelint.summary.profile import BUCKETS
from opelint.tolerances import PROPENSITY_TOLERANCE, SUM_TOLERANCE
from opelint.words import count, figure, quoted

SLACK = 1e-6
"""Float32 arithmetic can put a probability this far above 1."""


@dataclass
class Audit(Mergeable):
    """What a table's own rows say about one policy. Rows are those of the table."""

    contexts: int
    entries: int
    out_of_range: Offenders
    value_span: Span
    no_action: Offenders
    not_normalised: Offenders
    sum_span: Span
    """Of the sums that are not 1."""
    repeated: Offenders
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
    for values, listing in zip(lookup.values, lookup.listings, strict=True):
        rows, given = listing.frame[ROW].to_numpy(), listing.values
        invalid = ~((given >= 0) & (given <= 1 + SLACK))
        if invalid.any():
            values[listing.entry[invalid]] = 0
        not_normalised, sum_span = _sums(lookup, listing)
        nameless = np.flatnonzero(lookup.actions.keys == MISSING)
        audits[listing.name] = Audit(
            contexts=int(np.count_nonzero(lookup.covers[len(audits)])),
            entries=len(rows),
            out_of_range=Offenders.of(invalid, rows, lambda at, of=given: _shown(of[at])),  # type: ignore[misc]
            value_span=Span.of(given[~np.isnan(given)] if invalid.any() else given),
            no_action=Offenders.of(lookup.entry_action[listing.entry] == nameless[0], rows)
            if len(nameless)
            else Offenders(),
            not_normalised=not_normalised,
            sum_span=sum_span,
            repeated=_repeats(lookup, listing),
            key_spans=key_spans,
            action_span=Span.of(lookup.actions.keys),
            unseen=_note_unseen(lookup, listing.name, values, unseen),
            unseen_squares=float(np.square(values[:-1][unseen]).sum()),
            squares=float(np.dot(values, values)),
            actions=actions,
        )
    return audits


def audit_predictions(lookup: Lookup) -> None:
    """Predictions have no rules of their own, so a fault in them stops the check."""
    (listing,), layout = lookup.listings, lookup.layout
    rows = listing.frame[ROW].to_numpy()
    if unreadable := Offenders.of(~np.isfinite(listing.values), rows):
        raise OpelintError(
            f"{layout.source}: column 'prediction' is empty or not a number in "
            f"{count(unreadable.count, 'row')}, first in row {unreadable.rows[0]:,}. "
            "Fill or drop them."
        )
    if repeated := _repeats(lookup, listing):
        row, entry = repeated.examples[0]
        unshared = f" The log has no {quoted(layout.ignored)} to join on." if layout.ignored else ""
        raise OpelintError(
            f"{layout.source}: row {row:,} repeats the prediction for {entry}.{unshared} "
            "Keep one prediction per key and action."
        )
    lookup.values[0, ABSENT] = np.nan


def _shown(number: float) -> str:
    return "empty or not a number" if np.isnan(number) else figure(number, 6)


def _describe(lookup: Lookup, listing: Listing, at: int, with_action: bool) -> str:
    columns = {key.name: key.own for key in lookup.layout.keys}
    if with_action and lookup.layout.has_action:
        columns[ACTION] = ACTION
    row = listing.frame.slice(at, 1)
    return ", ".join(f"{name} {id_labels(row[own]).item()}" for name, own in columns.items())


def _repeats(lookup: Lookup, listing: Listing) -> Offenders:
    listed = np.zeros(len(lookup.entry_rows), dtype=bool)
    listed[listing.entry] = True
    if np.count_nonzero(listed) == len(listing.entry):
        return Offenders()
    repeat = np.ones(len(listing.entry), dtype=bool)
    repeat[np.unique(listing.entry, return_index=True)[1]] = False
    rows = listing.frame[ROW].to_numpy()
    return Offenders.of(repeat, rows, lambda at: _describe(lookup, listing, at, True))


def _sums(lookup: Lookup, listing: Listing) -> tuple[Offenders, Span]:
    """The keys whose probabilities miss 1 by more than rounding explains, by their first rows."""
    if not lookup.layout.has_action:
        return Offenders(), Span()
    size, values = len(lookup.contexts), listing.values
    if not np.isfinite(values).all():
        values = np.where(np.isfinite(values), values, 0)
    sums = scatter(listing.context, values, size)
    wrong = (sums > 1 + SUM_TOLERANCE) | (sums < 1 - SUM_TOLERANCE)
    if not wrong.any():
        return Offenders(), Span()
    entries = scatter(listing.context, None, size)
    # Each of a key's entries may be off by half a unit in its last saved place.
    last_place, suspect = np.ones(size), wrong.take(listing.context)
    np.minimum.at(last_place, listing.context[suspect], _last_places(values[suspect]))
    allowed = np.minimum(entries * last_place / 2, PROPENSITY_TOLERANCE)
    wrong &= (entries > 0) & (np.abs(sums - 1) > allowed - 1e-9)
    first = np.full(size, len(values))
    np.minimum.at(first, listing.context, np.arange(len(values)))
    guilty = np.zeros(len(values), dtype=bool)
    guilty[first[wrong]] = True

    def show(at: int) -> str:
        key = _describe(lookup, listing, at, False)
        return figure(sums[listing.context[at]], 4) + (f" under {key}" if key else "")

    return Offenders.of(guilty, listing.frame[ROW].to_numpy(), show), Span.of(sums[wrong])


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
