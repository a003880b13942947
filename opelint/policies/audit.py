"""Checking the entries of a policy or prediction table."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from opelint.arrays import Bools, Floats
from opelint.engine.cells import Cells
from opelint.engine.index import ABSENT
from opelint.engine.profile import BUCKETS
from opelint.engine.sketches import Distinct, scatter
from opelint.errors import OpelintError
from opelint.facts.policy_table import TableFaults
from opelint.facts.rows import SHOWN_ROWS, FaultyRows, Span
from opelint.inputs.hashing import mix
from opelint.inputs.ids import MISSING, id_labels
from opelint.inputs.keyed import ACTION, KeyedTable
from opelint.inputs.scan import ROW
from opelint.merging import Mergeable
from opelint.policies.lookup import Lookup
from opelint.policies.numbering import NumberedRows, PolicyRows
from opelint.tolerances import PROPENSITY_TOLERANCE, SUM_TOLERANCE
from opelint.words import count, figure, quoted


@dataclass
class Audit(Mergeable):
    """What a table's own rows say about one policy."""

    faults: TableFaults
    contexts: int
    entries: int
    key_spans: dict[str, Span]
    action_span: Span
    unseen: dict[str, float]
    """The probability of actions that the log lacks, summed over contexts; the largest few."""
    unseen_squares: float
    squares: float
    """Of the probabilities, which is the larger the more the policy concentrates."""
    actions: Distinct


def audit_policies(
    table: NumberedRows, lookup: Lookup, cells: Cells
) -> Iterator[tuple[str, Audit, Floats | None]]:
    """Each policy's name, its audit, and its probability of `Audit.unseen` in each context."""
    scored = bool(table.layout.choose)
    unseen = _unseen_entries(table, cells)
    key_spans = {alias: Span.of(codes) for alias, codes in table.key_codes.items()}
    actions = Distinct.of(mix(table.actions.keys), BUCKETS)
    for own, values, covers in zip(table.by_name, lookup.values, lookup.covers, strict=True):
        wanted, on_unseen = _most_wanted(table, values, unseen)
        audit = Audit(
            faults=_faults(table, own),
            contexts=int(np.count_nonzero(covers)),
            entries=len(own.values),
            key_spans=key_spans,
            action_span=Span.of(table.actions.keys),
            unseen=wanted,
            unseen_squares=float(np.square(values[:-1][unseen]).sum()),
            # Of scores, a certain choice in each context is the cautious guess.
            squares=float(covers.sum() if scored else np.dot(values, values)),
            actions=actions,
        )
        yield own.name, audit, on_unseen


def with_spelled_keys(audits: Mapping[str, Audit], table: KeyedTable) -> dict[str, Audit]:
    """The table's audits, in which each faulty row names its key. A pass knows only its code."""
    own = {name: audits[name] for name in table.layout.names if name in audits}
    cited = [
        row
        for audit in own.values()
        for row in (*audit.faults.repeated.rows, *audit.faults.not_normalised.rows)
    ]
    if not (cited and table.layout.keys):
        return {}
    keys = _spelled_keys(table, cited)

    def spelled(faults: TableFaults) -> TableFaults:
        repeats = [
            (row, ", ".join(filter(None, (keys[row], action))))
            for row, action in faults.repeated.examples
        ]
        sums = [
            (row, f"{total} under {keys[row]}") for row, total in faults.not_normalised.examples
        ]
        return replace(
            faults,
            repeated=replace(faults.repeated, examples=repeats),
            not_normalised=replace(faults.not_normalised, examples=sums),
        )

    return {name: replace(audit, faults=spelled(audit.faults)) for name, audit in own.items()}


def _spelled_keys(table: KeyedTable, rows: list[int]) -> dict[int, str]:
    if table.scan is None:
        return {row: f"{ROW} {row}" for row in rows}
    keys, whole = table.layout.keys, table.scan.whole().head(max(rows))
    with table.scan.table.reading():
        cited = whole.select(ROW, *(key.own for key in keys)).filter(pl.col(ROW).is_in(rows))
        found = cited.collect(engine="streaming")
    columns = [f"{key.name} " + id_labels(found[key.own]) for key in keys]
    return {row: ", ".join(parts) for row, *parts in zip(found[ROW], *columns, strict=True)}


def _faults(table: NumberedRows, own: PolicyRows) -> TableFaults:
    rows, given = own.frame[ROW].to_numpy(), own.values
    not_normalised, sum_span = _sums(table, own)
    invalid = ~(given < np.inf) if table.layout.choose else own.out_of_range
    no_action = FaultyRows()
    for nameless in np.flatnonzero(table.actions.keys == MISSING):
        no_action = FaultyRows.of(table.entry_action[own.entry] == nameless, rows)
    return TableFaults(
        out_of_range=FaultyRows.of(invalid, rows, lambda at: _shown(given[at])),
        value_span=Span.of(given[~np.isnan(given)] if invalid.any() else given),
        no_action=no_action,
        not_normalised=not_normalised,
        sum_span=sum_span,
        repeated=_repeats(table, own),
    )


def audit_predictions(table: NumberedRows) -> None:
    """Predictions have no rules of their own, so a fault in them stops the check."""
    (own,), layout = table.by_name, table.layout
    rows = own.frame[ROW].to_numpy()
    if unreadable := FaultyRows.of(~np.isfinite(own.values), rows):
        raise OpelintError(
            f"{layout.source}: column 'prediction' is empty or not a number in "
            f"{count(unreadable.count, 'row')}, first in row {unreadable.rows[0]:,}. "
            "Fill or drop them."
        )
    if repeated := _repeats(table, own):
        row, entry = repeated.examples[0]
        if layout.keys:
            entry += f" under the same {quoted(key.name for key in layout.keys)}"
        unshared = f" The log has no {quoted(layout.ignored)} to join on." if layout.ignored else ""
        raise OpelintError(
            f"{layout.source}: row {row:,} repeats the prediction for {entry}.{unshared} "
            "Keep one prediction per key and action."
        )


def _shown(number: float) -> str:
    return "empty or not a number" if np.isnan(number) else figure(number, 6)


def _action_in(table: NumberedRows, own: PolicyRows, at: int) -> str:
    if not table.layout.has_action:
        return ""
    return f"{ACTION} {id_labels(own.frame[ACTION].slice(at, 1)).item()}"


def _repeats(table: NumberedRows, own: PolicyRows) -> FaultyRows:
    if isinstance(own.entry, slice):
        return FaultyRows()
    listed = np.zeros(len(table.entry_rows), dtype=bool)
    listed[own.entry] = True
    if np.count_nonzero(listed) == len(own.entry):
        return FaultyRows()
    repeat = np.ones(len(own.entry), dtype=bool)
    repeat[np.unique(own.entry, return_index=True)[1]] = False
    rows = own.frame[ROW].to_numpy()
    return FaultyRows.of(repeat, rows, lambda at: _action_in(table, own, at))


def _sums(table: NumberedRows, own: PolicyRows) -> tuple[FaultyRows, Span]:
    """The keys whose probabilities miss 1 by more than rounding explains, by their first rows."""
    if not table.layout.has_action or table.layout.choose:
        return FaultyRows(), Span()
    size, values = len(table.contexts), own.values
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
        return figure(sums[own.context[at]], 4)

    return FaultyRows.of(guilty, own.frame[ROW].to_numpy(), show), Span.of(sums[wrong])


def _last_places(values: Floats) -> Floats:
    """The size of each value's last decimal, from 0.01 down; 0 if it has many."""
    places = np.zeros(len(values))
    for decimals in range(8, 1, -1):
        places[np.isclose(values, values.round(decimals), rtol=1e-6, atol=0)] = 10.0**-decimals
    return places


def _unseen_entries(table: NumberedRows, cells: Cells) -> Bools:
    """Entries whose action the log never shows at their position."""
    if not table.layout.has_action or table.layout.choose:
        return np.zeros(len(table.entry_rows), dtype=bool)
    action = cells.actions.find(table.actions.keys)
    if "position" not in table.key_codes:
        return np.equal(action, ABSENT).take(table.entry_action)
    position = cells.positions.find(table.key_codes["position"].take(table.entry_rows))
    unseen: Bools = cells.find(position, action.take(table.entry_action)) == ABSENT
    unseen &= position != ABSENT
    return unseen


def _most_wanted(
    table: NumberedRows, values: Floats, unseen: Bools
) -> tuple[dict[str, float], Floats | None]:
    """The demand for the few most wanted of the unseen actions: by action, and by context."""
    entries = np.flatnonzero(unseen)
    demand = scatter(table.entry_action.take(entries), values.take(entries), len(table.actions))
    wanted = heapq.nlargest(SHOWN_ROWS + 1, np.flatnonzero(demand).tolist(), key=demand.item)
    if not wanted:
        return {}, None
    entries = entries[np.isin(table.entry_action.take(entries), wanted)]
    contexts = table.entry_context.take(entries)
    by_context = scatter(contexts, values.take(entries), len(table.contexts) + 1)
    labels = id_labels(table.stored_actions.gather(wanted))
    return dict(zip(labels, demand[wanted].tolist(), strict=True)), by_context
