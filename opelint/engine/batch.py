"""A stretch of the log as NumPy arrays."""

from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import numpy as np
import polars as pl

from opelint.arrays import Bools, Floats, Hashes, Ints
from opelint.caching import cached, remembered
from opelint.inputs.hashing import GOLDEN, Hasher, mix, quick_hash
from opelint.inputs.ids import MISSING, detached, id_codes, id_labels, optional_codes
from opelint.inputs.log import METRIC
from opelint.inputs.scan import ROW

FOLDS = 5
OPTIONAL_IDS = ("position", "event_id", "cluster", "served_action")
UNITS = ("cluster", "event_id", ROW)
MAX_MAGNITUDE = 1e30
"""Larger rewards and row weights, and smaller propensities than its inverse, would overflow."""
_ANY_ID = (MISSING + 1, -(MISSING + 1))
_LIMITS: dict[str, tuple[float, float]] = {
    "propensity": (1 / MAX_MAGNITUDE, 1.0),
    "reward": (-MAX_MAGNITUDE, MAX_MAGNITUDE),
    "action": _ANY_ID,
    "position": _ANY_ID,
    "row_weight": (1 / MAX_MAGNITUDE, MAX_MAGNITUDE),
}

_Value = TypeVar("_Value")


class Batch:
    """Rows of a `Log.scan`. Each array is made on first use."""

    def __init__(
        self, frame: pl.DataFrame, missing_reward: float | None = None, hasher: Hasher = quick_hash
    ) -> None:
        self.frame, self._hasher = frame, hasher
        self.missing_reward = missing_reward
        self._columns = set(frame.columns)
        self._codes: dict[str, Ints] = {}
        self._arrays: dict[str, Floats] = {}
        self._defects: dict[str, Bools] | None = None

    def __len__(self) -> int:
        return self.frame.height

    def has(self, column: str) -> bool:
        return column in self._columns

    def codes(self, column: str) -> Ints:
        if column not in self._codes:
            self._codes[column] = codes_in_role(self.frame[column], column, self._hasher)
        return self._codes[column]

    def numbers(self, column: str) -> Floats:
        """NaN stands for an empty or unreadable value."""
        if column not in self._arrays:
            values = self.frame[column]
            if self.missing_reward is not None and (
                column == "reward" or column.startswith(METRIC)
            ):
                values = values.fill_null(self.missing_reward)
            self._arrays[column] = values.to_numpy()
        return self._arrays[column]

    def labels(self, column: str, at: Ints) -> pl.Series:
        return id_labels(self.frame[column].gather(at))

    def as_stored(self, column: str, at: Ints) -> pl.Series:
        """To be spelled later, once it is known which of them a report shows."""
        return detached(self.frame[column].gather(at))

    def with_values(self, codes: Mapping[str, Ints], numbers: Mapping[str, Floats]) -> "Batch":
        """The same rows, with other values in some columns."""
        other = Batch(self.frame, self.missing_reward, self._hasher)
        other._codes, other._arrays = self._codes | dict(codes), self._arrays | dict(numbers)
        return other

    def where(self, wanted: Bools) -> "Batch":
        if wanted.all():
            return self
        return Batch(self.frame.filter(wanted), self.missing_reward, self._hasher)

    @property
    def row(self) -> Ints:
        return self.codes(ROW)

    @property
    def action(self) -> Ints:
        return self.codes("action")

    @cached
    def position(self) -> Ints:
        return self.codes("position") if self.has("position") else np.zeros(len(self), np.int64)

    @property
    def reward(self) -> Floats:
        return self.numbers("reward")

    @property
    def propensity(self) -> Floats:
        return self.numbers("propensity")

    @cached
    def ones(self) -> Floats:
        return np.ones(len(self))

    @cached
    def row_weight(self) -> Floats:
        return self.numbers("row_weight") if self.has("row_weight") else self.ones

    @cached
    def unit(self) -> Hashes:
        """A hash of the resampling unit: the cluster, or else the event, or else the row."""
        return self._hash_first([column for column in UNITS if self.has(column)])

    def _hash_first(self, columns: list[str]) -> Hashes:
        codes = self.codes(columns[0])
        hashes = mix(codes, salt=UNITS.index(columns[0]))
        if len(columns) > 1 and (anonymous := codes == MISSING).any():
            return np.where(anonymous, self._hash_first(columns[1:]), hashes)
        return hashes

    @cached
    def fold(self) -> Ints:
        """The cross-fitting fold. A unit's rows stay together, whatever their bucket."""
        fold = (self.unit >> np.uint64(48)).view(np.int64)
        fold *= FOLDS
        fold >>= 16
        return fold

    def sample(self, share: float) -> Bools:
        """A repeatable choice of about this share of the rows."""
        if share >= 1:
            return np.ones(len(self), dtype=bool)
        return self.row.view(np.uint64) * GOLDEN < np.uint64(share * 2**64)

    def sampled_rows(self, share: float) -> Ints:
        return self.shared(_sampled_rows, share)

    def shared(self, compute: Callable[..., _Value], *arguments: Hashable) -> _Value:
        """`compute(self, *arguments)`, made once for all who ask."""
        return remembered(self, compute, arguments)

    def defects(self) -> dict[str, Bools]:
        """For each role that has any, the rows whose value cannot be used."""
        if self._defects is None:
            self._defects = {}
            for role, (low, high) in _LIMITS.items():
                if self.has(role):
                    values = self.codes(role) if isinstance(low, int) else self.numbers(role)
                    # A NaN fails every comparison, and makes the minimum NaN too.
                    if not low <= values.min(initial=high) <= values.max(initial=high) <= high:
                        self._defects[role] = ~((values >= low) & (values <= high))
        return self._defects

    def usable(self) -> "Batch":
        defects = list(self.defects().values())
        return self.where(~np.logical_or.reduce(defects)) if defects else self

    def decided(self) -> "Batch":
        """The rows that are sound but for their reward. Other metrics can use them."""
        defects = [rows for role, rows in self.defects().items() if role != "reward"]
        return self.where(~np.logical_or.reduce(defects)) if defects else self

    def incomplete(self) -> Bools:
        """Rows that lack something although their propensity is sound."""
        defects = dict(self.defects())
        unsound = defects.pop("propensity", np.zeros(len(self), dtype=bool))
        lacking: Bools = np.logical_or.reduce([unsound, *defects.values()])
        return lacking & ~unsound

    def overridden(self) -> Bools:
        """Rows that name a served action other than the logged one."""
        served = self.codes("served_action")
        different: Bools = (served != self.action) & (served != MISSING)
        return different


def codes_in_role(ids: pl.Series, role: str, hasher: Hasher = quick_hash) -> Ints:
    return (optional_codes if role in OPTIONAL_IDS else id_codes)(ids, hasher)


def _sampled_rows(batch: Batch, share: float) -> Ints:
    return np.flatnonzero(batch.sample(share))
