"""A log prepared for replay: in time order, with acceptance probabilities that make it uniform."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.index import Index
from opelint.errors import OpelintError
from opelint.inputs.columns import recognise, require
from opelint.inputs.ids import MISSING
from opelint.inputs.log import RAW, Log
from opelint.inputs.scan import ROW
from opelint.inputs.table import named
from opelint.lab.bandits.base import BanditProblem, Features
from opelint.lab.bandits.config import BanditConfig
from opelint.lab.bandits.priors import prior_for
from opelint.lab.numbering import number_ids
from opelint.models.features import Encoder, Feature, choose_features
from opelint.options.lab import MAX_SLOTS, HistoryOptions
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.words import count, figure, percent

MAX_ROWS = 50_000_000
MAX_ACTIONS = 50_000
MAX_CATEGORIES = 100
MAX_CELLS = 2**30
LEAST_ACCEPTANCE = 0.5
"""Below this share of rows kept, a lack of rows is blamed on the logger and not on a short log.

A floor of this share of the uniform propensity keeps about as many, and so is the one suggested.
"""


@dataclass(frozen=True)
class History:
    """A log's usable rows in time order. To a bandit, row i is user i."""

    source: str
    problem: BanditProblem
    action_names: pl.Series
    rows: Ints
    """Their numbers in the file."""
    actions: Ints
    slots: Ints
    rewards: Floats
    propensities: Floats
    row_weights: Floats
    acceptance: Floats
    """Rejection sampling's probability of learning from a row if the bandit matches it."""
    known_from: Ints
    """The first row whose choice may depend on this row's reward."""
    notes: tuple[str, ...]
    leaders: Ints | None = None
    """In a log of slates, the first row of each row's event. Its slate serves them all."""
    slot_keys: pl.DataFrame | None = None
    """In a log of impressions, the `row` and position that each of `rows` stands for."""

    def __len__(self) -> int:
        return len(self.rows)


def read_history(log: Log, options: HistoryOptions, configs: list[BanditConfig]) -> History:
    if log.table.height > MAX_ROWS:
        raise OpelintError(f"{log.name} has over {MAX_ROWS:,} rows. Replay a shorter period.")
    segment = _segment_column(log, options, configs)
    features = _feature_columns(log, options, configs)
    extra = segment | {feature.alias: feature.column(log.table) for feature in features}
    if log.impression_row:
        extra[RAW + ROW] = named(log.impression_row)
    scan = log.scan(["timestamp", "served_action", "available_actions"], extra)
    log.require_plain_goal("a bandit")
    log.require_propensities("a bandit")
    whole = Batch(scan.collect(), log.missing_reward)
    frame = whole.usable().frame
    if frame.is_empty():
        raise OpelintError(f"{log.name} has no usable row. `opelint check` on it says why.")
    if "timestamp" in log.roles:
        frame = frame.sort("timestamp", maintain_order=True)
    batch = Batch(frame, log.missing_reward)
    _check_one_catalogue(batch, log)

    actions, action_names = number_ids(frame["action"])
    slots, segments = (
        number_ids(frame[column])[0] if batch.has(column) else np.zeros(len(batch), np.int64)
        for column in ("position", "segment")
    )
    if (leaders := _leaders(batch)) is not None:
        segments = segments[leaders]
    contexts, prior = _contexts(batch, features), prior_for(action_names, options)
    problem = BanditProblem(len(action_names), int(slots.max()) + 1, contexts, segments, prior)
    _check_problem(problem, batch, log, configs)

    row_weights = batch.row_weight
    acceptance, correction = _rejection_sampling(
        batch, row_weights, problem, log, options.propensity_floor
    )
    doubtful, doubts = _doubtful_rows(batch, log)
    notes = [*log.table.notes, *correction, *doubts]
    if unusable := len(whole) - len(batch):
        notes.append(f"Left out: {count(unusable, 'row')} that `opelint check` cannot use either.")
    return History(
        log.name,
        problem,
        action_names,
        batch.row,
        actions,
        slots,
        batch.reward,
        batch.propensity,
        row_weights,
        np.where(doubtful, 0, acceptance),
        _known_from(batch, options.update_every),
        tuple(notes),
        leaders,
        _slot_keys(whole, log),
    )


def _leaders(batch: Batch) -> Ints | None:
    if not (batch.has("event_id") and batch.has("position")):
        return None
    codes = batch.codes("event_id")
    events, number = Index.of(codes)
    return np.where(codes == MISSING, np.arange(len(batch)), events.firsts.take(number))


def _slot_keys(whole: Batch, log: Log) -> pl.DataFrame | None:
    if log.impression_row is None:
        return None
    return whole.frame.select(pl.col(RAW + ROW).alias(ROW), "position")


def _segment_column(
    log: Log, options: HistoryOptions, configs: list[BanditConfig]
) -> dict[str, pl.Expr]:
    segmented = [config.name for config in configs if config.segmented]
    if not segmented:
        return {}
    if options.segment:
        column: str | None = require(log.table, options.segment, "--segment")
    else:
        column = recognise(log.table, ["segment"], "Choose one with --segment.")
    if column is None:
        raise OpelintError(f"{segmented[0]} needs segments. Name their column with --segment.")
    outcomes = [log.roles.get(role) for role in ("action", "reward", "propensity", "served_action")]
    if column in outcomes or log.table.schema[column].is_nested():
        raise OpelintError(
            f"{log.name}: '{column}' cannot be the --segment, which is one value per row that is "
            "known before the action is chosen."
        )
    return {"segment": named(column)}


def _feature_columns(
    log: Log, options: HistoryOptions, configs: list[BanditConfig]
) -> list[Feature]:
    contextual = [config.name for config in configs if config.contextual]
    if contextual and not options.features:
        raise OpelintError(f"{contextual[0]} needs features. Name their columns with --features.")
    return choose_features(log, options.features) if contextual else []


def _contexts(batch: Batch, features: list[Feature]) -> Features:
    """Numbers, with 0 for an empty one; an indicator per common category; and a constant."""
    kinds = [(feature.alias, feature.categorical) for feature in features]
    encoder = Encoder.fit(batch, kinds, MAX_CATEGORIES)
    starts = np.cumsum([0, *(size or 1 for size in encoder.sizes)])
    if len(batch) * starts[-1] > MAX_CELLS:
        raise OpelintError(
            f"{len(batch):,} rows of {starts[-1]:,} features would take over 4 GB. Use fewer."
        )
    contexts = np.zeros((len(batch), starts[-1] + 1), np.float32)
    for start, size, values in zip(starts, encoder.sizes, encoder.encode(batch), strict=False):
        known = np.flatnonzero(~np.isnan(values))
        if size:
            contexts[known, start + values[known].astype(np.int64)] = 1
        else:
            contexts[known, start] = values[known]
    contexts[:, -1] = 1
    return contexts


def _check_one_catalogue(batch: Batch, log: Log) -> None:
    if not batch.has("available_actions"):
        return
    if batch.frame["available_actions"].list.sort().n_unique() > 1:
        raise OpelintError(
            f"the events of {log.name} offer different actions, and these bandits choose from one "
            "catalogue. Replay the events that share one."
        )


def _check_problem(
    problem: BanditProblem, batch: Batch, log: Log, configs: list[BanditConfig]
) -> None:
    if problem.actions > MAX_ACTIONS:
        raise OpelintError(
            f"{log.name} has {problem.actions:,} actions, and the limit is {MAX_ACTIONS:,}: a "
            "bandit would hardly ever match a row. Replay groups of actions instead."
        )
    if problem.slots > min(problem.actions, MAX_SLOTS):
        raise OpelintError(
            f"{log.name} has {problem.slots:,} positions and {count(problem.actions, 'action')}. "
            f"A slate needs an action for each position, and has at most {MAX_SLOTS}."
        )
    outside = (batch.reward < 0) | (batch.reward > 1)
    for config in configs:
        config.check(problem)
        if outside.any() and config.make(problem, seed=0).needs_unit_rewards:
            first = outside.argmax()
            raise OpelintError(
                f"{config.name} needs rewards from 0 to 1, but row "
                f"{log.file_row(batch.row[first]):,} of {log.name} has {batch.reward[first]:g}. "
                "Rescale them, or use an egreedy or etc bandit."
            )


def _rejection_sampling(
    batch: Batch, row_weights: Floats, problem: BanditProblem, log: Log, floor: float
) -> tuple[Floats, list[str]]:
    """A row is accepted in proportion to its weight over its propensity.

    Every choice of the bandit then has one chance of being observed, as on a uniform log.
    """
    weights = row_weights / np.maximum(batch.propensity, floor)
    acceptance = weights / weights.max()
    notes = []
    if floored := int(np.sum(batch.propensity < floor)):
        notes.append(
            f"The propensities of {count(floored, 'row')} are below the floor of {floor:g}, so "
            "the bandits learn too little from those choices. `opelint check` is not affected."
        )
    if acceptance.min() >= 1 - PROPENSITY_TOLERANCE:
        return np.ones(len(acceptance)), notes
    expected_rows = np.sum(acceptance) / problem.actions
    if expected_rows < problem.actions and acceptance.mean() < LEAST_ACCEPTANCE:
        rarest = weights.argmax()
        raise OpelintError(
            f"{log.name} is too far from uniform to replay. Correcting for row "
            f"{log.file_row(batch.row[rarest]):,} (propensity {figure(batch.propensity[rarest])}) "
            f"leaves about {figure(expected_rows, 2)} rows to learn {problem.actions:,} actions "
            "from. Use randomised traffic, or accept some bias with "
            f"--propensity-floor {LEAST_ACCEPTANCE / problem.actions:.1g}."
        )
    share = percent(acceptance.mean())
    kept = f"The log is not uniform: to correct for that, {share} of it can teach."
    return acceptance, [kept, *notes]


def _doubtful_rows(batch: Batch, log: Log) -> tuple[Bools, list[str]]:
    """Rows that get a choice but are never learned from, and notes that say why."""
    doubts, notes = {}, []
    if batch.has("served_action"):
        doubts["where another action was served"] = batch.overridden()
    if not batch.has("timestamp"):
        notes.append("The log has no timestamp, so its rows are taken to be in time order.")
    elif (untimed := batch.frame["timestamp"].is_null()).all():
        raise OpelintError(
            f"{log.name}: column '{log.roles['timestamp']}' holds no readable time, so the order "
            "of the rows is unknown. Name another with --timestamp."
        )
    else:
        doubts["without a readable time"] = untimed.to_numpy()
    doubtful = np.zeros(len(batch), np.bool_)
    for reason, rows in doubts.items():
        doubtful |= rows
        if rows.any():
            notes.append(f"Nothing is learned from {count(rows.sum(), 'row')} {reason}.")
    return doubtful, notes


def _known_from(batch: Batch, update_every: int) -> Ints:
    """Rows of one instant or one event are all chosen before any of their rewards is known."""
    places = np.arange(len(batch))
    last = places
    for column in filter(batch.has, ("timestamp", "event_id")):
        codes = batch.codes(column)
        together = pl.DataFrame({"code": codes, "place": places})
        own_last = together.select(pl.col("place").max().over("code")).to_series().to_numpy()
        last = np.where(codes == MISSING, last, np.maximum(last, own_last))
    breaks = np.flatnonzero(np.maximum.accumulate(last) == places) + 1
    planned = np.append(np.arange(update_every, len(batch), update_every), len(batch))
    updates = breaks[np.searchsorted(breaks, planned)]
    return updates[np.searchsorted(updates, places, side="right")]
