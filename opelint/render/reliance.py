"""What the figures rest on, where that is more than the log's own propensities."""

import math
from collections.abc import Iterator, Sequence

from opelint.decide.report import Candidate, Report
from opelint.render.tables import inline, interval_cell
from opelint.words import listing, quoted

MOST_WEIGHED = 2


def lines(report: Report, policies: Sequence[Candidate]) -> Iterator[str]:
    if logger := report.log.logger:
        mixture = "the mixture of " * (len(logger.names) > 1)
        yield f"The propensities are those of {mixture}{quoted(logger.names)}."
    yield from [_weighting(each) for each in policies if each.lift_by_weighting][:MOST_WEIGHED]


def _weighting(policy: Candidate) -> str:
    others = [
        f"{inline(interval_cell(lift))} as '{name}'"
        for name, lift in policy.lift_by_weighting.items()
        if not math.isnan(lift.low)
    ]
    text = f"The slates of '{policy.name}' are weighed as '{policy.weighting}'"
    return text + f"; its lift would be {listing(others)}" * bool(others) + "."
