"""From the options to a reward model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import polars as pl

from opelint.engine.local import Engine
from opelint.engine.profile import Profile, profile_log, require_usable
from opelint.errors import OpelintError, suggest
from opelint.facts.model import ModelFacts
from opelint.inputs.columns import plain
from opelint.inputs.implied import transfer
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log, open_log
from opelint.inputs.predictions import open_predictions, require_same_rows
from opelint.inputs.sources import open_table
from opelint.inputs.table import Table
from opelint.models.base import BOOSTED, LINEAR, MEAN
from opelint.models.features import choose_features, feature_columns
from opelint.models.training import Fitted, ModelSpec
from opelint.options.check import CheckOptions, ModelOptions
from opelint.policies.provenance import Fingerprint, recognise_rows, take_fingerprint
from opelint.words import flag, listing, quoted

if TYPE_CHECKING:
    from opelint.models.propensity import PropensityModel

NAMES = (MEAN, LINEAR, BOOSTED)
BATCH_ROWS = {LINEAR: 2**16, BOOSTED: 2**14}
"""Where predicting is most of the work, smaller batches share it out evenly among threads."""
_LEARNING = ("features", "action_features", "model_params")


@dataclass(frozen=True)
class FittedModel:
    """What `opelint.fit_model` returns, to be passed to `check` as `reward_model`."""

    name: str
    fitted: Fitted = field(repr=False)
    fingerprint: Fingerprint = field(repr=False)


class ModelChoice:
    """The model that the options ask for, with its inputs opened and checked."""

    def __init__(self, log: Log, options: CheckOptions) -> None:
        if options.action_group and not _learns(options):
            # The table of actions then serves only for their groups.
            options = replace(options, action_features=None)
        self._options = options
        self.tables: list[Table] = []
        self.predictions: KeyedTable | None = None
        self._train: Log | None = None
        self._source: ModelSpec | FittedModel | None = None
        given = options.reward_model
        if options.estimate_propensities:
            others = (
                "logger",
                "logger_column",
                "position_bias",
                "propensity",
                "conditional_propensity",
            )
            _refuse(options, others, "--estimate-propensities")
            if not options.features:
                raise OpelintError(
                    "--estimate-propensities needs --features: all columns that the logger went by."
                )
        if not log.has_propensities:
            _refuse(options, ["mrdr"], "a log without propensities")
        if options.predictions is not None:
            _refuse(options, (*_LEARNING, "train", "mrdr", "reward_model"), "--predictions")
            self.predictions = open_predictions(options.predictions, log, options)
            assert self.predictions.scan
            self.tables.append(self.predictions.scan.table)
            self.facts = ModelFacts("predictions", f"your own, from {self.tables[0].name}", True)
        elif isinstance(given, FittedModel):
            _refuse(options, (*_LEARNING, "train", "mrdr"), "a model that is already fitted")
            self._source, self.facts = given, ModelFacts(given.name, "not used", True)
        else:
            if options.train is not None:
                self._train = open_log(
                    options.train,
                    options,
                    "the training log",
                    needs_propensities=log.has_propensities,
                )
                self.tables.append(self._train.table)
            self._source, tables = open_spec(self._train or log, options)
            self.tables += tables
            if self._train:
                _require_features(self._source, self._train, log)
            name = self._source.options.reward_model
            self.facts = ModelFacts(name, "not used", chosen=name != MEAN or bool(self._train))

    def fit_logger(self, engine: Engine, log: Log, profile: Profile) -> "PropensityModel | None":
        if not self._options.estimate_propensities:
            return None
        from opelint.models.propensity import fit_propensities

        features = choose_features(log, self._options.features)
        return fit_propensities(engine, log, profile, features, self._options)

    def columns(self, log: Log) -> dict[str, pl.Expr]:
        """The features that the model will read from `log`."""
        source = self._source
        if isinstance(source, FittedModel):
            return source.fitted.model.columns(log)
        return feature_columns(source.features, log.table) if source else {}

    def fit(
        self, engine: Engine, log: Log, profile: Profile, candidates: Sequence[KeyedTable]
    ) -> Fitted | None:
        """`None` stands for the user's predictions, which need no fitting."""
        source = self._source
        if self.predictions:
            require_same_rows(self.predictions, log, profile.rows)
        if source is None:
            return None
        mrdr = [table for table in candidates if self._options.mrdr and table.layout.has_action]
        if isinstance(source, ModelSpec) and self._train:
            source = train(engine, self._train, source, _for_training(mrdr, self._train))
        if isinstance(source, ModelSpec):
            return source.fit(engine, log, profile, mrdr, cross_fit=True)
        shares_rows = recognise_rows(engine, log, profile, source.fingerprint).shares_rows
        if shares_rows:
            raise OpelintError(
                f"the reward model was fitted on {source.fingerprint.source}, which shares rows "
                f"with {log.name}. Part the log with 'opelint split', or let the model be "
                "cross-fitted by leaving out --train."
            )
        caveat = ", which are assumed not to be in this log" * (shares_rows is None)
        if source.fitted.features and profile.used_rows:
            from opelint.models.mismatch import unusable_features

            for phrase in unusable_features(engine, source.fitted, log, self._train):
                caveat += f"; {phrase}"
                warnings.warn(
                    f"the reward model's feature {phrase}. Fill and spell it alike in both logs, "
                    "or leave it out of --features.",
                    stacklevel=2,
                )
        return replace(source.fitted, description=source.fitted.description + caveat)


def _require_features(spec: ModelSpec, train: Log, log: Log) -> None:
    """A pattern may match fewer columns in the training log than in the checked one."""
    learned = {plain(feature.name) for feature in spec.features}
    wanted = choose_features(log, spec.options.features)
    if lacking := [feature.name for feature in wanted if plain(feature.name) not in learned]:
        raise OpelintError(
            f"{train.name} (from --train) lacks {quoted(lacking, most=12)}, which --features "
            f"matches in {log.name}. Add the columns, or narrow --features."
        )


def _learns(options: CheckOptions) -> bool:
    given = options.reward_model
    if options.predictions is not None or isinstance(given, FittedModel):
        return False
    return str(given).lower() != MEAN if given else bool(options.features)


def open_spec(log: Log, options: ModelOptions) -> tuple[ModelSpec, list[Table]]:
    """How to fit a model on `log`, and the further tables that this reads."""
    name = str(options.reward_model or (LINEAR if options.features else MEAN)).lower()
    if name not in NAMES:
        raise OpelintError(
            f"--reward-model must be one of {listing(NAMES)}, not {options.reward_model!r}."
            f"{suggest(name, NAMES)}"
        )
    options = replace(options, reward_model=name)
    if name == MEAN:
        _refuse(options, _LEARNING, "the mean model; choose --reward-model logistic or boosted")
    features = choose_features(log, options.features)
    if options.action_features is None:
        return ModelSpec(options, features, None), []
    from opelint.models.learned import Catalogue

    table = open_table(options.action_features, options, what="the action table")
    return ModelSpec(options, features, Catalogue.read(table, log)), [table]


def train(
    engine: Engine, log: Log, spec: ModelSpec, mrdr: Sequence[KeyedTable] = ()
) -> FittedModel:
    profile = profile_log(engine, log)
    require_usable(log, profile)
    fitted = spec.fit(engine, log, profile, mrdr, cross_fit=False)
    return FittedModel(spec.options.reward_model, fitted, take_fingerprint(engine, log, profile))


def _for_training(candidates: Sequence[KeyedTable], log: Log) -> list[KeyedTable]:
    tables, reasons = transfer(candidates, log)
    for name, reason in reasons.items():
        raise OpelintError(f"--mrdr cannot weigh the rows of --train for '{name}': {reason}.")
    return tables


def _refuse(options: ModelOptions, names: Sequence[str], other: str) -> None:
    for name in names:
        value = getattr(options, name)
        unset = value is None or (
            isinstance(value, str | bool | tuple | dict) and value in (MEAN, False, (), {})
        )
        if not unset:
            raise OpelintError(f"{flag(name)} cannot be used with {other}.")
