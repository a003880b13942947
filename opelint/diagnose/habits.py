"""Since when the logger has been as it is now.

Its habits are three means that need no rewards, and so are precise: how sure it is of its choices,
how well those choices do in the log as a whole, and how far it agrees with the candidate.
"""

import numpy as np

from opelint.arrays import Floats
from opelint.diagnose.series import Series
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.rows import Rows, Weighed
from opelint.estimate.setup import BY_PERIOD
from opelint.estimate.terms import LOGGER, Term, TermTable

SURENESS, APPEAL, AGREEMENT = "log propensity", "appeal", "agreement"
# The limits are judgements, held against the worlds of `benchmarks/periods.py`.
MIN_CHANGE = {SURENESS: 0.05, APPEAL: 0.02, AGREEMENT: 0.02}
"""Smaller changes are taken for the traffic's. The appeal is relative to the mean reward's size."""
MIN_Z = 4
WEEKEND = 2
ABRUPT = 3
"""A step is abrupt if it is this many times the usual move between periods."""
LATEST_SHARE = 0.25
"""A logger that keeps learning is taken as it was in this share of the rows, the newest."""
IMAGINED_ROWS = 1_000
"""A rare action's appeal is pulled to the mean, or it would only repeat its own rows' rewards."""


def add_habits(table: TermTable, policy: Weighed) -> None:
    rows = policy.rows
    metric, grouping = rows.setup.reward.name, rows.groupings[BY_PERIOD]
    if Term(LOGGER, metric, SURENESS) not in table.sums:
        habits = {SURENESS: np.log(rows.batch.propensity), APPEAL: _appeal(rows)}
        table.add_sums(
            grouping, {Term(LOGGER, metric, kind): rows.u * of for kind, of in habits.items()}
        )
    table.add_sums(
        grouping, {Term(policy.name, metric, AGREEMENT): np.minimum(policy.weight, rows.u)}
    )


def _appeal(rows: Rows) -> Floats:
    cells = rows.setup.cells
    mean, size = (
        cells.reward.sum() / cells.weight.sum(),
        np.abs(cells.reward).sum() / cells.weight.sum(),
    )
    imagined = IMAGINED_ROWS * rows.setup.mean_row_weight
    appeal: Floats = (cells.reward - mean * cells.weight) / (cells.weight + imagined) / (size or 1)
    return appeal.take(rows.cell)


def logger_since(logged: WeightedMean, policies: set[str], cycle: int) -> int:
    """The first period of today's logger, from its mean of the reward by period."""
    terms = [logged.term(SURENESS), logged.term(APPEAL)]
    terms += [logged.of(policy).term(AGREEMENT) for policy in policies - {LOGGER}]
    latest = latest_share(logged)
    return max(
        _since(_series(logged, term, cycle), MIN_CHANGE[term.kind], latest) for term in terms
    )


def latest_share(logged: WeightedMean) -> int:
    """The period in which the newest quarter of the traffic begins."""
    traffic = logged.weight[:-1].cumsum()
    return int(traffic.searchsorted((1 - LATEST_SHARE) * traffic[-1], side="right"))


def _series(logged: WeightedMean, term: Term, cycle: int) -> Series:
    table = logged.table
    mean = table.total(term) / logged.weight
    errors = table.by_bucket([(1.0, term), (-mean, logged.term(WEIGHT))])
    # A period of a few rows has next to no scatter of its own to go by.
    squares = np.square(errors).sum(axis=1)
    usual = np.nansum(squares) / logged.weight.sum() * logged.weight
    return Series.of(mean, np.fmax(squares, usual) / logged.weight**2 + 1e-12, cycle)


def _since(series: Series, min_change: float, latest: int) -> int:
    since, rest, move = 0, series.with_jitter(), series.typical_move
    while abs((step := rest.best_step()).z) > MIN_Z and step.size > min_change:
        at = int(series.period.searchsorted(step.period))
        if _may_be_weekend(series, at, min_change):
            break
        is_abrupt = abs(series.value[at] - series.value[at - 1]) > ABRUPT * move
        since = max(since, step.period if is_abrupt else min(step.period, latest))
        # A logger that has changed once needs less proof that it went on.
        rest, min_change = series.between(step.period), min_change / 2
    return since


def _may_be_weekend(series: Series, at: int, min_change: float) -> bool:
    """The last day or two are weekdays that the log has not seen, and look like an earlier day."""
    phase, newest = series.period % series.cycle, series.value[at:]
    is_unseen = len(newest) <= WEEKEND and not np.isin(phase[at:], phase[:at]).any()
    return bool(
        is_unseen
        and np.abs(series.value[: at - 1] - newest.mean()).min(initial=np.inf) < min_change / 2
    )
