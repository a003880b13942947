"""Weights by an action's group (MIPS; Saito and Joachims, 2022): `w_g = π(g|x) / p(g|x)`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from weakref import ref

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.caching import remembered
from opelint.engine.batch import Batch
from opelint.engine.cells import Cells
from opelint.engine.index import ABSENT, Index, pair
from opelint.engine.sketches import scatter
from opelint.errors import OpelintError
from opelint.inputs.columns import require
from opelint.inputs.ids import MISSING, id_codes, id_labels
from opelint.inputs.implied import logging_distribution
from opelint.inputs.keyed import Layout, action_column
from opelint.inputs.lists import flat
from opelint.inputs.log import Log
from opelint.inputs.scan import Scan
from opelint.inputs.sources import open_table
from opelint.inputs.table import Table, named
from opelint.options.check import CheckOptions
from opelint.policies.choices import Choices, Decider
from opelint.policies.expectation import ActionLists
from opelint.policies.logger import Mixture
from opelint.policies.lookup import Lookup
from opelint.weighting.base import Pooling, Weighting, ratio
from opelint.weighting.per_action import PerAction


@dataclass(frozen=True, eq=False)
class ActionGroups:
    source: str
    column: str
    actions: Index
    numbers: Ints
    """Each action's group, with a last element for an action that is not listed."""
    count: int

    @classmethod
    def read(cls, table: Table, log: Log, wanted: str) -> Self:
        column, action = require(table, wanted, "--action-group"), action_column(table, log)
        if action is None:
            raise OpelintError(
                f"{table.name} has no action column, which --action-features needs. Add one."
            )
        if table.schema[column].is_nested():
            raise OpelintError(
                f"{table.name}: column '{column}' holds lists, and --action-group needs one label "
                "per action. Cluster the lists, and name the column of clusters."
            )
        batch = Batch(Scan(table, {"action": named(action), "group": named(column)}).collect())
        actions, own = Index.of(batch.action)
        faults = {
            "repeats action": own != np.arange(len(batch)),
            f"has no '{column}' for action": batch.codes("group") == MISSING,
        }
        for fault, rows in faults.items():
            if len(at := np.flatnonzero(rows)[:1]):
                raise OpelintError(
                    f"{table.name}: row {batch.row[at[0]]:,} {fault} "
                    f"'{batch.labels('action', at).item()}'. Give each action one group."
                )
        groups, numbers = Index.of(batch.codes("group"))
        return cls(table.name, column, actions, np.append(numbers, ABSENT), len(groups))

    def of(self, codes: Ints) -> Ints:
        return self.numbers.take(self.actions.find(codes))

    def unlisted(self, action: str, where: str) -> OpelintError:
        return OpelintError(
            f"{self.source} has no row for action '{action}', which is in {where}. "
            "List every action."
        )


def open_groups(log: Log, options: CheckOptions) -> tuple[ActionGroups | None, list[Table]]:
    """With the table that they were read from."""
    if options.action_group is None:
        return None, []
    if options.action_features is None:
        raise OpelintError(
            f"--action-group needs --action-features: a table with each action's "
            f"'{options.action_group}'."
        )
    others = {
        f"--slates {options.slates}": options.slates not in ("auto", "independent"),
        "--position-bias": options.position_bias is not None,
        "--estimate-propensities": options.estimate_propensities,
    }
    for flag in filter(others.get, others):
        raise OpelintError(f"--action-group cannot be used with {flag}.")
    table = open_table(options.action_features, options, what="the action table")
    return ActionGroups.read(table, log, options.action_group), [table]


class Grouped(Weighting):
    name = "group"

    def __init__(
        self, groups: ActionGroups, log: Log, cells: Cells, loggers: Sequence[Layout], model: bool
    ) -> None:
        """`model` says whether a reward model tells the actions of a group apart (OffCEM)."""
        if not (all(each.has_action for each in loggers) if loggers else logging_distribution(log)):
            raise OpelintError(
                "--action-group needs the logger's probability of a whole group, which one "
                "action's propensity does not give. Describe the logger with --logger, or give "
                "--available-actions and --logging-distribution."
            )
        group = groups.of(cells.actions.keys)
        if len(unknown := np.flatnonzero(group == ABSENT)):
            raise groups.unlisted(cells.action_labels()[unknown.item(0)], log.name)
        self.groups, self.uses_model = groups, model
        self.assumes = (
            f"The reward model knows how actions with the same '{groups.column}' differ."
            if model
            else f"Actions with the same '{groups.column}' earn the same.",
            *PerAction(has_slots=len(cells.slots) > 1).assumes,
        )
        pools, pool = Index.of(pair(cells.position, group.take(cells.action), groups.count))
        means = ratio(*(scatter(pool, each, len(pools)) for each in (cells.reward, cells.weight)))
        self.pooling = Pooling(groups.column, pool, means)

    def weights(self, batch: Batch, policy: Decider, logger: Decider) -> Floats:
        return ratio(self._mass(batch, policy), self._mass(batch, logger))

    def _mass(self, batch: Batch, decider: Decider) -> Floats:
        """Its probability of the group of each row's action."""
        if isinstance(decider, Mixture):
            mixed: Floats = np.sum([s * self._mass(batch, each) for s, each in decider.parts], 0)
            return mixed
        if not isinstance(decider, Choices):
            return batch.shared(_logged_mass, self.groups)
        if not decider.lookup.layout.has_action:
            raise OpelintError(
                f"'{decider.name}' gives only its probability of the logged action, and "
                "--action-group needs that of every action. Give it as a policy file."
            )
        lists, index = decider.listed
        # Kept on the lists, so that a table is summed once however many batches it serves.
        masses = remembered(lists, _Masses, (ref(decider.lookup), self.groups))
        found = pair(decider.state, batch.shared(_groups_of, self.groups), self.groups.count)
        mass: Floats = masses.values[index].take(masses.entries.find(found))
        return mass


class _Masses:
    """A table's probabilities, summed by state and group."""

    def __init__(self, lists: ActionLists, table: ref[Lookup], groups: ActionGroups) -> None:
        # The table owns the lists, and a cycle would keep each partition in memory.
        lookup = table()
        assert lookup is not None
        state = np.arange(len(lists.lengths)).repeat(lists.lengths)
        live = state if lists.starts is None else np.arange(len(state))
        actions = lists.actions.take(live)
        group = groups.of(lookup.actions.keys.take(actions))
        if len(unknown := actions[group == ABSENT]):
            raise groups.unlisted(lookup.action_label(unknown.item(0)), lookup.layout.source)
        self.entries, entry = Index.of(pair(state, group, groups.count))
        self.values = [
            scatter(entry, each.take(live), len(self.entries) + 1) for each in lists.values
        ]


def _groups_of(batch: Batch, groups: ActionGroups) -> Ints:
    return groups.of(batch.action)


def _logged_mass(batch: Batch, groups: ActionGroups) -> Floats:
    """From each row's own lists of actions and probabilities."""
    lengths = batch.frame["available_actions"].list.len().fill_null(0).to_numpy().astype(np.int64)
    actions, chances = (
        flat(batch.frame[role]) for role in ("available_actions", "logging_distribution")
    )
    row, group = np.arange(len(batch)).repeat(lengths), groups.of(id_codes(actions))
    chance = np.nan_to_num(chances.cast(pl.Float64).to_numpy())
    if len(unknown := np.flatnonzero((group == ABSENT) & (chance > 0))):
        raise groups.unlisted(id_labels(actions[unknown[:1]]).item(), "the logging distribution")
    is_own = group == batch.shared(_groups_of, groups).take(row)
    return scatter(row, chance * is_own, len(batch))
