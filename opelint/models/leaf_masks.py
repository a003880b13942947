"""Predicting contexts × actions from trees, without walking a tree for each pair.

The idea is QuickScorer's (Lucchese and others, 2015). Each split rules out the leaves on the side
not taken, and tests either the context or the action. So a context has a bit mask of the leaves
that it allows, an action has another, and their AND leaves one bit per tree: the pair's leaf.

A mask is a row of 16-bit words. Each tree starts a new word, and takes as many as it needs.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.index import Index
from opelint.inputs.hashing import combine
from opelint.models.trees import Ensemble, Split

Masks = NDArray[np.uint16]
WORD_BITS = 16
BLOCK_WORDS = 2**16
"""Words handled at a time. Each needs about 20 bytes on the way, so a block stays in the cache."""


@dataclass(frozen=True)
class _FeatureTable:
    """The leaves that all splits on one feature allow, for each range of its values."""

    edges: Floats
    """Each range's upper end. The last is NaN, which NumPy sorts after every number."""
    masks: Masks

    @classmethod
    def of(cls, splits: Sequence[tuple[int, Split]], is_leaf: Bools) -> Self:
        """Each split comes with the bit at which its tree starts."""
        edges = np.unique(np.concatenate([[np.inf, np.nan], *(each.edges() for _, each in splits)]))
        allowed = np.tile(is_leaf, (len(edges), 1))
        for start, split in splits:
            goes_left, tree = split.goes_left(edges), allowed[:, start:]
            tree[goes_left, split.right] = False
            tree[~goes_left, split.left] = False
        return cls(edges, _pack(allowed))


class PairScorer:
    """An ensemble's predictions for any context with any of a fixed set of actions.

    Matrices hold a row per feature. The ensemble knows the context's features, then the action's.
    """

    def __init__(self, ensemble: Ensemble, context_features: int, actions: Floats) -> None:
        self._baseline, self._inverse_link = ensemble.baseline, ensemble.inverse_link
        is_leaf, values, splits = _lay_out(ensemble)
        self._all_leaves = _pack(is_leaf)
        # A 17th value of 0 is for a word without a bit, as when its tree's leaf is in another.
        self._values = np.pad(values.reshape(-1, WORD_BITS), [(0, 0), (0, 1)]).ravel()
        self._word_starts = np.arange(0, len(self._values), WORD_BITS + 1)

        tables = {feature: _FeatureTable.of(each, is_leaf) for feature, each in splits.items()}
        self._context_tables = {at: each for at, each in tables.items() if at < context_features}
        action_tables = {
            at - context_features: each for at, each in tables.items() if at >= context_features
        }
        # Actions that no split tells apart share one mask, which keeps a large catalogue small.
        codes = np.zeros(actions.shape[1], dtype=np.int64)
        for feature, table in action_tables.items():
            codes = combine([codes, table.edges.searchsorted(actions[feature])], len(codes))
        kinds, kind = Index.of(codes)
        self._kind_of_action = kind.astype(np.min_scalar_type(len(kinds)))
        self._kind_masks = self._masks(action_tables, actions, kinds.firsts)

    def context_masks(self, contexts: Floats, columns: Ints) -> Masks:
        """A row for each of the given columns of `contexts`."""
        return self._masks(self._context_tables, contexts, columns)

    def predict(self, context_masks: Masks, context: Ints, action: Ints) -> Floats:
        """For pairs of a row of `context_masks` and an action's number."""
        sums, kind = np.empty(len(context)), self._kind_of_action.take(action)
        for block in self._blocks(len(context)):
            masks = context_masks.take(context[block], axis=0)
            masks &= self._kind_masks.take(kind[block], axis=0)
            # Taking 1 from a lone bit sets all bits below it, so their count is its place.
            # A word of 0 wraps round to 16 bits.
            masks -= 1
            leaves = np.bitwise_count(masks) + self._word_starts
            np.einsum("ij->i", self._values.take(leaves), out=sums[block])
        return self._inverse_link(sums + self._baseline)

    def _masks(self, tables: dict[int, _FeatureTable], matrix: Floats, columns: Ints) -> Masks:
        masks = np.tile(self._all_leaves, (len(columns), 1))
        for feature, table in tables.items():
            ranges = table.edges.searchsorted(matrix[feature].take(columns))
            for block in self._blocks(len(columns)):
                masks[block] &= table.masks.take(ranges[block], axis=0)
        return masks

    def _blocks(self, rows: int) -> Iterator[slice]:
        step = max(1, BLOCK_WORDS // len(self._all_leaves))
        return (slice(at, at + step) for at in range(0, rows, step))


def _lay_out(ensemble: Ensemble) -> tuple[Bools, Floats, dict[int, list[tuple[int, Split]]]]:
    """Which bits are leaves, their values, and each feature's splits with their tree's start."""
    is_leaf: list[bool] = []
    values: list[float] = []
    splits = defaultdict(list)
    for tree in ensemble.trees:
        for split in tree.splits:
            splits[split.feature].append((len(values), split))
        padding = -len(tree.leaves) % WORD_BITS
        is_leaf += [True] * len(tree.leaves) + [False] * padding
        values += [*tree.leaves, *[0.0] * padding]
    return np.array(is_leaf), np.array(values), splits


def _pack(bits: Bools) -> Masks:
    return np.packbits(bits, axis=-1, bitorder="little").view("<u2").astype(np.uint16)
