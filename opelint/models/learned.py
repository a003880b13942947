"""A reward model that learns from features of the context and of the action."""

import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.engine.batch import FOLDS, Batch
from opelint.engine.cells import Cells
from opelint.engine.index import ABSENT, Index
from opelint.engine.threads import thread_count
from opelint.errors import OpelintError
from opelint.inputs.columns import is_index
from opelint.inputs.hashing import combine
from opelint.inputs.keyed import action_column, action_ids
from opelint.inputs.log import Log
from opelint.inputs.scan import Scan
from opelint.inputs.table import Table
from opelint.models.features import (
    Encoder,
    Feature,
    encoder_columns,
    feature_columns,
    spread_lists,
    typed_features,
)
from opelint.models.learners import LEARNERS, Learner, TrainingSet
from opelint.options.check import ModelOptions
from opelint.policies.expectation import Scores

CATALOGUE_NUMERIC_SHARE = 0.6
"""A text column of the action table with this share of numbers is taken to be mistyped numbers."""


@dataclass
class Catalogue:
    """The features of each action. Without a table of them, an action's id is its one feature."""

    source: str
    batch: Batch
    actions: Index
    columns: list[tuple[str, bool]]

    @classmethod
    def read(cls, table: Table, log: Log) -> Self:
        action = action_column(table, log)
        if action is None:
            raise OpelintError(
                f"{table.name} has no action column, which --action-features needs. Add one."
            )
        names = [name for name in table.schema if name != action and not is_index(name)]
        table, names = spread_lists(table, names)
        features = typed_features(table, names, CATALOGUE_NUMERIC_SHARE)
        columns = feature_columns(features, table)
        batch = Batch(Scan(table, {"action": action_ids(table, action, log)} | columns).collect())
        for feature in features:
            values = batch.frame[feature.alias]
            if not feature.categorical and len(unreadable := values.is_nan().arg_true()):
                raise OpelintError(
                    f"{table.name}: column '{feature.name}' holds numbers, but not in row "
                    f"{unreadable[0] + 1:,}. Mend that cell, or leave it empty."
                )
        index, numbers = Index.of(batch.action)
        if len(index) < len(batch):
            at = np.flatnonzero(numbers != np.arange(len(batch)))[:1]
            raise OpelintError(
                f"{table.name}: row {batch.row[at[0]]:,} repeats action "
                f"'{batch.labels('action', at).item()}'. Keep one row of features per action."
            )
        return cls(table.name, batch, index, encoder_columns(features))

    def require(self, cells: Cells, log_name: str) -> None:
        unknown = np.flatnonzero(self.actions.find(cells.actions.keys) == ABSENT)
        if len(unknown):
            raise OpelintError(
                f"{self.source} has no row for action '{cells.action_labels()[unknown.item(0)]}', "
                f"which is in {log_name}. List every action."
            )


@dataclass
class LearnedModel:
    features: Sequence[Feature]
    contexts: Encoder
    actions: Index
    """The known actions. The learner has one more after them, which stands for any other."""
    closed: bool
    """Whether an action that is not known is an error, as with a table of action features."""
    source: str
    learner: Learner
    folds: int
    description: str

    @classmethod
    def fit(
        cls,
        sample: Batch,
        weight: Floats,
        features: Sequence[Feature],
        catalogue: Catalogue | None,
        options: ModelOptions,
        cross_fit: bool,
        with_actions: bool,
    ) -> Self:
        kind = LEARNERS[options.reward_model]
        columns = encoder_columns(features)
        columns += [("position", True)] * sample.has("position")
        contexts = Encoder.fit(sample, columns, kind.max_categories)
        actions, action_matrix, action_sizes = _encode_actions(
            sample, catalogue, kind.max_categories
        )
        if not with_actions:
            action_matrix, action_sizes, catalogue = action_matrix[:0], [], None
        fold = sample.fold
        training = TrainingSet(
            matrix=np.vstack(
                [contexts.encode(sample), action_matrix[:, actions.find(sample.action)]]
            ),
            sizes=contexts.sizes + action_sizes,
            reward=sample.reward,
            weight=weight,
            folds=[fold != held_out for held_out in range(FOLDS)] if cross_fit else [fold >= 0],
            binary=bool(np.isin(sample.reward, (0, 1)).all()),
            params={name: _literal(value) for name, value in options.model_params.items()},
            seed=options.seed,
            threads=thread_count(options.threads),
        )
        learner, converged = _learn(kind, training, action_matrix)
        description = f"{kind.labels[training.binary]} on {len(training.sizes):,} features"
        return cls(
            features,
            contexts,
            actions,
            closed=catalogue is not None,
            source=catalogue.source if catalogue else "the model",
            learner=learner,
            folds=len(training.folds),
            description=description + (" (it did not converge)" * (not converged)),
        )

    def columns(self, log: Log) -> dict[str, pl.Expr]:
        if "position" in self.contexts.aliases and "position" not in log.roles:
            raise OpelintError(f"the model was fitted with positions, and {log.name} has none.")
        return feature_columns(self.features, log.table)

    def scores(self, batch: Batch) -> Scores:
        matrix = self.contexts.encode(batch)
        fold = batch.fold % self.folds
        states, state = Index.of(combine([fold, *matrix.view(np.int64)], len(batch)))
        if len(states) < len(batch):
            matrix, fold = matrix[:, states.firsts], fold.take(states.firsts)
        known = self.learner.predictor(matrix, fold)

        def number(codes: Ints) -> Ints:
            return self.actions.find(codes) % (len(self.actions) + 1)

        def predict(state: Ints, action: Ints) -> Floats:
            predictions = known(state, action)
            if self.closed and action.max(initial=0) == len(self.actions):
                return np.where(action == len(self.actions), np.nan, predictions)
            return predictions

        return Scores(self.source, state, predict(state, number(batch.action)), number, predict)


def _encode_actions(
    sample: Batch, catalogue: Catalogue | None, max_categories: int
) -> tuple[Index, Floats, list[int]]:
    if catalogue is None:
        encoder = Encoder.fit(sample, [("action", True)], max_categories)
        actions, _ = Index.of(sample.action)
        matrix = encoder.encode(sample)[:, actions.firsts]
    else:
        encoder = Encoder.fit(catalogue.batch, catalogue.columns, max_categories)
        actions, matrix = catalogue.actions, encoder.encode(catalogue.batch)
    return actions, np.hstack([matrix, np.full((len(matrix), 1), np.nan)]), encoder.sizes


def _learn(kind: type[Learner], training: TrainingSet, actions: Floats) -> tuple[Learner, bool]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            learner = kind(training, actions)
        except (ValueError, TypeError) as error:
            if not training.params:
                raise
            raise OpelintError(f"scikit-learn refuses --model-params: {error}") from error
    return learner, all(warning.category.__name__ != "ConvergenceWarning" for warning in caught)


def _literal(value: Any) -> Any:
    """A value typed on the command line: a number, true, false or none, or else the text."""
    if not isinstance(value, str):
        return value
    # JSON has no `inf`, `.5` or `1.`.
    for parse in (json.loads, float):
        with suppress(ValueError):
            return parse(value.lower().replace("none", "null"))
    return value
