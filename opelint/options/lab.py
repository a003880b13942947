"""The options of the bandit lab's commands. An experiment's `dataset` takes the same names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from opelint.options.check import ESTIMATES, MODEL, OUTPUT, RUNNING, ModelOptions
from opelint.options.declare import Options, declared, option
from opelint.options.log import LogOptions

# Judgements: far beyond ordinary use, so that a slip is refused before it runs for days.
MAX_BANDITS = 100
MAX_SEEDS = 1_000
MAX_SLOTS = 100
MAX_SEED = 2**32 - 1

BANDITS = "Bandits"
POPULATION = "Population"
CAROUSEL = "Carousel"
EXPORT = "Export"


@dataclass(frozen=True, kw_only=True)
class PrintOptions(Options):
    output_format: Literal["text", "json"] = option(
        "text", "What goes to standard output.", panel=OUTPUT
    )


@dataclass(frozen=True, kw_only=True)
class JobOptions(Options):
    jobs: int | None = option(
        None, "Processes to run at once; by default one per core.", panel=RUNNING, low=1, high=256
    )


@dataclass(frozen=True, kw_only=True)
class PriorOptions(Options):
    prior: Any = option(
        None, "Alpha and beta per action, for ts_prior.", panel=BANDITS, metavar="FILE"
    )
    campaign: str | None = option(
        None, "The section of the prior file to use.", panel=BANDITS, metavar="NAME"
    )


@dataclass(frozen=True, kw_only=True)
class BanditOptions(Options):
    bandit: Sequence[str] = option(
        (),
        "A setting such as ts_naive or seg_etc_exploit, your own such as egreedy:epsilon=0.05, "
        "or all.",
        panel=BANDITS,
        metavar="NAME",
        short="-b",
    )
    seed: int = option(0, "Seed of everything random.", panel=RUNNING, low=0, high=MAX_SEED)


@dataclass(frozen=True, kw_only=True)
class HistoryOptions(PriorOptions, LogOptions):
    """How a log is put before a bandit."""

    features: Sequence[str] = option(
        (), "Log columns for linear bandits; patterns allowed.", panel=BANDITS, metavar="COLUMN"
    )
    segment: str | None = option(
        None,
        "The log column for segmented bandits; by default 'segment'.",
        panel=BANDITS,
        metavar="COLUMN",
    )
    update_every: int = option(
        1, "Learn only after each stretch of this many rows.", panel=BANDITS, low=1, high=10**12
    )
    propensity_floor: float = option(
        0.0,
        "Learn as if smaller propensities were this large: more rows, some bias.",
        panel=BANDITS,
        low=0,
        high=1,
    )


@dataclass(frozen=True, kw_only=True)
class ReplayOptions(PrintOptions, HistoryOptions, BanditOptions):
    repeats: int = option(
        1, "Replay with this many seeds and average.", panel=BANDITS, low=1, high=MAX_SEEDS
    )
    output: str | None = option(
        None, "The policy file to write.", panel=OUTPUT, metavar="FILE", short="-o"
    )


@dataclass(frozen=True, kw_only=True)
class CarouselOptions(PriorOptions):
    """The simulated world, and how long it runs."""

    playlist_features: Any = option(
        None, "Deezer's playlists; by default synthetic ones.", panel=POPULATION, metavar="FILE"
    )
    user_features: Any = option(
        None, "Deezer's users; by default synthetic ones.", panel=POPULATION, metavar="FILE"
    )
    playlists: int = option(862, "Synthetic playlists.", panel=POPULATION, low=2, high=100_000)
    users: int = option(100_000, "Synthetic users.", panel=POPULATION, low=1, high=5_000_000)
    segments: int = option(100, "Their segments.", panel=POPULATION, low=1, high=10_000)
    population_seed: int = option(
        0, "Seed of the synthetic users and playlists.", panel=POPULATION, low=0, high=MAX_SEED
    )

    batches: int = option(100, "Bandits learn after each.", panel=CAROUSEL, low=1, high=100_000)
    batch_users: int = option(
        20_000, "Users per batch, drawn with replacement.", panel=CAROUSEL, low=1, high=1_000_000
    )
    slots: int = option(12, "Playlists in a carousel.", panel=CAROUSEL, low=1, high=MAX_SLOTS)
    always_seen: int = option(
        3, "Slots seen without scrolling.", panel=CAROUSEL, low=1, high=MAX_SLOTS
    )
    cascade: Literal["first", "last", "off"] = option(
        "first", "The click at which users stop scrolling.", panel=CAROUSEL
    )
    shuffle: bool = option(False, "Shuffle the slots that are always seen.", panel=CAROUSEL)


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(PrintOptions, CarouselOptions, BanditOptions):
    export: str | None = option(
        None, "Write a log, policies and their true values for check.", panel=EXPORT, metavar="DIR"
    )
    export_visits: int = option(500_000, "Visits in that log.", panel=EXPORT, low=1, high=10**7)
    logger: str | None = option(
        None, "The bandit that writes it; by default it is random.", panel=EXPORT, metavar="NAME"
    )
    exploration: float = option(
        0.5, "The share of that bandit's carousels that are random.", panel=EXPORT, low=0, high=1
    )


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions(PrintOptions, JobOptions):
    out: str | None = option(
        None, "The folder for the results.", panel=OUTPUT, metavar="DIR", short="-o"
    )
    data: str | None = option(
        None, "Where the spec's paths start; by default its own folder.", metavar="DIR"
    )
    set: Mapping[str, Any] = option({}, "Change one of the spec's variables.", metavar="NAME=VALUE")


@dataclass(frozen=True, kw_only=True)
class BenchmarkOptions(PrintOptions, JobOptions, PriorOptions, ModelOptions):
    reward_model: Any = option("boosted", "mean, logistic or boosted.", panel=MODEL, metavar="NAME")
    mrdr: bool = option(True, "Include MRDR, which fits a model of its own.", panel=MODEL)

    policies: Any = option(
        None, "The target as a policy file, instead of --prior.", panel=BANDITS, metavar="FILE"
    )
    policy: str | None = option(
        None, "The target's name, if that file holds several.", panel=BANDITS, metavar="NAME"
    )
    uniform: bool = option(False, "The target is the uniform policy.", panel=BANDITS)

    resamples: int = option(30, "Resamples of the log.", panel=ESTIMATES, low=2, high=1_000)
    tau_sweep: Sequence[float] = option(
        (5.0, 10.0, 50.0, 100.0, 500.0, 1000.0), "Switch-DR's thresholds.", panel=ESTIMATES, low=0
    )
    shrinkage_sweep: Sequence[float] = option(
        (5.0, 10.0, 50.0, 100.0, 500.0, 1000.0), "DR-os's lambdas.", panel=ESTIMATES, low=1e-9
    )


def values_of(options: Options, base: type[Options]) -> dict[str, Any]:
    """The part of `options` that `base` declares, to hand on to `check`."""
    return {name: getattr(options, name) for name in declared(base)}
