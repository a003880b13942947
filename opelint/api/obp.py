"""`check`, for the arrays of Open Bandit Pipeline."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from opelint.api.check import check
from opelint.arrays import Floats, Ints
from opelint.errors import OpelintError
from opelint.inputs.columns import ROLES, is_index, plain
from opelint.inputs.implied import UNIFORM
from opelint.inputs.keyed import CONDITIONAL, POLICY
from opelint.inputs.policies import PROBABILITY_NAMES, SCORE, TRAINED_ON
from opelint.inputs.scan import ROW

if TYPE_CHECKING:
    from opelint.decide.report import Report

Policy = ArrayLike | Mapping[str, Any]

_RESERVED = (ROW, POLICY, *PROBABILITY_NAMES, TRAINED_ON)
_MARGINAL, _CASCADE = "pscore_item_position", "pscore_cascade"
_OWN = "evaluation_policy_"
_OWN_PSCORES = (_OWN + "pscore", _OWN + _MARGINAL, _OWN + _CASCADE)
"""In the order in which obp's slate data set returns them."""


def from_obp(
    bandit_feedback: Mapping[str, Any],
    action_dists: Policy,
    *,
    estimated_rewards_by_reg_model: ArrayLike | None = None,
    **options: Any,
) -> "Report":
    """Check the inputs of obp's `OffPolicyEvaluation` or `SlateOffPolicyEvaluation`.

    `action_dists` is one array of shape (rounds, actions, positions), or a dict of them by name;
    the predictions have the same shape. For slate feedback, a candidate may also be its logits, of
    shape (slates, actions), or its three `evaluation_policy_pscore*` arrays, as a tuple or a dict.
    The columns of `context` become `context_0`, `context_1` and so on, for `features`. `options`
    are those of `check`.
    """
    log = _log(bandit_feedback)
    dists = _by_name(action_dists, log)
    if "event_id" in log:
        log, tables = _slate_policies(dists, log, options)
    else:
        tables = _policies(dists, log)
    if estimated_rewards_by_reg_model is not None:
        what = "estimated_rewards_by_reg_model"
        if options.get("predictions") is not None:
            raise OpelintError(f"give either {what} or predictions, not both.")
        predictions = _shown(estimated_rewards_by_reg_model, log, what)
        options["predictions"] = _by_row({"prediction": predictions})
    return check(_with_actions(log, bandit_feedback, options), tables or None, **options)


def _log(feedback: Mapping[str, Any]) -> pl.DataFrame:
    if not isinstance(feedback, Mapping):
        raise OpelintError(f"bandit_feedback must be a dict, not {type(feedback).__name__}.")
    given = {key for key, values in feedback.items() if values is not None}
    names = {"action": "action", "reward": "reward"}
    if given & {_MARGINAL, _CASCADE}:
        # Here `pscore` is that of the whole slate, which the last `pscore_cascade` repeats.
        names |= {"slate_id": "event_id", "position": "position"}
        optional = {_MARGINAL: "propensity", _CASCADE: "conditional_propensity"}
    else:
        names["pscore"], optional = "propensity", {"position": "position"}
    for key in names:
        if key not in given:
            raise OpelintError(f"bandit_feedback has no '{key}'. Add it, with a value per round.")
    rounds = np.size(feedback["action"])
    columns = {}
    for key, name in (names | optional).items():
        if key in given:
            columns[name] = values = _per_round(feedback[key], rounds, f"bandit_feedback['{key}']")
            if key in ("action", "position") and (
                values.dtype.kind not in "iu" or (values < 0).any()
            ):
                raise OpelintError(f"bandit_feedback['{key}'] must hold integers from 0.")
    log = pl.DataFrame(columns)
    if _CASCADE in given:
        steps = _steps(feedback[_CASCADE], log, f"bandit_feedback['{_CASCADE}']")
        log = log.with_columns(conditional_propensity=steps)
    context = np.asarray(feedback.get("context"))
    if context.ndim == 2 and context.dtype.kind in "biuf":
        context = _for_each_slot(context, log)
        if len(context) == rounds:
            log = log.with_columns(**{f"context_{at}": each for at, each in enumerate(context.T)})
    return log


def _with_actions(
    log: pl.DataFrame, feedback: Mapping[str, Any], options: Mapping[str, Any]
) -> pl.DataFrame:
    """With what `pi_b` and `n_actions` say of the actions that were not taken."""
    key = "n_actions" if "n_actions" in feedback else "n_unique_action"
    actions, least = feedback.get(key), int(log["action"].to_numpy().max(initial=0)) + 1
    if actions is not None and not (isinstance(actions, int | np.integer) and actions >= least):
        raise OpelintError(
            f"bandit_feedback['{key}'] is {actions!r}, but the log needs a whole number of at "
            f"least {least:,}."
        )
    if feedback.get("pi_b") is not None:
        try:
            logger = _shown(feedback["pi_b"], log, "bandit_feedback['pi_b']")
        except OpelintError as error:
            # Code that cuts feedback down to some rounds often leaves `pi_b` whole.
            warnings.warn(f"{error} Support is judged without it.", stacklevel=3)
        else:
            distribution = pl.Series(np.ascontiguousarray(logger)).arr.to_list()
            return _offering(log, logger.shape[1]).with_columns(logging_distribution=distribution)
    has_uniform = options.get("uniform") or UNIFORM in map(options.get, ("baseline", "logger"))
    if has_uniform and actions is not None and log["action"].n_unique() < actions:
        return _offering(log, int(actions))
    return log


def _offering(log: pl.DataFrame, actions: int) -> pl.DataFrame:
    return log.with_columns(available_actions=pl.lit(list(range(actions)), pl.List(pl.Int64)))


def _by_name(action_dists: Policy, log: pl.DataFrame) -> dict[str, Any]:
    if not isinstance(action_dists, Mapping) or not action_dists.keys().isdisjoint(_OWN_PSCORES):
        return {"candidate": action_dists}
    taken = {plain(name) for names in (_RESERVED, log.columns, *ROLES.values()) for name in names}
    for name in map(str, action_dists):
        if plain(name) in taken or is_index(name):
            raise OpelintError(f"a policy cannot be named '{name}', as a column is. Rename it.")
    return {str(name): dist for name, dist in action_dists.items()}


def _policies(dists: Mapping[str, Any], log: pl.DataFrame) -> list[pl.DataFrame]:
    shown = {name: _shown(dist, log, f"action_dists[{name!r}]") for name, dist in dists.items()}
    if SCORE in map(plain, shown):
        # A column of that name would be read as scores.
        return [_named(_by_row({"probability": each}), name) for name, each in shown.items()]
    return [_by_row(shown)] if shown else []


def _slate_policies(
    dists: Mapping[str, Any], log: pl.DataFrame, options: dict[str, Any]
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The log as it suits these candidates, and a table for each. Sets their default `choose`."""
    tables = {name: _slate_policy(each, log, name) for name, each in dists.items()}
    for name, table in tables.items():
        if CONDITIONAL in table and "probability" not in table:
            if "conditional_propensity" not in log:
                raise OpelintError(
                    f"action_dists[{name!r}] has only '{_OWN}{_CASCADE}', so bandit_feedback "
                    f"needs '{_CASCADE}'."
                )
            # Its steps must not be divided by the logger's marginals.
            log = log.drop("propensity", strict=False)
            tables[name] = table.with_columns(probability=CONDITIONAL)
    if "propensity" not in log and (model := options.get("slates")) in ("independent", "additive"):
        raise OpelintError(f"slates={model!r} needs '{_MARGINAL}' of the log and the candidates.")
    if scored := [name for name, table in tables.items() if SCORE in table]:
        given = options.get("choose") or []
        rules = [given] if isinstance(given, str) else list(given)
        if all("=" in str(rule) for rule in rules):
            chosen = {str(rule).rpartition("=")[0] for rule in rules}
            options["choose"] = rules + [f"{n}=softmax:1" for n in scored if n not in chosen]
    return log, [_named(table, name) for name, table in tables.items()]


def _slate_policy(policy: Any, log: pl.DataFrame, name: str) -> pl.DataFrame:
    what = f"action_dists[{name!r}]"
    if isinstance(policy, tuple) and len(policy) == len(_OWN_PSCORES):
        policy = dict(zip(_OWN_PSCORES, policy, strict=True))
    if isinstance(policy, Mapping):
        return _of_logged_slates(policy, log, what)
    values, slates = _numbers(policy, what), log["event_id"].unique().sort()
    if values.ndim == 3:
        return _by_row({"probability": _shown(values, log, what)})
    least = int(log["action"].to_numpy().max(initial=0)) + 1
    if values.ndim != 2 or len(values) != len(slates) or values.shape[1] < least:
        raise OpelintError(
            f"{what} has shape {values.shape}, but logits need (slates, actions) with "
            f"{len(slates):,} slates and at least {least:,} actions. Or give a dict with "
            f"'{_OWN}{_MARGINAL}' and '{_OWN}{_CASCADE}'."
        )
    scores = _by_row({SCORE: values})
    return scores.with_columns(event_id=slates.gather(scores[ROW] - 1)).drop(ROW)


def _of_logged_slates(pscores: Mapping[str, Any], log: pl.DataFrame, what: str) -> pl.DataFrame:
    marginal, cascade = (pscores.get(_OWN + key) for key in (_MARGINAL, _CASCADE))
    if marginal is None and cascade is None:
        raise OpelintError(f"{what} needs '{_OWN}{_MARGINAL}' or '{_OWN}{_CASCADE}'.")
    columns: dict[str, NDArray[Any]] = {ROW: np.arange(1, log.height + 1)}
    if marginal is not None:
        label = f"'{_OWN}{_MARGINAL}' of {what}"
        columns["probability"] = _per_round(_numbers(marginal, label), log.height, label)
    if cascade is not None:
        columns[CONDITIONAL] = _steps(cascade, log, f"'{_OWN}{_CASCADE}' of {what}")
    return pl.DataFrame(columns)


def _steps(cascade: ArrayLike, log: pl.DataFrame, what: str) -> Floats:
    """From the probability of a slate down to each slot, to the slot's given those above it."""
    down_to = _per_round(_numbers(cascade, what), log.height, what)
    shifted = pl.col("down_to").shift(fill_value=1).over("event_id", order_by="position")
    above = log.with_columns(down_to=down_to).select(shifted).to_series().to_numpy()
    steps = np.divide(down_to, above, out=down_to.copy(), where=above > 0)
    # Rounding can put a certain step just above 1.
    return np.where(np.isclose(steps, 1, rtol=1e-9, atol=0), 1.0, steps)


def _for_each_slot(values: NDArray[Any], log: pl.DataFrame) -> NDArray[Any]:
    """Slate feedback has a row per slot, but its contexts have one per slate."""
    if "event_id" not in log or len(values) == log.height:
        return values
    slate: Ints = np.unique(log["event_id"].to_numpy(), return_inverse=True)[1]
    return values[slate] if len(values) == slate.max(initial=-1) + 1 else values


def _per_round(array: ArrayLike, rounds: int, what: str) -> NDArray[Any]:
    values = np.asarray(array)
    if values.shape != (rounds,):
        raise OpelintError(f"{what} has shape {values.shape}, not ({rounds},).")
    return values


def _numbers(array: ArrayLike, what: str) -> Floats:
    try:
        return np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise OpelintError(f"{what} must be one array of numbers.") from error


def _named(table: pl.DataFrame, name: str) -> pl.DataFrame:
    return table.with_columns(pl.lit(name).alias(POLICY))


def _shown(array: ArrayLike, log: pl.DataFrame, what: str) -> Floats:
    """For each round, the values of all actions at the position that was logged."""
    values = _numbers(array, what)
    shape = values.shape
    values = values[:, :, np.newaxis] if values.ndim == 2 else values
    values = _for_each_slot(values, log) if values.ndim == 3 else values
    action = log["action"].to_numpy()
    position = log["position"].to_numpy() if "position" in log else np.zeros_like(action)
    least = (log.height, int(action.max(initial=0)) + 1, int(position.max(initial=0)) + 1)
    if values.ndim != 3 or len(values) != log.height or np.less(values.shape, least).any():
        raise OpelintError(
            f"{what} has shape {shape}, but the log needs (rounds, actions, positions) with "
            f"{least[0]:,} rounds and at least {least[1]:,} actions and {least[2]:,} positions."
        )
    return values[np.arange(log.height), :, position]


def _by_row(arrays: Mapping[str, Floats]) -> pl.DataFrame:
    shapes = {values.shape for values in arrays.values()}
    if len(shapes) > 1:
        raise OpelintError("the arrays in action_dists differ in their number of actions.")
    rounds, actions = shapes.pop()
    keys = {
        ROW: np.repeat(np.arange(1, rounds + 1), actions),
        "action": np.tile(np.arange(actions), rounds),
    }
    return pl.DataFrame(keys | {name: values.ravel() for name, values in arrays.items()})
