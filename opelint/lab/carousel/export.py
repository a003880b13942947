"""A log for `check` from the carousel, with candidates whose true values are known.

A bandit's probabilities have no closed form. So each is frozen as a pool of slates drawn from
it, and the frozen policy *is* a draw from that pool: its propensities and value are exact.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.inputs.writing import write_table
from opelint.lab.bandits.base import Bandit
from opelint.lab.bandits.ranked import Random
from opelint.lab.bandits.slates import chunks, draw_uniform, groups
from opelint.lab.carousel.simulator import Carousel
from opelint.lab.folders import clear_folder
from opelint.options.lab import SimulateOptions
from opelint.output import write_text

POOL_SLATES = 20_000
SEGMENT_POOL_SLATES = 100_000
"""Shared out among the segments."""

LOG, TRUTH = "logs.parquet", "truth.json"
POLICY_FILES = {"segment": "policies.parquet", "user": "personal-policies.parquet"}
FILES = (LOG, *POLICY_FILES.values(), TRUTH)


@dataclass(frozen=True)
class Export:
    log: str
    policies: list[str]
    rows: int
    logger_value: float
    values: dict[str, float]
    """Each frozen bandit's true mean reward per row of the log."""


@dataclass(frozen=True)
class FrozenPolicy:
    context: str
    keys: Ints
    """Each user's row of `pool`."""
    pool: Ints
    """Keys x slates x slots, holding only the slots that are always seen."""

    def draw(self, users: Ints, rng: np.random.Generator) -> Ints:
        return self.pool[self.keys[users], rng.integers(self.pool.shape[1], size=len(users))]

    def table(self) -> pl.DataFrame:
        keys, slates, slots = self.pool.shape
        cells = {
            "key": np.repeat(np.arange(keys), slates * slots),
            "position": np.tile(np.arange(1, slots + 1), keys * slates),
            "action": self.pool.ravel(),
        }
        times = pl.DataFrame(cells).group_by(*cells).agg(probability=pl.len() / slates)
        return times.sort(*cells)


def freeze(bandit: Bandit, carousel: Carousel, rng: np.random.Generator) -> FrozenPolicy:
    segments, actions = carousel.population.segments, carousel.problem.actions
    if isinstance(bandit, Random):
        # Every rotation of the catalogue: exactly uniform, which a drawn pool would not be.
        rotations = (np.arange(actions)[:, None] + np.arange(carousel.sure_slots)) % actions
        return FrozenPolicy(bandit.context, np.zeros_like(segments), rotations[None])
    keys, slates = {
        "none": (np.zeros_like(segments), POOL_SLATES),
        "segment": (segments, min(POOL_SLATES, -(-SEGMENT_POOL_SLATES // (segments.max() + 1)))),
        "user": (np.arange(len(segments)), 1),
    }[bandit.context]
    _, members = np.unique(keys, return_index=True)
    pool = carousel.display(bandit.choose(members.repeat(slates)), rng)[:, : carousel.sure_slots]
    return FrozenPolicy(bandit.context, keys, pool.reshape(len(members), slates, -1).copy())


def export(
    carousel: Carousel,
    candidates: Mapping[str, FrozenPolicy],
    logger: FrozenPolicy | None,
    options: SimulateOptions,
    folder: Path,
) -> Export:
    """Fresh traffic, which no candidate has learned from."""
    population = carousel.population
    by_segment = np.array([population.mean_chances(own) for _, own in groups(population.segments)])
    values = {name: _value(frozen, carousel, by_segment) for name, frozen in candidates.items()}
    logger_value = float(by_segment.mean(axis=1)[population.segments].mean())
    if logger:
        own = _value(logger, carousel, by_segment)
        logger_value = own + options.exploration * (logger_value - own)

    log = _log(carousel, logger, options)
    tables: dict[str, list[pl.DataFrame]] = {key: [] for key in POLICY_FILES}
    for name, frozen in candidates.items():
        key, table = _policy(frozen, carousel, log)
        tables[key].append(table.select(pl.lit(name).alias("policy"), pl.all()))
    clear_folder(folder, FILES)
    write_table(log, folder / LOG)
    files = {folder / POLICY_FILES[key]: own for key, own in tables.items() if own}
    for path, parts in files.items():
        write_table(pl.concat(parts), path)
    truth = {"format": 1, "logger": logger_value, "policies": values}
    write_text(folder / TRUTH, json.dumps(truth, indent=2) + "\n")
    return Export(str(folder / LOG), list(map(str, files)), len(log), logger_value, values)


def _value(frozen: FrozenPolicy, carousel: Carousel, by_segment: Floats) -> float:
    population = carousel.population
    if frozen.context == "user":
        return float(population.chances(frozen.keys, frozen.pool[:, 0]).mean())
    means = [
        by_segment[segment, frozen.pool[frozen.keys[own[0]]]].mean()
        for segment, own in groups(population.segments)
    ]
    return float(np.array(means)[population.segments].mean())


def _log(carousel: Carousel, logger: FrozenPolicy | None, options: SimulateOptions) -> pl.DataFrame:
    """Only the slots that are always seen: a later one is seen because it, or one after it, is
    clicked, so its rows would overstate every action."""
    rng = np.random.default_rng([options.seed, 1])
    population, slots, actions = carousel.population, carousel.sure_slots, carousel.problem.actions
    users = rng.integers(len(population.users), size=options.export_visits)
    slates = draw_uniform(len(users), slots, actions, rng)
    if logger:
        follows = np.flatnonzero(rng.random(len(users)) >= options.exploration)
        slates[follows] = logger.draw(users[follows], rng)
    clicks = np.empty(slates.shape, np.int8)
    for part in chunks(len(users), slots):
        chances = population.chances(users[part], slates[part])
        clicks[part] = rng.random(chances.shape) < chances
    users = users.repeat(slots)
    # Visits are independent draws, so the user is not the resampling unit: hence not `user_id`.
    log = pl.DataFrame(
        {
            "event_id": np.arange(1, len(slates) + 1).repeat(slots),
            "user": users,
            "segment": population.segment_names.gather(population.segments[users]),
            "position": np.tile(np.arange(1, slots + 1), len(slates)),
            "action": slates.ravel(),
            "reward": clicks.ravel(),
        }
    )
    if logger is None:
        return log.with_columns(propensity=pl.lit(1 / actions))
    keyed = log.with_columns(key=logger.keys[users])
    cell = ["key", "position", "action"]
    pooled = keyed.join(logger.table(), cell, "left", maintain_order="left")
    own, share = pooled["probability"].fill_null(0), options.exploration
    return log.with_columns(propensity=(1 - share) * own + share / actions)


def _policy(
    frozen: FrozenPolicy, carousel: Carousel, log: pl.DataFrame
) -> tuple[str, pl.DataFrame]:
    """The log's column that the policy is keyed by, and its table."""
    table = frozen.table()
    if frozen.context == "user":
        by_user = table.rename({"key": "user"})
        return "user", by_user.join(log, "user", "semi", maintain_order="left")
    names = carousel.population.segment_names
    keys = np.arange(len(names)) * (frozen.context == "segment")
    segments = pl.DataFrame({"segment": names, "key": keys})
    return "segment", segments.join(table, "key", maintain_order="left_right").drop("key")
