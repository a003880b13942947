"""Recognising a log of impressions, whose rows hold a list of actions, and how to read it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from opelint.errors import OpelintError
from opelint.inputs.clicks import holds_clicked_ids, names_ids
from opelint.inputs.columns import LISTS, recognise
from opelint.inputs.lists import as_lists, holds_lists
from opelint.inputs.numbers import is_text
from opelint.inputs.scan import ROW
from opelint.inputs.slots import Slots, slot_table
from opelint.inputs.table import SAMPLE_ROWS, Table, named
from opelint.options.log import LogOptions
from opelint.words import flag

PLURALS = {
    "action": ("actions", "items", "item_ids"),
    "reward": ("rewards", "clicks"),
    "propensity": ("propensities",),
    "conditional_propensity": ("conditional_propensities",),
    "position": ("positions",),
}
CLICKED_IDS = ("clicked_id", "clicked_ids", "clicked_item_id", "clicked_item_ids")


def impression_roles(
    table: Table, roles: dict[str, str], options: LogOptions
) -> dict[str, str] | None:
    """The roles, with those that go by a plural name; `None` if the rows are no impressions."""
    free = [name for name in table.schema if name not in roles.values()]

    def plural(role: str) -> str | None:
        names, remedy = PLURALS[role], f"Choose one with {flag(role)}."
        alike = [name for name in free if recognise(table, names, remedy, among=[name])]
        return recognise(table, names, remedy, [n for n in alike if holds_lists(table, n)])

    action = roles.get("action") or plural("action")
    if action is None or not holds_lists(table, action):
        return None
    found = roles | {"action": action}
    for role in PLURALS:
        # Beside a list for the slots, one value is the impression's total.
        is_open = role not in found or not holds_lists(table, found[role])
        if is_open and getattr(options, role) is None and (column := plural(role)):
            found[role] = column
    if "reward" not in found and (
        column := recognise(table, CLICKED_IDS, "Choose one with --reward.", free)
    ):
        found["reward"] = column
    if is_text(table.schema[action]) and "action" in roles:
        # Alone, the text "[1, 2]" is the id of a whole slate.
        others = [found.get(role) for role in ("reward", "propensity", "conditional_propensity")]
        if not any(names_ids(name) or holds_lists(table, name) for name in others if name):
            return None
    return found


def as_slots(
    table: Table,
    roles: dict[str, str],
    metrics: Collection[str],
    numbers: Collection[str],
    awaited: Collection[str] = (),
) -> tuple[Table, dict[str, str], str]:
    """A row per slot, its roles, and its column of the impressions' row numbers.

    `metrics` are the columns of outcomes, and `numbers` any others that the options name. Those
    that are `awaited` from another table are not read here.
    """
    action, whole = roles["action"], [*map(roles.get, LISTS), *table.unreadable]
    outcomes = [name for name in dict.fromkeys([roles["reward"], *metrics]) if name not in awaited]
    lists = [name for name in table.schema if name not in whole and holds_lists(table, name)]
    needed = {*roles.values(), *outcomes, *numbers}
    alike = _as_long_as(table, action, [name for name in lists if name not in needed])
    strict = [name for name in lists if name in needed]
    table = table.with_columns({name: as_lists(table, name) for name in (*strict, *alike)})
    clicked = [name for name in outcomes if holds_clicked_ids(table, name, action)]
    position = None if roles.get("position") in strict else _new_position(table, roles)
    row = "(row)" if recognise(table, [ROW], "Rename them.") else ROW
    slots = Slots(action, frozenset(strict), frozenset(alike), frozenset(clicked), position, row)
    notes = [f"Each row of {table.name} is an impression, and is read as a row per slot."]
    for name in outcomes:
        if name in clicked:
            notes.append(f"'{name}' is read as ids: their slots get 1, and the others 0.")
        elif name not in strict:
            notes.append(f"'{name}' has one value per impression, which is copied to each slot.")
    if (name := roles.get("propensity", action)) not in (*strict, *table.made_up):
        notes.append(f"'{name}' has one value per impression, which is taken to be each slot's.")
    table = replace(slot_table(table, slots), notes=(*table.notes, *notes))
    return table, roles | ({"position": position} if position else {}), row


def _as_long_as(table: Table, action: str, columns: Sequence[str]) -> list[str]:
    """The lists that have an item per slot, unlike a user's history."""
    if not columns:
        return []
    slots = as_lists(table, action).list.len()
    same = [(as_lists(table, name).list.len() == slots).all() for name in columns]
    with table.reading():
        top = table.parts[0].select(map(named, [action, *columns])).head(SAMPLE_ROWS).collect()
    return [column.name for column in top.select(same) if column.item()]


def _new_position(table: Table, roles: dict[str, str]) -> str:
    """Policies join on this name, so it must mean the slot."""
    if column := recognise(table, ["position"], "Rename them."):
        raise OpelintError(
            f"{table.name}: column '{column}' has one value per impression, but the positions "
            f"are the places in the list '{roles['action']}'. Rename it, or make it a list."
        )
    return "position"
