"""Fitting a model, and MRDR's model for each candidate, on a log."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from opelint.arrays import Bools, Floats
from opelint.engine.batch import FOLDS, Batch
from opelint.engine.cells import Cells, tally_cells
from opelint.engine.events import Slots
from opelint.engine.local import Engine
from opelint.engine.profile import Profile
from opelint.engine.sketches import Tally
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.inputs.scan import ROW
from opelint.models.base import MEAN, RewardModel
from opelint.models.features import Feature, feature_columns
from opelint.models.mean import MeanModel
from opelint.options.check import ModelOptions
from opelint.policies.joining import Tables, fold_joined
from opelint.policies.ranking import choices_of

if TYPE_CHECKING:
    from opelint.models.learned import Catalogue

MIN_ROWS_FOR_AUC = 20
"""Of each kind. With 20 and 20, an AUC's standard error under chance is already 0.09."""
_MRDR = "mrdr:"


@dataclass
class Fitted:
    model: RewardModel
    mrdr: dict[str, RewardModel]
    description: str
    of_context: RewardModel | None = None
    """A model of the features alone, whose predictions do not depend on the action."""
    context_auc: float = math.nan
    """How well that one tells the rows with a reward from those without."""
    features: Sequence[Feature] = ()


@dataclass
class ModelSpec:
    options: ModelOptions
    features: Sequence[Feature]
    catalogue: "Catalogue | None"

    def fit(
        self,
        engine: Engine,
        log: Log,
        profile: Profile,
        mrdr: Sequence[KeyedTable],
        cross_fit: bool,
    ) -> Fitted:
        """`mrdr` are the candidates that get a model of their own."""
        joined = partial(fold_joined, engine, "Training", log, profile.cells, mrdr)
        how = f"cross-fitted in {FOLDS} folds of" if cross_fit else "fitted on"
        if self.options.reward_model == MEAN or not profile.used_rows:
            fit = partial(MeanModel.fit, rows=profile.used_rows, cross_fit=cross_fit)
            tallies: dict[str, Any] = (
                (joined({}, partial(_mrdr_tallies, slots=profile.cells.slots)).result or {})
                if mrdr
                else {}
            )
            what = "the mean reward per action" + " and position" * ("position" in log.roles)
            return Fitted(
                fit(profile.cells),
                {name: fit(Cells(tally)) for name, tally in tallies.items()},
                f"{what}, {how} {profile.used_rows:,} rows of {log.name}",
            )
        from opelint.models.learned import LearnedModel

        columns = feature_columns(self.features, log.table)
        shares = _sampling_shares(profile, self.options.train_rows)
        frames = joined(columns, partial(_sample, shares=shares, slots=profile.cells.slots)).result
        sample = Batch(pl.concat(frames or []).sort(ROW), log.missing_reward)

        if self.catalogue:
            self.catalogue.require(profile.cells, log.name)
        thinning = np.where(sample.reward == 0, shares[1] / shares[0], 1)

        def learn(weight: Floats, with_actions: bool = True) -> LearnedModel:
            weight = weight / (weight.mean() or 1) * thinning
            return LearnedModel.fit(
                sample, weight, self.features, self.catalogue, self.options, cross_fit, with_actions
            )

        model = learn(sample.row_weight)
        of_context = learn(sample.row_weight, with_actions=False) if self.features else None
        names = [name for table in mrdr for name in table.layout.names]
        return Fitted(
            model,
            {name: learn(sample.numbers(_MRDR + name)) for name in names},
            f"{model.description}, {how} {len(sample):,} rows of {log.name}",
            of_context,
            _auc(of_context.scores(sample).logged, sample.reward != 0) if of_context else math.nan,
            self.features,
        )


def _auc(predicted: Floats, rewarded: Bools) -> float:
    """Either way round, since a reward may be a cost."""
    hits, misses = predicted[rewarded], np.sort(predicted[~rewarded])
    if min(len(hits), len(misses)) < MIN_ROWS_FOR_AUC:
        return math.nan
    below = misses.searchsorted(hits, "left") + misses.searchsorted(hits, "right")
    auc = float(below.mean() / 2 / len(misses))
    return max(auc, 1 - auc)


def _mrdr_weights(batch: Batch, tables: Tables, slots: Slots) -> Iterator[tuple[str, Floats]]:
    """π(1 − p) / p² for each candidate, times the row weight."""
    factor = batch.row_weight * (1 - batch.propensity) / np.square(batch.propensity)
    for lookup in tables.policies:
        for choices in choices_of(lookup, batch, slots):
            yield choices.name, choices.probability * factor


def _mrdr_tallies(batch: Batch, tables: Tables, slots: Slots) -> dict[str, Tally]:
    batch = batch.usable()
    return {
        name: tally_cells(batch, weights) for name, weights in _mrdr_weights(batch, tables, slots)
    }


def _sampling_shares(profile: Profile, budget: int) -> tuple[float, float]:
    """The shares to keep of the rows without a reward and of those with one.

    Rare rewards hold most of what there is to learn, so they get up to half of the budget.
    """
    rows = profile.used_rows
    rewarded = rows * np.mean(profile.reward.sample["value"].to_numpy() != 0).item()
    if rows <= budget or not 0 < rewarded < rows / 2:
        return min(1, budget / rows), min(1, budget / rows)
    kept = min(rewarded, budget / 2)
    return (budget - kept) / (rows - rewarded), kept / rewarded


def _sample(
    batch: Batch, tables: Tables, shares: tuple[float, float], slots: Slots
) -> list[pl.DataFrame]:
    chosen = np.where(batch.reward == 0, batch.sample(shares[0]), batch.sample(shares[1]))
    batch = batch.where(chosen).usable()
    weights = (
        pl.Series(_MRDR + name, values) for name, values in _mrdr_weights(batch, tables, slots)
    )
    return [batch.frame.with_columns(weights)]
