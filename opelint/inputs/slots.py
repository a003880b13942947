"""Streaming a table of impressions as a row per slot."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from opelint.arrays import Ints
from opelint.errors import OpelintError
from opelint.inputs.clicks import clicked_places
from opelint.inputs.combining import chained
from opelint.inputs.formats.lazy import lazily
from opelint.inputs.lists import flat
from opelint.inputs.table import Table, count_rows, named
from opelint.words import count

BATCH_IMPRESSIONS = 2**14
PART_IMPRESSIONS = 2**20
"""A longer file is cut into parts where that is cheap, so that workers can share it."""


@dataclass(frozen=True)
class Slots:
    """What becomes of each column. Those that it does not name repeat."""

    action: str
    lists: frozenset[str]
    """These must have an item per slot."""
    other_lists: frozenset[str]
    """No option names these, so another length only leaves their slots empty."""
    clicked_ids: frozenset[str]
    position: str | None
    """The name of a new column that counts an impression's slots."""
    row: str
    """The name of a new column that counts the impressions."""

    @property
    def new(self) -> tuple[str, ...]:
        return (self.position, self.row) if self.position else (self.row,)

    @property
    def lengths(self) -> pl.Expr:
        """An absent list of actions keeps one row, so that it is counted as a fault."""
        return named(self.action).list.len().fill_null(1).cast(pl.Int64)


@dataclass(frozen=True)
class _Stretch:
    """Consecutive impressions of one file."""

    file: str
    rows: pl.LazyFrame
    before_in_file: int
    before_in_log: int


def slot_table(table: Table, slots: Slots) -> Table:
    schema = pl.Schema(table.schema | dict.fromkeys(slots.new, pl.Int64()))
    for name, dtype in table.schema.items():
        if name in slots.clicked_ids:
            schema[name] = pl.Float64()
        elif isinstance(dtype, pl.List) and name in slots.lists | slots.other_lists:
            schema[name] = dtype.inner
    with table.reading():
        stretches = list(_stretches(table))
    parts = [lazily(one.file, partial(_batches, one, slots, schema), schema) for one in stretches]
    return replace(
        table,
        parts=tuple(chained(parts, schema, table.name)),
        schema=schema,
        seekable=False,
        files=(),
        counters=tuple(partial(_count_slots, one.rows, slots) for one in stretches),
        made_up=(*table.made_up, *slots.new),
    )


def _stretches(table: Table) -> Iterator[_Stretch]:
    files, before = table.files or ((table.name, table.parts[0]),), 0
    for number, (file, rows) in enumerate(files, 1):
        # To count text is to read it, and no file's numbers depend on the last one's height.
        height = count_rows(rows) if table.seekable or number < len(files) else 0
        if table.seekable and height > PART_IMPRESSIONS:
            for at in range(0, height, PART_IMPRESSIONS):
                yield _Stretch(file, rows.slice(at, PART_IMPRESSIONS), at, before + at)
        else:
            yield _Stretch(file, rows, 0, before)
        before += height


def _count_slots(rows: pl.LazyFrame, slots: Slots) -> int:
    return int(rows.select(slots.lengths.sum()).collect(engine="streaming").item())


def _batches(
    stretch: _Stretch, slots: Slots, schema: pl.Schema, columns: list[str]
) -> Iterator[pl.DataFrame]:
    # All parts start at once. With this to hand over first, none reads ahead before its turn.
    yield pl.DataFrame(schema={name: schema[name] for name in columns})
    stored = dict.fromkeys(name for name in (slots.action, *columns) if name not in slots.new)
    done = 0
    for rows in stretch.rows.select(map(named, stored)).collect_batches(
        chunk_size=BATCH_IMPRESSIONS
    ):
        batch = _Impressions(rows, slots, stretch, done)
        yield pl.DataFrame({name: batch.per_slot(name) for name in columns})
        done += rows.height


class _Impressions:
    def __init__(self, rows: pl.DataFrame, slots: Slots, stretch: _Stretch, done: int) -> None:
        self._rows, self._slots, self._stretch, self._done = rows, slots, stretch, done
        self._actions = rows[slots.action]
        self._lengths: Ints = rows.select(slots.lengths).to_series().to_numpy()
        self._starts = self._lengths.cumsum() - self._lengths
        self._owner = np.arange(rows.height).repeat(self._lengths)

    def per_slot(self, name: str) -> pl.Series:
        slots = self._slots
        if name == slots.row:
            return pl.Series(self._owner + (self._stretch.before_in_log + self._done + 1))
        if name == slots.position:
            return pl.Series(np.arange(1, len(self._owner) + 1) - self._starts[self._owner])
        if name in slots.clicked_ids:
            return self._clicks(self._rows[name])
        if name in slots.lists or name in slots.other_lists:
            return self._items(self._rows[name])
        return self._rows[name].gather(self._owner)

    def _items(self, lists: pl.Series) -> pl.Series:
        """An absent list leaves its slots empty."""
        is_even = lists.list.len() == self._actions.list.len()
        if lists.name in self._slots.lists:
            for at in (~is_even).arg_true().head(1):
                raise OpelintError(
                    f"{self._place(at)}, column '{lists.name}' has "
                    f"{count(len(lists[at]), 'value')} but '{self._actions.name}' has "
                    f"{self._lengths[at]:,}. Give one for each action shown, in the same order."
                )
        if is_even.all(ignore_nulls=False):
            return flat(lists)
        is_filled = is_even.fill_null(False).gather(self._owner)
        places = (is_filled.cum_sum().cast(pl.Int64) - 1).set(~is_filled, None)
        return flat(lists.filter(is_even)).gather(places)

    def _clicks(self, ids: pl.Series) -> pl.Series:
        clicks = clicked_places(ids, self._actions)
        for at, stray, _ in clicks.filter(pl.col("place").is_null()).head(1).iter_rows():
            raise OpelintError(
                f"{self._place(at)}, column '{ids.name}' holds '{stray}', which is not among the "
                f"'{self._actions.name}' shown there. Keep only the ids that the impression "
                "showed, and leave the column empty for no click."
            )
        rewards = np.zeros(len(self._owner))
        rewards[self._starts[clicks["at"].to_numpy()] + clicks["place"].to_numpy()] = 1
        return pl.Series(rewards)

    def _place(self, at: int) -> str:
        row = self._stretch.before_in_file + self._done + at + 1
        return f"{self._stretch.file}: in row {row:,}"
