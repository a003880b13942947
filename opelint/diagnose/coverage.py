"""Whether a policy's table speaks of the same keys and actions as the log."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT
from opelint.engine.profile import Profile
from opelint.estimate.rows import Rows, Weighed
from opelint.facts.policy_table import PolicyTableFacts, Training
from opelint.facts.rows import FaultyRows, Span
from opelint.inputs.implied import BUILT_IN
from opelint.inputs.keyed import BY_ROW, KeyedTable
from opelint.inputs.log import Log
from opelint.inputs.scan import Scan
from opelint.merging import Mergeable
from opelint.policies.audit import Audit


@dataclass
class Coverage(Mergeable):
    uncovered: FaultyRows
    """The rows whose key the table lacks."""
    unlisted: int
    """The rows whose logged action has no entry."""
    key_spans: dict[str, Span]
    """The log's own."""

    @classmethod
    def gather(cls, policy: Weighed) -> Self:
        batch, choices = policy.rows.batch, policy.choices
        keys, covers = choices.lookup.layout.keys, choices.lookup.covers[choices.index]

        return cls(
            FaultyRows.of(~covers.take(choices.context), batch.row),
            int(np.count_nonzero(choices.entry == ABSENT)),
            {key.alias: policy.rows.shared(_span, key.alias) for key in keys},
        )

    def describe(
        self, log: Log, profile: Profile, table: KeyedTable, audit: Audit, training: Training | None
    ) -> PolicyTableFacts:
        layout, cells = table.layout, profile.cells
        one_entry_per_key = audit.entries == audit.contexts
        always_logged = layout.per_event and one_entry_per_key and not self.unlisted
        spans = [
            (key.name, self.key_spans[key.alias], audit.key_spans[key.alias]) for key in layout.keys
        ]
        actions = Span.of(cells.actions.keys)
        if layout.has_action and 1 < len(cells.actions) == actions.high - actions.low + 1:
            spans.append((log.roles["action"], actions, audit.action_span))
        return PolicyTableFacts(
            built_in=layout.form == BUILT_IN,
            per_event=layout.per_event,
            logged_only=not layout.has_action
            or (always_logged and bool(audit.faults.not_normalised)),
            one_entry_per_key=one_entry_per_key,
            ignored_columns=layout.ignored,
            faults=audit.faults,
            uncovered=log.in_file(self.uncovered),
            uncovered_key=_spelled_key(log, table, self.uncovered.rows[0])
            if self.uncovered
            else "",
            unlisted=self.unlisted,
            shifted=[
                (name, logged, listed)
                for name, logged, listed in spans
                if listed.low - logged.low == listed.high - logged.high in (-1, 1)
            ],
            training=training,
            plain_keys=layout.plain_keys,
            surplus_rows=_surplus_rows(log, profile, table, audit),
        )


def _surplus_rows(
    log: Log, profile: Profile, table: KeyedTable, audit: Audit
) -> tuple[int, int] | None:
    """Row numbers fit any log, so their count is the only sign of which one they were made for."""
    for key in table.layout.keys if table.scan else ():
        if key == BY_ROW:
            rows = profile.rows
        elif key.name == log.impression_row and log.stored and not log.selected:
            rows = log.stored.height
        else:
            continue
        if (last := audit.key_spans[key.alias].high) > rows:
            return int(last), rows
    return None


def _span(rows: Rows, column: str) -> Span:
    return Span.of(rows.batch.codes(column))


def _spelled_key(log: Log, table: KeyedTable, row: int) -> str:
    """As the log has it in this row. A pass knows ids only by their codes."""
    columns = {"action": log.column("action"), **table.log_columns}
    with log.table.reading():
        found = Batch(Scan(log.table, columns).whole().slice(row - 1, 1).collect())
    spelled = (
        (key.name, found.labels(key.alias, np.array([0])).item()) for key in table.layout.keys
    )
    return ", ".join(f"{name} {label}" for name, label in spelled)
