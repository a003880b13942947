"""`opelint.derive`"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.duplicates import find_duplicates
from opelint.engine.index import Index
from opelint.engine.local import Engine
from opelint.engine.outcomes import SEGMENT
from opelint.engine.profile import profile_log, require_usable, segment_column
from opelint.engine.sketches import Tally, scatter
from opelint.engine.start import start_engine
from opelint.errors import OpelintError
from opelint.inputs.hashing import combine
from opelint.inputs.ids import id_text
from opelint.inputs.implied import UNIFORM
from opelint.inputs.log import Log, open_log
from opelint.inputs.policies import TRAINED_ON
from opelint.inputs.sources import Source
from opelint.inputs.watching import unchanged
from opelint.inputs.writing import check_table_outputs, write_table
from opelint.options.config import parse_options
from opelint.options.prepare import DeriveOptions
from opelint.options.signatures import OptionsOf
from opelint.policies.provenance import take_fingerprint
from opelint.words import count

MAX_CELLS = 10_000_000
"""A judgement: the table is built in memory."""
_NO_ROOM = 1e-12
"""Less is rounding error."""


@OptionsOf(DeriveOptions).after_log
def derive(logs: Source, **options: Any) -> pl.DataFrame:
    """Make standard candidates from a training log, as a long policy table.

    They rest on the mean reward per position and action, and per segment with `by=`. Rows are
    weighted by 1/propensity, so that the logger's preferences do not bias it, and a cell with no
    rows gets the lowest reward. If no event repeats an item, nor do they. `output=` names a file
    to write.
    """
    parsed = parse_options(DeriveOptions, options)
    with unchanged(logs) as watch:
        log = open_log(logs, parsed, "the training log")
        watch(log.table.paths)
        log.require_plain_goal("derive")
        log.require_propensities("derive")
        if parsed.output:
            check_table_outputs([Path(parsed.output)], log.table.paths)
        policies = _derive(log, parsed)
    if parsed.output:
        write_table(policies, Path(parsed.output))
    return policies


def _derive(log: Log, parsed: DeriveOptions) -> pl.DataFrame:
    segment = segment_column(log, parsed.by)
    keys = [*segment, *(["position"] if "position" in log.roles else [])]
    with start_engine(parsed) as engine:
        profile = profile_log(engine, log, parsed.by)
        require_usable(log, profile)
        tally = engine.fold(
            "Tabulating", log.scan(extra=segment), partial(_tally, log.missing_reward, keys)
        )
        record = take_fingerprint(engine, _without_made_up_events(log), profile).to_json()
        is_distinct = _shows_distinct_items(engine, log)
    assert tally is not None
    if unusable := profile.rows - profile.used_rows:
        warnings.warn(f"left out {count(unusable, 'unusable row')} of {log.name}.", stacklevel=3)
    grid, counts, rewards = _reward_table(tally, keys, profile.reward.span.low)
    slate = _slates(grid, rewards.shape[1]) if is_distinct else None
    grid = grid.rename(_names(log, segment))
    return pl.concat(
        _rows(name, grid, probabilities, record)
        for name, probabilities in dict(_policies(counts, rewards, slate, parsed)).items()
    )


def _shows_distinct_items(engine: Engine, log: Log) -> bool:
    """Whether the log has slates, and none repeats an item other than by being logged twice."""
    if not {"event_id", "position"} <= set(log.roles):
        return False
    by_item = replace(log, roles=log.roles | {"position": log.roles["action"]})
    repeats = find_duplicates(engine, by_item).repeats.count
    return not repeats or repeats <= find_duplicates(engine, log).repeats.count


def _without_made_up_events(log: Log) -> Log:
    """Row numbers change with a filter, so they must not pass for ids that can clear a log."""
    roles = {role: name for role, name in log.roles.items() if name != log.impression_row}
    return replace(log, roles=roles)


def _slates(grid: pl.DataFrame, actions: int) -> Ints | None:
    """The number of each key's segment; `None` if there are too few actions to fill a slate."""
    keys = grid.gather_every(actions)
    slate = np.zeros(len(keys), np.int64)
    if SEGMENT in keys.columns:
        slate += keys[SEGMENT].rle_id().to_numpy()
    return slate if np.bincount(slate).max() <= actions else None


def _policies(
    counts: Floats, rewards: Floats, slate: Ints | None, options: DeriveOptions
) -> Iterator[tuple[str, Floats]]:
    """Each has a row per key and a column per action. Keys of one `slate` share the actions."""
    uniform = np.full(rewards.shape, 1 / rewards.shape[1])
    behind = rewards - rewards.max(axis=1, keepdims=True)
    # Equal means differ in their last digits.
    greedy = _fill(partial(_best, tolerance=1e-12 * np.abs(rewards).max()), rewards, slate)
    for kind in options.policy:
        if kind == "uniform":
            yield UNIFORM, uniform
        elif kind == "marginal":
            yield kind, _fill(_in_proportion, counts + options.smoothing, slate)
        elif kind == "greedy":
            yield kind, greedy
        elif kind == "epsilon-greedy":
            for epsilon in options.epsilon:
                yield f"epsilon_greedy_{epsilon:g}", (1 - epsilon) * greedy + epsilon * uniform
        else:
            for temperature in options.temperature:
                softmax = partial(_in_proportion, temperature=temperature)
                yield f"softmax_{temperature:g}", _fill(softmax, behind, slate)


def _fill(choose: Callable[[Floats, Floats], Floats], scores: Floats, slate: Ints | None) -> Floats:
    """Position by position, each within the room that those above it leave each action."""
    if slate is None:
        return choose(scores, np.ones(scores.shape))
    depth = np.arange(len(slate)) - slate.searchsorted(slate)
    room, shares = np.ones((slate.max() + 1, scores.shape[1])), np.zeros(scores.shape)
    for keys in (depth == level for level in range(depth.max() + 1)):
        shares[keys] = choose(scores[keys], room[slate[keys]])
        room[slate[keys]] -= shares[keys]
        room[room < _NO_ROOM] = 0
    return shares


def _best(rewards: Floats, room: Floats, tolerance: float) -> Floats:
    """Of tied actions, the first wins."""
    rewards = np.where(room > 0, rewards, -np.inf)
    tied = rewards - rewards.max(axis=1, keepdims=True) >= -tolerance
    return np.where(tied & (tied.cumsum(axis=1) == 1), 1.0, 0.0)


def _in_proportion(scores: Floats, room: Floats, temperature: float | None = None) -> Floats:
    """To the scores, or to their softmax. What an action has no room for goes to the others."""
    is_full = room == 0
    while True:
        weights = np.where(is_full, 0, scores)
        if temperature is not None:
            best = np.where(is_full, scores.min(), scores).max(axis=1, keepdims=True)
            weights = np.exp(np.where(is_full, -np.inf, scores - best) / temperature)
        # Where only actions that were never shown have room, they share alike.
        weights = np.where(weights.any(axis=1, keepdims=True), weights, ~is_full)
        left = 1 - (room * is_full).sum(axis=1, keepdims=True)
        shares = np.where(is_full, room, left * _normalised(weights))
        if not (is_over := shares > room + _NO_ROOM).any():
            return shares
        is_full |= is_over


def _normalised(scores: Floats) -> Floats:
    shares: Floats = scores / scores.sum(axis=1, keepdims=True)
    return shares


def _tally(missing_reward: float | None, keys: Sequence[str], frame: pl.DataFrame) -> Tally:
    """Per key and action: the rows, their inverse propensities, and their weighted rewards."""
    batch = Batch(frame, missing_reward).usable()
    codes = [batch.codes(column) for column in (*keys, "action")]
    cells, cell = Index.of(combine(codes, len(batch)))
    weight = batch.row_weight / batch.propensity
    sums = [
        scatter(cell, terms, len(cells))
        for terms in (batch.row_weight, weight, weight * batch.reward)
    ]
    labels = batch.frame.select(*keys, "action")[cells.firsts]
    return Tally([column.take(cells.firsts) for column in codes], np.column_stack(sums), labels)


def _reward_table(
    tally: Tally, keys: Sequence[str], lowest: float
) -> tuple[pl.DataFrame, Floats, Floats]:
    """Every key with every action, in sorted order, and their counts and mean rewards."""
    labels = pl.DataFrame([_as_saved(column) for column in tally.labels])
    contexts, context = _sorted_distinct(labels.select(keys), combine(tally.keys[:-1], len(tally)))
    actions, action = _sorted_distinct(labels.select("action"), tally.keys[-1])
    shape = (context.max() + 1, len(actions))
    if shape[0] * shape[1] > MAX_CELLS:
        raise OpelintError(
            f"{shape[0]:,} keys times {shape[1]:,} actions are over the limit of {MAX_CELLS:,} "
            "entries per policy. Derive with fewer segments."
        )
    counts, rewards = np.zeros(shape), np.full(shape, lowest)
    counts[context, action] = tally.sums[:, 0]
    rewards[context, action] = tally.sums[:, 2] / tally.sums[:, 1]
    grid = contexts.join(actions, how="cross", maintain_order="left_right") if keys else actions
    return grid, counts, rewards


def _as_saved(ids: pl.Series) -> pl.Series:
    """Whole numbers as numbers, so that a CSV log and a Parquet log give the same table."""
    text = id_text(ids)
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.cast(pl.String).eq_missing(text).all() else text


def _sorted_distinct(labels: pl.DataFrame, codes: Ints) -> tuple[pl.DataFrame, Ints]:
    index, number = Index.of(codes)
    if not labels.width:
        return labels, number
    distinct = labels[index.firsts].with_row_index().sort(labels.columns)
    return distinct.drop("index"), np.argsort(distinct["index"].to_numpy()).take(number)


def _names(log: Log, segment: dict[str, pl.Expr]) -> dict[str, str]:
    """Keys go by their names in the log, so that they join without options."""
    names = {"position": log.roles["position"]} if "position" in log.roles else {}
    if segment:
        names[SEGMENT] = column = segment[SEGMENT].meta.output_name()
        if column in ("policy", "probability", "action", *log.roles.values()):
            raise OpelintError(f"--by cannot be '{column}', which has another role. Rename it.")
    return names


def _rows(name: str, grid: pl.DataFrame, probabilities: Floats, record: str) -> pl.DataFrame:
    rows = grid.select(pl.lit(name).alias("policy"), pl.all(), probability=probabilities.ravel())
    # The record is long, so only a policy's first row holds it. Uniform is fitted on nothing.
    first = (pl.int_range(pl.len()) == 0) & (name != UNIFORM)
    rows = rows.filter(pl.col("probability") > 0)
    return rows.with_columns(pl.when(first).then(pl.lit(record)).alias(TRAINED_ON))
