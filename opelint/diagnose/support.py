"""The share of a candidate's choices that a log says nothing about."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from opelint.arrays import Bools, Floats
from opelint.engine.index import ABSENT
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.rows import Rows, Weighed
from opelint.estimate.terms import LOGGER
from opelint.estimate.value import Allowance
from opelint.facts.grades import MIN_MEAN_WEIGHT
from opelint.policies.expectation import Scores
from opelint.policies.logger import Mixture
from opelint.tolerances import PROPENSITY_TOLERANCE, SUM_TOLERANCE

DEFICIT_ERRORS = 3
"""The three-sigma convention."""
HARMLESS_DEFICIT = 0.1
"""In standard errors of the value: a shortfall biases it by about its own share. A judgement: such
a bias hardly changes an interval's coverage."""
SUSPECT_ERRORS = 2
"""The usual 95%."""
RULE_OF_THREE = 3
"""What never occurs in n units has a chance of under about 3/n."""

DOUBTFUL_DEVIATIONS = 3
DOUBTFUL_MULTIPLE = 10
"""Choices that the log cannot see are taken to earn within three standard deviations of the rest,
and at most ten times as much. A judgement: the log cannot bound them, and with no bound there is no
interval."""

ON_UNSEEN, AGAINST_CERTAINTY, SUPPORTED = "on unseen", "against certainty", "supported"


@dataclass(frozen=True)
class Support:
    """Each share has an element per group."""

    missing: Floats
    """The share, where it is large and sure enough to make the overlap weak; otherwise 0."""
    doubtful: Floats
    """The share by which the intervals are widened."""
    is_exact: bool = False


def support_columns(policy: Weighed) -> Iterator[tuple[str, Floats]]:
    """The policy's probability of what the logger could, or could not, have done in each row."""
    rows, choices = policy.rows, policy.choices
    weighting = rows.setup.weighting
    if not weighting.averages_one or choices.lookup.layout.own_share:
        return
    if (outside := weighting.outside(choices)) is not None:
        yield ON_UNSEEN, rows.u * outside
        return
    if (on_unseen := rows.tables.on_unseen.get(policy.name)) is not None:
        yield ON_UNSEEN, rows.u * on_unseen.take(choices.context)
    if weighting.needs_whole_events:
        # The rest is known slot by slot, which says nothing of whole slates.
        return
    if (certain := rows.shared(_certain_rows)).any():
        yield AGAINST_CERTAINTY, (rows.u - policy.weight) * certain
    if (possible := rows.shared(_possible_actions)) and choices.lookup.layout.has_action:
        known = np.where(possible.state == ABSENT, np.nan, rows.u)
        if ABSENT not in possible.state:
            known *= choices.expected(possible)
        yield SUPPORTED, known


def _certain_rows(rows: Rows) -> Bools:
    return np.equal(rows.batch.propensity, 1)


def _possible_actions(rows: Rows) -> Scores | None:
    """As a model that predicts 1 for each action that the logger could have taken."""
    if isinstance(rows.logger, Mixture):
        return rows.logger.possible_actions()
    return rows.tables.logger.scores(rows.batch) if rows.tables.logger else None


def measure_support(
    mean: WeightedMean, events: Floats, unseen_actions: int, may_be_exact: bool, tests: int
) -> Support:
    """The chance of a false alarm is shared among `tests` candidates and groups."""
    table, total = mean.table, mean.of(LOGGER).weight

    def share(kind: str, otherwise: float) -> Floats:
        term = mean.term(kind)
        return table.total(term) / total if term in table.sums else np.full(len(total), otherwise)

    supported = share(SUPPORTED, np.nan)
    mean_weight, error = mean.mean_weight()
    # A weight that came out low by chance has too small an error too, as a Poisson count has.
    null_error = error / np.sqrt(mean_weight.clip(1e-12, 1))
    errors = -ndtri(ndtr(-DEFICIT_ERRORS) / tests)
    if may_be_exact and not np.isnan(supported).any():
        unsupported = np.maximum(1 - supported, 0)
        # The logger's distribution is only a claim, which the weights must bear out. An action
        # that was possible, and too rare to be drawn, does not contradict it.
        accounted_for = mean_weight + unsupported + share(ON_UNSEEN, 0.0)
        unexplained = deficit(accounted_for, null_error, events, errors)
        share_lost = unsupported + unexplained
        return Support(counted_deficit(share_lost), share_lost, is_exact=not unexplained.any())
    # An action that the log lacks is a gap only if it would have outweighed every row. In a
    # catalogue larger than the log, the rare actions that were seen stand for those that were not.
    on_unseen, rows_per_unit = share(ON_UNSEEN, 0.0), np.min(mean.rows / mean.effective_units)
    by_chance = RULE_OF_THREE * unseen_actions * rows_per_unit
    outweighs = np.dot(on_unseen, total) > by_chance * table.highest[mean.term(WEIGHT)].max()
    counted = np.array([share(AGAINST_CERTAINTY, 0.0), outweighs * on_unseen])
    # A propensity of 0.9996 may have been saved as 1; the mean weight then contradicts the count.
    shortfall = 1 - mean_weight
    plausible = counted <= shortfall + DEFICIT_ERRORS * error + SUM_TOLERANCE
    known = np.where(plausible, counted, 0).max(axis=0, initial=0)
    suspected = np.where(
        shortfall > np.maximum(SUSPECT_ERRORS * error, SUM_TOLERANCE), shortfall, 0
    )
    missing = deficit(mean_weight, null_error, events, errors)
    # What would be missing for a candidate on its own is allowed for in full.
    known_or_likely = np.maximum(known, deficit(mean_weight, null_error, events) * (missing == 0))
    return Support(
        np.where(missing > 0, missing, counted_deficit(known)),
        np.maximum(known_or_likely, np.minimum(suspected, PROPENSITY_TOLERANCE)),
    )


def deficit(
    mean_weight: Floats, standard_error: Floats, events: Floats, errors: float = DEFICIT_ERRORS
) -> Floats:
    """The shortfall of the mean weight from 1, where it is real and matters; elsewhere 0."""
    shortfall = 1 - mean_weight
    is_real = (mean_weight < MIN_MEAN_WEIGHT) & (shortfall > errors * standard_error)
    matters = (shortfall * np.sqrt(events) > HARMLESS_DEFICIT) | (mean_weight == 0)
    return np.where(is_real & matters, shortfall, 0.0)


def counted_deficit(share: Floats) -> Floats:
    """The same for a share that was counted, and so has no error."""
    return np.where(share > PROPENSITY_TOLERANCE, share, 0.0)


def support_allowance(mean: WeightedMean, doubtful: Floats | float) -> Allowance:
    """How far the doubtful choices can move the mean, down and up."""
    logged, reach = mean.of(LOGGER), DOUBTFUL_DEVIATIONS * np.sqrt(mean.logged_variance)
    own = np.abs(mean.estimate)
    most = DOUBTFUL_MULTIPLE * np.fmax(own, np.abs(logged.estimate))
    return Allowance(doubtful * np.fmin(own, reach), doubtful * np.fmin(most, reach))
