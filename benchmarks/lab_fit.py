"""Fit the synthetic users' favourites to the paper's two levels of clicks per visit.

    python -m benchmarks.lab_fit [--playlist-features FILE]

For each number of favourites it finds the lift at which the best carousel earns the paper's
level. The fit is the number at which random then comes closest to its own. No bandit runs, so no
finding about bandits can steer it.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

from opelint.arrays import Ints
from opelint.lab.bandits.slates import draw_uniform
from opelint.lab.carousel.population import (
    DEEZER_FAVOURITE_LIFT,
    PAPER_BEST_CLICKS,
    PAPER_RANDOM_CLICKS,
    SYNTHETIC_FAVOURITE_LIFT,
    Population,
    load_population,
    with_favourites,
)
from opelint.options.lab import CarouselOptions

FITTED_SEEDS = range(4)
FAVOURITES = (2, 4, 6, 8, 10, 12)
USERS, VISITS = 2_000, 40_000
PAPER = CarouselOptions()
"""The defaults are the paper's carousel."""


def clicks_per_visit(population: Population, users: Ints, slates: Ints) -> float:
    """The expectation: past the slots that are always seen, only a first click counts."""
    sure, later = np.hsplit(population.chances(users, slates), [PAPER.always_seen])
    scrolled = (1 - sure).prod(axis=1) * (1 - (1 - later).prod(axis=1))
    return float(np.mean(sure.sum(axis=1) + scrolled))


def random_level(population: Population) -> float:
    rng = np.random.default_rng(0)
    slates = draw_uniform(VISITS, PAPER.slots, len(population.playlists), rng)
    return clicks_per_visit(population, rng.integers(len(population.users), size=VISITS), slates)


def best_level(population: Population) -> float:
    """Of the most popular playlists, which is where a context-free bandit ends."""
    everyone = np.arange(len(population.users))
    slate = np.argsort(-population.mean_chances(everyone))[: PAPER.slots]
    return clicks_per_visit(population, everyone, np.tile(slate, (len(everyone), 1)))


def fit(plain: list[Population], favourites: int) -> tuple[float, float]:
    """The lift, and random's level with it."""

    def lifted(lift: float) -> list[Population]:
        share = favourites / len(plain[0].playlists)
        return [
            replace(own, playlists=with_favourites(own.playlists, lift, share)) for own in plain
        ]

    def excess(lift: float) -> float:
        return float(np.mean([best_level(own) for own in lifted(lift)])) - PAPER_BEST_CLICKS

    lift = float(brentq(excess, 0, 8, xtol=0.005))
    return lift, float(np.mean([random_level(own) for own in lifted(lift)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--playlist-features", type=Path)
    file = parser.parse_args().playlist_features
    present = DEEZER_FAVOURITE_LIFT if file else SYNTHETIC_FAVOURITE_LIFT
    worlds = (
        load_population(CarouselOptions(playlist_features=file, users=USERS, population_seed=seed))
        for seed in FITTED_SEEDS
    )
    plain = [replace(own, playlists=with_favourites(own.playlists, -present)) for own in worlds]
    fits = {favourites: fit(plain, favourites) for favourites in FAVOURITES}
    closest = min(fits, key=lambda favourites: abs(fits[favourites][1] - PAPER_RANDOM_CLICKS))
    for favourites, (lift, level) in fits.items():
        mark = "  closest" * (favourites == closest)
        print(f"{favourites:2} favourites: lift {lift:.2f}, random earns {level:.4f}{mark}")


if __name__ == "__main__":
    main()
