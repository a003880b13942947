"""Holding a log against the policies that are said to have written it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from opelint.arrays import Floats
from opelint.engine.batch import Batch
from opelint.engine.events import events_of
from opelint.engine.index import Index
from opelint.engine.profile import PropensityProfile, rounded_up
from opelint.estimate.rows import Rows
from opelint.facts.log import LoggerFacts
from opelint.facts.rows import FaultyRows
from opelint.inputs.ids import id_codes
from opelint.inputs.log import Log
from opelint.merging import Mergeable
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
                "slate": np.nanmin(slates, axis=1)[events.event],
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
        )

    def describe(self, names: Collection[str], log: Log) -> LoggerFacts:
        nearest = min(reversed(self.mismatched.values()), key=lambda rows: rows.count)
        if nearest.count:
            nearest = self.mismatched["marginal"]
        mismatched = nearest if log.has_propensities else FaultyRows()
        return LoggerFacts(list(names), log.in_file(self.impossible), log.in_file(mismatched))


def _own(logger: Mixture, batch: Batch, of: Callable[[Choices], Floats]) -> Floats:
    """In each row, by the policy that wrote that row."""
    parts = [choices for _, choices in logger.parts]
    if len(parts) == 1:
        return of(parts[0])
    names, _ = Index.of(id_codes(pl.Series([choices.name for choices in parts])))
    own: Floats = np.array([of(choices) for choices in parts])[
        names.find(batch.codes("logger_column")), np.arange(len(batch))
    ]
    return own
