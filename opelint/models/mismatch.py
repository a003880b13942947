"""Whether a model that was fitted on one log can read the features of another."""

from functools import partial

import numpy as np
import polars as pl

from opelint.engine.batch import Batch
from opelint.engine.local import Engine
from opelint.inputs.ids import MISSING
from opelint.inputs.log import Log
from opelint.models.features import Encoder
from opelint.models.learned import LearnedModel
from opelint.models.training import Fitted

MOST = 0.5
"""The share of rows beyond which a feature's trouble is reported."""


def unusable_features(engine: Engine, fitted: Fitted, log: Log, train: Log | None) -> list[str]:
    """A phrase for each feature that tells the model nothing in most rows of `log`."""
    model = fitted.model
    if not isinstance(model, LearnedModel) or not model.features:
        return []
    here = _shares(engine, model, log)
    there = _shares(engine, model, train) if train else {}
    phrases = []
    for feature, known in zip(model.features, model.contexts.categories, strict=False):
        empty, unknown = here[feature.alias]
        was_empty, _ = there.get(feature.alias, (0.0, 0.0))
        # A model keeps only the commonest categories, so of very many most are unknown anyway.
        is_cut = known is not None and len(known) >= model.learner.max_categories
        if train and was_empty > empty + MOST:
            phrases.append(f"'{feature.name}' is empty in {was_empty:.0%} of {train.name}")
        elif empty > was_empty + MOST:
            phrases.append(f"'{feature.name}' is empty or unreadable in {empty:.0%} of {log.name}")
        elif unknown == 1 or (unknown > MOST and not is_cut):
            phrases.append(
                f"'{feature.name}' has categories that the model never saw in {unknown:.0%} of "
                f"{log.name}"
            )
    return phrases


def _shares(engine: Engine, model: LearnedModel, log: Log) -> dict[str, tuple[float, float]]:
    """Per feature, the shares of rows where it is empty, and where it is an unknown category."""
    scan = log.scan(extra=model.columns(log))
    counts = np.sum(engine.fold("Comparing", scan, partial(_count, model.contexts)) or [], axis=0)
    return {
        alias: (empty / rows, unknown / rows)
        for alias, (rows, empty, unknown) in zip(model.contexts.aliases, counts, strict=True)
    }


def _count(encoder: Encoder, frame: pl.DataFrame) -> list[list[tuple[int, int, int]]]:
    batch, counts = Batch(frame), []
    for alias, known, row in zip(
        encoder.aliases, encoder.categories, np.isnan(encoder.encode(batch)), strict=True
    ):
        empty = row if known is None else batch.codes(alias) == MISSING
        counts.append((len(batch), int(empty.sum()), int((row & ~empty).sum())))
    return [counts]
