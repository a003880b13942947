"""From the options to a fitted reward model."""

from collections.abc import Sequence
from dataclasses import dataclass

from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.inputs.table import Table
from opelint.models.facts import ModelFacts
from opelint.models.mean import MeanModel
from opelint.options.check import CheckOptions


@dataclass
class ModelChoice:
    facts: ModelFacts
    tables: Sequence[Table] = ()
    predictions: KeyedTable | None = None

    def fit(self, engine, log, profile, candidates):
        return MeanModel.fit(profile.cells, profile.used_rows, True), {}


def choose_model(log: Log, options: CheckOptions) -> ModelChoice:
    return ModelChoice(ModelFacts("mean", "the mean reward per action and position", False))
