"""Filling many slates at once, without sorting the catalogue for each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Ints

CACHED_CELLS = 2**18


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices of a rows x width matrix that are small enough to stay in the processor's cache."""
    step = max(CACHED_CELLS // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def groups(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """Each label that occurs, with its places in their order."""
    order = labels.argsort(kind="stable")
    ordered = labels[order]
    cuts = ((ordered[1:] != ordered[:-1]).nonzero()[0] + 1).tolist()
    for start, stop in zip([0, *cuts], [*cuts, len(order)], strict=True):
        if start < stop:
            yield int(ordered[start]), order[start:stop]


def take_best(scores: NDArray[np.floating[Any]], slots: int) -> Ints:
    """The columns of each row's highest scores, best first. It overwrites those scores.

    For a dozen slots, repeated `argmax` is several times faster than `argpartition`.
    """
    rows = np.arange(len(scores))
    best = np.empty((len(scores), slots), np.int64)
    for slot in range(slots):
        best[:, slot] = columns = scores.argmax(axis=1)
        scores[rows, columns] = -np.inf
    return best


def draw_places(reach: Ints, rng: np.random.Generator) -> Ints:
    """Distinct places in a ranking, for a users x slots array of limits that rise along a row.

    Each slot takes one of the first `reach` places that no earlier slot took, all equally
    likely. Its rank among the free places is a digit of a Lehmer code, decoded from the right.
    """
    slots = reach.shape[1]
    free = reach.T - np.arange(slots)[:, None]
    places = (rng.random(free.shape) * free).astype(np.int64, order="C")
    for slot in range(slots - 2, -1, -1):
        later = places[slot + 1 :]
        later += later >= places[slot]
    return places.T


def draw_uniform(users: int, slots: int, actions: int, rng: np.random.Generator) -> Ints:
    return draw_places(np.full((users, slots), actions), rng)
