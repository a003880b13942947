"""`opelint simulate`: bandits on the carousel, where their worth needs no estimator."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opelint.errors import OpelintError
from opelint.lab.bandits.config import RANDOM, BanditConfig, parse_bandits
from opelint.lab.bandits.priors import prior_paths
from opelint.lab.carousel.export import FILES, TRUTH, Export, export, freeze
from opelint.lab.carousel.performance import Performance, best_first, performance, sum_run
from opelint.lab.carousel.simulator import Carousel, Visits, open_carousel
from opelint.lab.folders import check_folder
from opelint.lab.result import LabResult, first_interval_only
from opelint.options.lab import CarouselOptions, SimulateOptions
from opelint.options.signatures import OptionsOf
from opelint.progress import advance
from opelint.render.tables import Cell, DisplayTable, figures, interval_cell
from opelint.render.text_page import TextPage
from opelint.words import count

MAX_EXPORT_ROWS = 50_000_000
MAX_POLICY_ROWS = 5_000_000


@dataclass(frozen=True)
class World:
    playlists: int
    synthetic_playlists: bool
    users: int
    synthetic_users: bool
    segments: int
    batches: int
    batch_users: int
    slots: int
    always_seen: int
    cascade: str
    shuffle: bool

    @classmethod
    def of(cls, carousel: Carousel) -> "World":
        options, population = carousel.options, carousel.population
        return cls(
            len(population.playlists),
            options.playlist_features is None,
            len(population.users),
            options.user_features is None,
            len(population.segment_names),
            options.batches,
            options.batch_users,
            options.slots,
            options.always_seen,
            options.cascade,
            options.shuffle,
        )

    @property
    def visits(self) -> int:
        return self.batches * self.batch_users

    def describe(self) -> str:
        users = count(self.users, "synthetic " * self.synthetic_users + "user")
        playlists = count(self.playlists, "synthetic " * self.synthetic_playlists + "playlist")
        sight = f"{self.always_seen} always seen, with a cascade to the {self.cascade} click"
        return (
            f"{count(self.batches, 'batch', 'batches')} of {count(self.batch_users, 'visit')} by "
            f"{users} in {count(self.segments, 'segment')}; {playlists} for "
            f"{count(self.slots, 'slot')}, {'all seen' if self.cascade == 'off' else sight}."
            + f" The first {self.always_seen} are shuffled."
            * self.shuffle
        )


@dataclass(frozen=True)
class Simulation(LabResult):
    world: World
    seed: int
    bandits: dict[str, Performance]
    export: Export | None

    def write(self, page: TextPage) -> None:
        page.paragraph(self.world.describe())
        page.table(first_interval_only(performance_table(self.bandits, seeds=1)))
        if self.export:
            page.heading(f"Exported {count(self.export.rows, 'row')}; {TRUTH} has the true values")

    def next_command(self) -> list[str]:
        return ["check", self.export.log, *self.export.policies] if self.export else []


@OptionsOf(SimulateOptions).after_inputs
def simulate(bandit: str | Iterable[str] = (), **options: Any) -> Simulation:
    """Run bandits, and always the random one, on Deezer's carousel or a synthetic one."""
    settings = SimulateOptions.parse({"bandit": bandit, **options})
    configs = with_baseline(parse_bandits(settings.bandit))
    logger = _logger(settings, configs)
    carousel = open_carousel_for(configs, settings)
    if settings.export:
        _check_export(Path(settings.export), carousel, settings)
    totals, frozen = {}, {}
    for config in configs:
        learner = config.make(carousel.problem, settings.seed)
        run = _with_progress(carousel.run(learner, settings.seed), config, carousel)
        totals[config.name] = sum_run(carousel, run)
        if settings.export:
            frozen[config.name] = freeze(learner, carousel, np.random.default_rng(settings.seed))
    world, baseline = World.of(carousel), [totals[RANDOM]]
    results = {name: performance([own], baseline, world.visits) for name, own in totals.items()}
    exported = None
    if settings.export:
        writer = frozen[logger] if logger else None
        exported = export(carousel, frozen, writer, settings, Path(settings.export))
    return Simulation(world, settings.seed, results, exported)


def open_carousel_for(configs: list[BanditConfig], options: CarouselOptions) -> Carousel:
    carousel = open_carousel(options)
    for config in configs:
        config.check(carousel.problem)
    return carousel


def with_baseline(configs: list[BanditConfig]) -> list[BanditConfig]:
    (random,) = parse_bandits([RANDOM])
    if any(config.name == RANDOM and config != random for config in configs):
        raise OpelintError(f"the name '{RANDOM}' is kept for the baseline. Choose another.")
    return [random, *(config for config in configs if config.name != RANDOM)]


def _with_progress(
    run: Iterable[Visits], config: BanditConfig, carousel: Carousel
) -> Iterator[Visits]:
    for done, visits in enumerate(run, 1):
        advance(f"Simulating {config.name}", done, carousel.options.batches)
        yield visits


def _logger(settings: SimulateOptions, configs: list[BanditConfig]) -> str | None:
    """The logger's name among `configs`, to which it is added if need be."""
    if settings.logger is None:
        return None
    if not settings.export:
        raise OpelintError("--logger writes the log of --export. Give --export DIR too.")
    names = [config.name for config in configs]
    if settings.logger in names:
        return None if settings.logger == RANDOM else settings.logger
    logger, *others = parse_bandits([settings.logger])
    if others:
        raise OpelintError("--logger names one bandit.")
    if logger.name not in names:
        configs.append(logger)
    return logger.name


def _check_export(folder: Path, carousel: Carousel, settings: SimulateOptions) -> None:
    check_folder(folder, FILES, TRUTH, [*carousel.population.paths, *prior_paths(settings)])
    if settings.export_visits * carousel.sure_slots > MAX_EXPORT_ROWS:
        raise OpelintError(f"the log would pass {MAX_EXPORT_ROWS:,} rows. Lower --export-visits.")
    cells = len(carousel.population.segment_names) * carousel.sure_slots * carousel.problem.actions
    if cells > MAX_POLICY_ROWS:
        raise OpelintError(
            f"a policy could pass {MAX_POLICY_ROWS:,} rows. Export fewer segments or playlists."
        )


def performance_table(bandits: Mapping[str, Performance], seeds: int) -> DisplayTable:
    rows = [
        [
            Cell(name),
            interval_cell(own.mean_reward),
            interval_cell(own.relative_value),
            *figures(own.regret),
        ]
        for name, own in best_first(bandits).items()
    ]
    scope = "come from the spread of the seeds" if seeds > 1 else "hold for this one run"
    notes = [
        "Mean reward is clicks per slot seen. Regret is the streams lost against each user's own "
        f"best carousel. The 95% intervals {scope}."
    ]
    return DisplayTable("Results", ["Bandit", "Mean reward", "Times random", "Regret"], rows, notes)
