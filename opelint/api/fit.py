"""`opelint.fit_model`"""

from typing import Any

from opelint.engine.start import start_engine
from opelint.inputs.log import open_log
from opelint.inputs.sources import Source
from opelint.models.choose import FittedModel, open_spec, train
from opelint.options.check import ModelOptions
from opelint.options.config import parse_options
from opelint.options.signatures import OptionsOf


@OptionsOf(ModelOptions).after_log
def fit_model(logs: Source, **options: Any) -> FittedModel:
    """Fit a reward model once, to use in many checks as `check(..., reward_model=model)`.

    It is what `check(..., train=logs)` would fit, and takes the same options.
    """
    parsed = parse_options(ModelOptions, options)
    log = open_log(logs, parsed, "the training log")
    spec, _ = open_spec(log, parsed)
    with start_engine(parsed) as engine:
        return train(engine, log, spec)
