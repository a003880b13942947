"""What the figures rest on, where that is more than the log's own propensities."""

import math
from collections.abc import Iterator, Sequence

from opelint.decide.records import Candidate, ReportData
from opelint.render.standing import trusted
from opelint.render.tables import inline, lift_cell
from opelint.words import listing, quoted

MOST_WEIGHED = 2
WHOLE_LOG = (
    "Lifts rest on part of the period, but values and overlap on all of it, so they may disagree. "
    "Segments get no verdict; --since and --until check that part alone."
)


def has_stretch(report: ReportData) -> bool:
    return any(each.lift_since or each.lift_until for each in trusted(report.policies.values()))


def lines(report: ReportData, policies: Sequence[Candidate]) -> Iterator[str]:
    if has_stretch(report):
        yield WHOLE_LOG
    if fit := report.log.propensity_fit:
        yield f"The propensities are estimated from the features, on {fit.rows:,} rows."
    if logger := report.log.logger:
        mixture = "the mixture of " * (len(logger.names) > 1)
        yield f"The propensities are those of {mixture}{quoted(logger.names)}."
    yield from [_weighting(each) for each in policies if each.lift_by_weighting][:MOST_WEIGHED]


def _weighting(policy: Candidate) -> str:
    size = policy.goal.baseline_value.size
    others = [
        f"{inline(lift_cell(lift, lift.scaled(1 / size)))} "
        + (f"at {name}" if policy.blur else f"as '{name}'")
        for name, lift in policy.lift_by_weighting.items()
        if not math.isnan(lift.low)
    ]
    text = f"The slates of '{policy.name}' are weighed as '{policy.weighting}'"
    if policy.blur:
        text = f"'{policy.name}' is judged at {policy.weighting}"
    return text + f"; its lift would be {listing(others)}" * bool(others) + "."
