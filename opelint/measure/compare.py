"""The one function behind every comparison of a policy with a baseline."""

from dataclasses import dataclass, replace

from opelint.diagnose import overlap
from opelint.diagnose.support import measure_support, support_allowance
from opelint.estimate.control_variate import MIN_R2
from opelint.estimate.lift import lifts
from opelint.estimate.means import WeightedMean
from opelint.estimate.setup import WHOLE
from opelint.estimate.terms import LOGGER
from opelint.estimate.value import ALPHA, Allowance, values
from opelint.facts.interval import Interval, Overlap
from opelint.measure.passes import Passes


@dataclass(frozen=True)
class Compared:
    """A policy against a baseline, in one group of rows."""

    overlap: Overlap
    value: Interval
    lift: Interval
    ess: float
    expected_events: float
    design_effect: float
    missing_support: float
    doubtful_support: float
    support_is_exact: bool


def compare(
    passes: Passes, policy: str, logged_only: bool, grouping: str = WHOLE, rivals: float = 1
) -> list[Compared]:
    """One for each group. The lifts share their error rate among candidates and groups."""
    mean = passes.summary.mean(policy, grouping)
    tests = len(passes.tables) * mean.table.definition.groups
    ess, effect, units = mean.effective_size, mean.design_effect, mean.effective_units
    events = overlap.expected_events(mean, ess, effect)
    unseen_actions = len(passes.summary.audits[policy].unseen)
    support = measure_support(mean, events, unseen_actions, not logged_only, tests)
    unsupported = support_allowance(mean, support.doubtful)
    # Beside a value's own error this one is usually slight, so the two add in quadrature.
    inexact = passes.inexact(mean.error(), grouping).as_variance()
    found = zip(
        values(mean, passes.scale, unsupported + inexact, rivals),
        _lifts(passes, mean, grouping, unsupported, ALPHA / tests),
        strict=True,
    )
    return [
        Compared(
            overlap=overlap.grade(ess[at], events[at], support.missing[at], units[at]),
            value=value,
            lift=lift,
            ess=ess.item(at),
            expected_events=events.item(at),
            design_effect=effect.item(at),
            missing_support=support.missing.item(at),
            doubtful_support=support.doubtful.item(at),
            support_is_exact=support.is_exact,
        )
        for at, (value, lift) in enumerate(found)
    ]


def _lifts(
    passes: Passes, mean: WeightedMean, grouping: str, unsupported: Allowance, alpha: float
) -> list[Interval]:
    """Narrowed by the candidate's control variate, as far as that can be trusted."""

    def of(metric: str) -> list[Interval]:
        own = replace(mean, metric=metric)
        inexact = passes.inexact(own.error(), grouping)
        return lifts(own, own.of(LOGGER), passes.scale, unsupported + inexact, alpha)

    control = passes.controls.get(mean.policy)
    if control is None or passes.leak or not control.r2 >= MIN_R2:
        return of(mean.metric)
    if not control.is_suspect:
        return of(control.metric)
    return [
        Interval(plain.estimate, min(plain.low, narrow.low), max(plain.high, narrow.high))
        for plain, narrow in zip(of(mean.metric), of(control.metric), strict=True)
    ]
