"""A policy's value under a reward model: Σ π(a|x)·q(x, a), over the actions that it can take."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from opelint.arrays import Floats, Ints
from opelint.engine.grouping import is_ascending

BLOCK = 2**16
"""Predictions are made this many at a time, to stay in the cache."""


@dataclass(eq=False)
class Scores:
    """A reward model's view of a batch."""

    source: str
    state: Ints
    """Rows in the same state get the same predictions."""
    logged: Floats
    """The prediction for each row's own action."""
    number: Callable[[Ints], Ints]
    """The model's numbers for action codes."""
    predict: Callable[[Ints, Ints], Floats]
    """Predictions for states and action numbers, which broadcast; NaN where there is none."""


class NoPredictionError(Exception):
    """Its arguments are the case and the action's number."""


@dataclass
class ActionLists:
    """Each context's entries that have any probability, side by side."""

    starts: Ints | None
    """`None` where each context has at most one entry, which then has the context's number."""
    lengths: NDArray[np.signedinteger]
    actions: Ints
    values: Floats
    """A row per policy."""

    @classmethod
    def of(cls, contexts: int, context: Ints, action: Ints, values: Floats) -> Self:
        """From each entry's context, action and values, and a last column of values for none."""
        live = np.asarray(values.any(axis=0))
        if len(context) == contexts:
            return cls(None, live.view(np.int8), action, values)
        if not (live[:-1].all() and is_ascending(context)):
            order = np.flatnonzero(live)
            order = order.take(np.argsort(context.take(order), kind="stable"))
            context, action, values = context.take(order), action.take(order), values.take(order, 1)
        starts = context.searchsorted(np.arange(contexts + 1))
        return cls(starts, np.diff(starts, append=len(context)), action, values)

    def expected(
        self, context: Ints, state: Ints, numbers: Ints, scores: Scores, policies: slice
    ) -> Floats:
        """A row per policy and a column per case. `numbers` are the model's for the actions."""
        expected = np.zeros((len(self.values[policies]), len(context)))
        for cases, entries in self._blocks(context):
            actions = self.actions.take(entries)
            predictions = scores.predict(state.take(cases)[:, None], numbers.take(actions))
            if np.isnan(predictions.sum()):
                at, column = np.argwhere(np.isnan(predictions))[0]
                raise NoPredictionError(int(cases[at]), int(actions[at % len(actions), column]))
            for sums, values in zip(expected, self.values[policies], strict=True):
                sums[cases] = np.einsum("ij,ij->i", values.take(entries), predictions)
        return expected

    def _blocks(self, context: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Cases with equally long lists, and their entries: one row of them if they share it."""
        lengths = self.lengths.take(context)
        starts = context if self.starts is None else self.starts.take(context)
        for length in (np.flatnonzero(np.bincount(lengths)[1:]) + 1).tolist():
            cases, step = np.flatnonzero(lengths == length), max(1, BLOCK // length)
            if len(self.lengths) * step < len(cases):
                cases = cases.take(np.argsort(context.take(cases), kind="stable"))
            for at in range(0, len(cases), step):
                first = starts.take(cases[at : at + step])
                first = first[:1] if (first == first[0]).all() else first
                yield cases[at : at + step], first[:, None] + np.arange(length)
