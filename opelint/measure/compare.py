"""The one function behind every comparison of a policy with a baseline."""

from dataclasses import dataclass

from opelint.diagnose import overlap
from opelint.diagnose.support import measure_support
from opelint.estimate.lift import lifts
from opelint.estimate.setup import WHOLE
from opelint.estimate.terms import LOGGER
from opelint.estimate.value import ALPHA, values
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
    passes: Passes, policy: str, logged_only: bool, grouping: str = WHOLE
) -> list[Compared]:
    """One for each group. The lifts share their error rate among candidates and groups."""
    mean, scale = passes.summary.mean(policy, grouping), passes.scale
    alpha = ALPHA / len(passes.layouts) / mean.table.definition.groups
    ess, effect, units = mean.effective_size, mean.design_effect, mean.effective_units
    events = overlap.expected_events(mean, ess, effect)
    unseen_actions = len(passes.summary.audits[policy].unseen)
    support = measure_support(mean, events, unseen_actions, not logged_only)
    found = zip(
        values(mean, scale, support.doubtful),
        lifts(mean, mean.of(LOGGER), scale, alpha, support.doubtful),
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
