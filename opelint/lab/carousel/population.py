"""The carousel's users and playlists: from Deezer's two files, or synthetic."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from opelint.arrays import Floats, Ints
from opelint.errors import OpelintError
from opelint.inputs.columns import is_index, plain, recognise
from opelint.inputs.log import no_rows
from opelint.inputs.scan import ROW, Scan
from opelint.inputs.sources import Source, open_table
from opelint.inputs.table import Table, named
from opelint.lab.bandits.base import Features
from opelint.lab.bandits.slates import chunks, take_best
from opelint.lab.numbering import number_ids
from opelint.options.lab import CarouselOptions
from opelint.options.log import ReadOptions
from opelint.words import count, quoted

MAX_MAGNITUDE = 1e6
MAX_CELLS = 2**29

# The shape of Deezer's 862 playlists.
DIMENSIONS = 96
BIAS_MEAN, BIAS_SPREAD = -5.4, 0.75
WEIGHT_NORM_MEDIAN, WEIGHT_NORM_LOG_SPREAD = 0.095, 0.7
# With these, and before the favourites are lifted, synthetic users match the nine published ones
# in their mean chance of a stream (0.007), in that of their best playlist (0.1) and in that of
# their best twelve (0.05).
SEGMENT_LOG_ODDS_SPREAD = 0.35
PERSONAL_SPREAD = 0.68

# Clicks per visit of random and of the best bandits, read off the rolling means in Figure 2c of
# Claffey, Ick, Ma and Turkel, "Evaluating Bandit Policies Across Datasets".
PAPER_RANDOM_CLICKS, PAPER_BEST_CLICKS = 0.09, 1.0
# Fitted to those two levels and to nothing else, by `python -m benchmarks.lab_fit`. The lifts are
# in log-odds. Deezer's most popular playlists have larger weights than ours, and so need less.
FAVOURITE_SHARE = 8 / 862
DEEZER_FAVOURITE_LIFT, SYNTHETIC_FAVOURITE_LIFT = 1.6, 1.9


@dataclass(frozen=True)
class Population:
    """A user streams a playlist that they see with probability `sigmoid(user · playlist)`."""

    users: Features
    """Each row ends with a 1, which meets the playlist's bias."""
    playlists: Features
    segments: Ints
    segment_names: pl.Series
    paths: tuple[Path, ...] = ()

    def chances(self, users: Ints, slates: Ints) -> Floats:
        """The probability of a stream in each slot of each user's slate."""
        log_odds = np.empty((*slates.shape, 1), np.float32)
        for part in chunks(len(users), slates.shape[1] * self.users.shape[1]):
            tastes = self.users.take(users[part], axis=0)[:, :, None]
            np.matmul(self.playlists.take(slates[part], axis=0), tastes, out=log_odds[part])
        return _sigmoid(log_odds[:, :, 0])

    def best_slates(self, slots: int) -> Ints:
        parts = chunks(len(self.users), len(self.playlists))
        return np.concatenate([take_best(self._log_odds(part), slots) for part in parts])

    def mean_chances(self, users: Ints) -> Floats:
        """Each playlist's probability of a stream, averaged over these users."""
        total = np.zeros(len(self.playlists))
        for part in chunks(len(users), len(self.playlists)):
            total += _sigmoid(self._log_odds(users[part])).sum(axis=0)
        return total / len(users)

    def _log_odds(self, users: Ints | slice) -> Features:
        return self.users[users] @ self.playlists.T


def _sigmoid(log_odds: Features) -> Floats:
    with np.errstate(over="ignore"):
        odds_against: Floats = np.exp(-log_odds, dtype=np.float64)
    return 1 / (1 + odds_against)


def load_population(options: CarouselOptions) -> Population:
    # Streams of its own, also when the run has the same seed.
    playlist_rng, user_rng = np.random.default_rng([options.population_seed, 2]).spawn(2)
    paths: tuple[Path, ...] = ()
    if options.playlist_features is not None:
        table = _open(options.playlist_features, "the playlists")
        columns = _playlist_columns(table)
        playlists, paths, lift = _matrix(table, columns), table.paths, DEEZER_FAVOURITE_LIFT
    elif options.user_features is not None:
        raise OpelintError("--user-features needs the --playlist-features that go with it.")
    else:
        playlists = _synthetic_playlists(options.playlists, playlist_rng)
        lift = SYNTHETIC_FAVOURITE_LIFT
    if options.user_features is None:
        users, segments = _synthetic_users(playlists, options, user_rng)
        playlists = with_favourites(playlists, lift)
    else:
        table = _open(options.user_features, "the users")
        users, segments = _read_users(table, columns[:-1])
        paths += table.paths
    return Population(users, playlists, *number_ids(segments), paths)


def with_favourites(playlists: Features, lift: float, share: float = FAVOURITE_SHARE) -> Features:
    """Synthetic users all favour the playlists with the highest bias.

    Their own tastes average to nothing, so a taste that they share belongs in the bias.
    """
    size = max(round(share * len(playlists)), 1)
    lifted = playlists.copy()
    lifted[np.argsort(-playlists[:, -1], kind="stable")[:size], -1] += lift
    return lifted


def _open(source: Source, what: str) -> Table:
    table = open_table(source, ReadOptions(), what=what)
    if table.height == 0:
        raise no_rows(table)
    return table


def _playlist_columns(table: Table) -> list[str]:
    """The weights, then the bias: the one column that is not a `dim_N`, or else the last."""
    columns = [name for name in table.schema if not is_index(name)]
    weights = [name for name in columns if re.fullmatch(r"dim\d+", plain(name))]
    if len(weights) in (0, len(columns)):
        weights = columns[:-1]
    others = [name for name in columns if name not in weights]
    if not weights or len(others) > 1 or "segment" in map(plain, columns):
        raise OpelintError(
            f"{table.name} does not look like --playlist-features, whose columns are the weights "
            f"dim_0, dim_1, ... and one more for the bias. It has {quoted(others + weights)}."
        )
    return weights + others


def _read_users(table: Table, weights: Sequence[str]) -> tuple[Features, pl.Series]:
    """Columns meet the playlists' weights by name if they can, and otherwise in order."""
    segment = recognise(table, ["segment"], "Rename or drop one.")
    columns = [name for name in table.schema if name != segment and not is_index(name)]
    by_name = {plain(name): name for name in columns}
    if all(plain(name) in by_name for name in weights):
        columns = [by_name[plain(name)] for name in weights]
    if len(columns) != len(weights):
        raise OpelintError(
            f"{table.name} has {count(len(columns), 'column')} beside 'segment', but the playlists "
            f"have {count(len(weights), 'weight')} before their bias. The two must agree."
        )
    users = _matrix(table, columns, bias=pl.lit(1, pl.Float32))
    if segment is None:
        return users, pl.zeros(len(users), pl.Int64, eager=True)
    return users, Scan(table, {"segment": named(segment)}).collect()["segment"]


def _matrix(table: Table, columns: Sequence[str], **more: pl.Expr) -> Features:
    numbers = {str(i): table.number(name).cast(pl.Float32) for i, name in enumerate(columns)}
    values: Features = Scan(table, numbers | more).collect().drop(ROW).to_numpy(order="c")
    if not -MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(values) <= MAX_MAGNITUDE))[0]
        raise OpelintError(
            f"{table.name}: column '{columns[column]}' needs a number within "
            f"±{MAX_MAGNITUDE:,.0f} in row {row + 1:,}."
        )
    return values


def _synthetic_playlists(size: int, rng: np.random.Generator) -> Features:
    norms = WEIGHT_NORM_MEDIAN * rng.lognormal(0, WEIGHT_NORM_LOG_SPREAD, (size, 1))
    weights = rng.standard_normal((size, DIMENSIONS)) * norms / np.sqrt(DIMENSIONS)
    bias = rng.normal(BIAS_MEAN, BIAS_SPREAD, (size, 1))
    return np.hstack([weights, bias]).astype(np.float32)


def _synthetic_users(
    playlists: Features, options: CarouselOptions, rng: np.random.Generator
) -> tuple[Features, pl.Series]:
    """A segment's taste is a random blend of the playlists; its users scatter around it."""
    width = playlists.shape[1]
    if options.users * width > MAX_CELLS:
        raise OpelintError(f"{options.users:,} users of {width:,} numbers take over 2 GB.")
    weights = playlists[:, :-1].astype(np.float64)
    blends = (rng.standard_normal(len(weights)) for _ in range(options.segments))
    tastes = np.array([blend @ weights for blend in blends])
    spread = np.sqrt(np.sum(tastes @ (weights.T @ weights) * tastes) / len(weights) / len(tastes))
    tastes *= SEGMENT_LOG_ODDS_SPREAD / (spread or 1)
    segments = rng.integers(options.segments, size=options.users)
    users = rng.standard_normal((options.users, width), np.float32)
    users *= PERSONAL_SPREAD
    users[:, :-1] += tastes.astype(np.float32)[segments]
    users[:, -1] = 1
    return users, pl.Series(segments)
