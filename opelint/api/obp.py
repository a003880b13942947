"""`check`, for the arrays of Open Bandit Pipeline."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from opelint.api.check import check
from opelint.errors import OpelintError
from opelint.inputs.columns import ROLES, is_index, plain
from opelint.inputs.policies import PROBABILITY_NAMES, TRAINED_ON
from opelint.inputs.scan import ROW

if TYPE_CHECKING:
    from opelint.decide.report import Report

_LOG_COLUMNS = {"action": "action", "reward": "reward", "pscore": "propensity"}
_RESERVED = (ROW, "policy", *PROBABILITY_NAMES, TRAINED_ON)


def from_obp(
    bandit_feedback: Mapping[str, Any],
    action_dists: ArrayLike | Mapping[str, ArrayLike],
    *,
    estimated_rewards_by_reg_model: ArrayLike | None = None,
    **options: Any,
) -> "Report":
    """Check the inputs of obp's `OffPolicyEvaluation`.

    `action_dists` is one array of shape (rounds, actions, positions), or a dict of them by name;
    the predictions have the same shape. The columns of `context` become `context_0`, `context_1`
    and so on, for `features`. `options` are those of `check`.
    """
    log = _log(bandit_feedback)
    dists = action_dists if isinstance(action_dists, Mapping) else {"candidate": action_dists}
    taken = {plain(name) for names in (_RESERVED, log.columns, *ROLES.values()) for name in names}
    for name in map(str, dists):
        if plain(name) in taken or is_index(name):
            raise OpelintError(f"a policy cannot be named '{name}', as a column is. Rename it.")
    shown = {
        str(name): _shown(dist, log, f"action_dists[{name!r}]") for name, dist in dists.items()
    }
    if estimated_rewards_by_reg_model is not None:
        what = "estimated_rewards_by_reg_model"
        if options.get("predictions") is not None:
            raise OpelintError(f"give either {what} or predictions, not both.")
        predictions = _shown(estimated_rewards_by_reg_model, log, what)
        options["predictions"] = _by_row({"prediction": predictions})
    return check(log, _by_row(shown) if shown else None, **options)


def _log(feedback: Mapping[str, Any]) -> pl.DataFrame:
    if not isinstance(feedback, Mapping):
        raise OpelintError(f"bandit_feedback must be a dict, not {type(feedback).__name__}.")
    for key in _LOG_COLUMNS:
        if feedback.get(key) is None:
            raise OpelintError(f"bandit_feedback has no '{key}'. Add it, with a value per round.")
    rounds = np.size(feedback["action"])
    columns = {}
    for key, name in (_LOG_COLUMNS | {"position": "position"}).items():
        if feedback.get(key) is not None:
            columns[name] = values = np.asarray(feedback[key])
            if values.shape != (rounds,):
                raise OpelintError(
                    f"bandit_feedback['{key}'] has shape {values.shape}, not ({rounds},)."
                )
            if key in ("action", "position") and (
                values.dtype.kind not in "iu" or (values < 0).any()
            ):
                raise OpelintError(f"bandit_feedback['{key}'] must hold integers from 0.")
    context = np.asarray(feedback.get("context"))
    if context.ndim == 2 and len(context) == rounds and context.dtype.kind in "biuf":
        columns |= {f"context_{index}": values for index, values in enumerate(context.T)}
    return pl.DataFrame(columns)


def _shown(array: ArrayLike, log: pl.DataFrame, what: str) -> NDArray[np.float64]:
    """For each round, the values of all actions at the position that was logged."""
    try:
        values = np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise OpelintError(f"{what} must be one array of numbers.") from error
    shape = values.shape
    values = values[:, :, np.newaxis] if values.ndim == 2 else values
    action = log["action"].to_numpy()
    position = log["position"].to_numpy() if "position" in log else np.zeros_like(action)
    least = (log.height, int(action.max(initial=0)) + 1, int(position.max(initial=0)) + 1)
    if values.ndim != 3 or len(values) != log.height or np.less(values.shape, least).any():
        raise OpelintError(
            f"{what} has shape {shape}, but the log needs (rounds, actions, positions) with "
            f"{least[0]:,} rounds and at least {least[1]:,} actions and {least[2]:,} positions."
        )
    return values[np.arange(log.height), :, position]


def _by_row(arrays: Mapping[str, NDArray[np.float64]]) -> pl.DataFrame:
    shapes = {values.shape for values in arrays.values()}
    if len(shapes) > 1:
        raise OpelintError("the arrays in action_dists differ in their number of actions.")
    rounds, actions = shapes.pop()
    keys = {
        ROW: np.repeat(np.arange(1, rounds + 1), actions),
        "action": np.tile(np.arange(actions), rounds),
    }
    return pl.DataFrame(keys | {name: values.ravel() for name, values in arrays.items()})
