"""Holding a log against the policies that are said to have written it."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.events import events_of
from opelint.engine.index import Index
from opelint.engine.profile import PropensityProfile, rounded_up
from opelint.estimate.rows import MetricRows, Rows
from opelint.estimate.setup import WHOLE
from opelint.facts.log import LoggerFacts
from opelint.facts.rows import FaultyRows
from opelint.inputs.ids import id_codes
from opelint.inputs.log import Log
from opelint.merging import Mergeable, merged_by
from opelint.policies.choices import Choices
from opelint.policies.logger import Mixture
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.weighting.base import ratio
from opelint.words import figure

HALF_A_THOUSANDTH = 0.0005
"""Propensities saved to three decimals are this far off."""


@dataclass
class LoggerSums(Mergeable):
    propensities: PropensityProfile
    impossible: FaultyRows
    mismatched: dict[str, FaultyRows]
    """For each thing that the logged propensities might be."""
    unevenness: Floats
    """A row per logger, and a column per bucket; see `_unevenness`."""
    most_items: float = merged_by(max)
    """How many items its tables list for an event, per slot."""

    @classmethod
    def gather(cls, rows: Rows) -> Self | None:
        logger, batch = rows.logger, rows.batch
        if not isinstance(logger, Mixture):
            return None
        readings, own = (
            {"mixture": logger.probability},
            _own(logger, batch, lambda c: c.probability),
        )
        readings["marginal"] = own
        if rows.setup.has_whole_events:
            events, prefix = (
                batch.shared(events_of, rows.setup.cells.slots),
                _own(logger, batch, lambda c: c.prefix),
            )
            slates = events.as_slates(prefix, np.nan)
            above = events.as_rows(np.hstack([np.ones((len(slates), 1)), slates[:, :-1]]))
            readings |= {
                "step": ratio(prefix, above),
                "prefix": prefix,
                "slate": _own(logger, batch, partial(_of_slate, rows)),
            }
            own = np.where(events.slot < events.unbroken, prefix, own)
        logged = rows.logged_propensity

        def mismatched(rebuilt: Floats) -> FaultyRows:
            differ = np.abs(logged - rebuilt) > PROPENSITY_TOLERANCE * rebuilt + HALF_A_THOUSANDTH
            return FaultyRows.of(
                differ, batch.row, lambda at: f"{figure(logged[at])} against {figure(rebuilt[at])}"
            )

        return cls(
            PropensityProfile.of(batch, rounded_up(rows.setup.rows)),
            FaultyRows.of(own == 0, batch.row),
            {name: mismatched(rebuilt) for name, rebuilt in readings.items()},
            _unevenness(rows, logger),
            max(
                _items_per_slot(choices, len(rows.setup.cells.slots)) for _, choices in logger.parts
            ),
        )

    def describe(self, names: Collection[str], log: Log) -> LoggerFacts:
        nearest = min(reversed(self.mismatched.values()), key=lambda rows: rows.count)
        if nearest.count:
            nearest = self.mismatched["marginal"]
        mismatched = nearest if log.has_propensities else FaultyRows()
        z = self.unevenness.sum(axis=1) / np.linalg.norm(self.unevenness, axis=1)
        return LoggerFacts(
            list(names),
            log.in_file(self.impossible),
            log.in_file(mismatched),
            uneven_z=float(np.abs(np.nan_to_num(z)).max(initial=0)),
            scores_only_shown=self.most_items <= 1,
        )


def _items_per_slot(choices: Choices, slots: int) -> float:
    lookup = choices.lookup
    if not (lookup.layout.choose and lookup.layout.per_event):
        return math.inf
    return len(lookup.entry_context) / max(len(lookup.contexts), 1) / slots


def _unevenness(rows: Rows, logger: Mixture) -> Floats:
    """The reward's residual times (the logger wrote this row, less the chance that it did).

    That chance is given the logged actions. If events went to the loggers at random, the reward
    tells nothing more about it, and the sum is 0.
    """
    batch, whole = rows.batch, rows.groupings[WHOLE]
    if len(logger.parts) == 1:
        return np.zeros((0, whole.buckets))
    chances = np.array([share * _of_slate(rows, choices) for share, choices in logger.parts])
    reward = MetricRows(rows, rows.setup.reward)
    residual, wrote = rows.u * reward.above(reward.setup.centres[WHOLE]), _writer(logger, batch)
    total = chances.sum(axis=0)
    surprises = ((wrote == at) - ratio(chance, total) for at, chance in enumerate(chances))
    return np.vstack([whole.by_bucket(surprise * residual) for surprise in surprises])


def _of_slate(rows: Rows, choices: Choices) -> Floats:
    """The probability of all that was shown with each row, as far as that is known."""
    if not rows.setup.has_whole_events:
        return choices.probability
    events = rows.batch.shared(events_of, rows.setup.cells.slots)
    least: Floats = np.nanmin(events.as_slates(choices.prefix, np.nan), axis=1)
    return least.take(events.event)


def _writer(logger: Mixture, batch: Batch) -> Ints:
    names, _ = Index.of(id_codes(pl.Series([choices.name for _, choices in logger.parts])))
    return names.find(batch.codes("logger_column"))


def _own(logger: Mixture, batch: Batch, of: Callable[[Choices], Floats]) -> Floats:
    """In each row, by the policy that wrote that row."""
    parts = [choices for _, choices in logger.parts]
    if len(parts) == 1:
        return of(parts[0])
    own: Floats = np.array([of(choices) for choices in parts])[
        _writer(logger, batch), np.arange(len(batch))
    ]
    return own
