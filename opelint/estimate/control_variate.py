"""Narrowing a lift with a prediction `b` of the reward that does not depend on the logged action.

Two policies' weights have the same mean in every context, so the lift of `b` is 0, and the lift of
`r − b` is that of `r`, with less noise. Both `r − b` and `b` are entered as metrics of their own.
"""

import math
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from opelint.estimate.lift import paired_error
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.rows import MetricRows, Weighed
from opelint.estimate.setup import WHOLE
from opelint.estimate.terms import LOGGER, Term, TermTable
from opelint.estimate.writer import MetricTerms

# These are judgements, held against the worlds of `benchmarks/pitfalls/leaks.py`.
MIN_R2 = 0.005
"""A prediction that explains less of the variance is not worth its risk."""
MAX_R2 = 0.9
"""What was known before a decision does not predict its reward this well; an outcome does."""
MAX_AUC = 0.99
"""Nor does it tell this well which rows will have a reward at all."""
SUSPECT_ERRORS = 2
MAX_SHIFT = 2.5
"""A prediction is suspect if its own lift is that many of its standard errors from 0, or if it
moves the estimate by this many of the narrowed lift's."""
LEAK_ALPHA = 0.001
"""The chance of accusing sound predictions, over all candidates."""


def _adjusted(policy: str) -> str:
    return f"\0reward less the prediction for {policy}"


def _predicted(policy: str) -> str:
    return f"\0prediction for {policy}"


def add_control_terms(
    tables: Mapping[str, TermTable], reward: MetricRows, policy: Weighed, baseline: Weighed | None
) -> None:
    rows, setup = policy.rows, reward.setup
    predicted = rows.context_predictions
    if rows.tables.predictions and policy.choices.lookup.layout.has_action:
        predicted = policy.direct
    if predicted is None:
        return
    b, zeros = setup.orientation.apply(predicted), {k: 0 * x for k, x in setup.centres.items()}
    for name, x, wanted in (
        (_adjusted(policy.name), reward.x - b, tables),
        (_predicted(policy.name), b, {WHOLE: tables[WHOLE]}),
    ):
        values = copy(reward)
        values.x, values.setup = x, replace(setup, name=name, centres=zeros)
        MetricTerms(wanted, values, baseline).add_candidate(policy)


@dataclass(frozen=True)
class ControlVariate:
    metric: str
    """That of the terms of `r − b`."""
    r2: float
    """The share of the reward's variance that it explains."""
    imbalance: float
    """The lift of `b` itself, in standard errors. It should be noise."""

    @classmethod
    def of(cls, mean: WeightedMean, baseline: str) -> Self | None:
        table, name = mean.table, mean.policy
        if Term(name, _adjusted(name), WEIGHT) not in table.sums:
            return None
        left, whole = (
            table.squares(WeightedMean(table, LOGGER, metric).error()).item()
            for metric in (_adjusted(name), mean.metric)
        )
        own, other = (WeightedMean(table, each, _predicted(name)) for each in (name, baseline))
        # A constant prediction differs from itself by rounding alone.
        rounding = (1e-9 * own.estimate) ** 2 + 1e-12 * whole
        error = np.sqrt(table.variance(paired_error(own, other)) + rounding)
        imbalance = np.nan_to_num((own.estimate - other.estimate) / error).item()
        return cls(_adjusted(name), float(1 - np.float64(left) / whole), abs(imbalance))

    @property
    def is_suspect(self) -> bool:
        shift = self.imbalance * math.sqrt(self.r2 / (1 - self.r2))
        return self.imbalance > SUSPECT_ERRORS or shift > MAX_SHIFT
