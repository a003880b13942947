"""The log holds too few independent units.

## What it checks
Whether the effective number of resampling units, (Σn)²/Σn² over the rows n of each, is at least
`min_units`. Below 30 the overlap is weak, whatever the setting.

## Why it matters
A million rows from ten users are ten observations. One id for all anonymous visitors, or one very
busy bot, has the same effect.

## What to do
Log more users. Leave the id of anonymous visitors empty, so that their rows count separately, and
remove bots.
"""

from collections.abc import Iterator

from opelint.facts.grades import MIN_UNITS
from opelint.lint.phrases import require_rows
from opelint.lint.rule import BROKEN_LOG, Evidence, Problem, rule
from opelint.words import figure


@rule("OVL005", "error", caused_by=BROKEN_LOG)
def few_units(evidence: Evidence, *, min_units: float = MIN_UNITS) -> Iterator[Problem]:
    require_rows(evidence)
    log = evidence.log
    if log.effective_units >= min_units:
        return
    remedy = "Use a longer log, with more users."
    if log.units >= 2 * min_units:
        remedy = "A few ids hold most rows: leave placeholder ids empty, and remove bots."
    yield Problem(
        f"The effective number of independent units is {figure(log.effective_units, 2)} "
        f"(limit {figure(min_units)}), resampled by '{log.unit}'.",
        remedy,
    )
