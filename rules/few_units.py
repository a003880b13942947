"""The log holds too few independent units.

## What it checks
Whether the effective number of resampling units, (Σn)²/Σn² over the rows n of each, is at least
`min_units`. Below 30 the overlap is weak, whatever the setting. A unit with over `max_share` of
the rows, and ten times the mean unit's, is named; that alone is a warning.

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
from opelint.words import figure, percent

FAR_ABOVE_USUAL = 10
"""Times the mean unit's rows. A judgement: ordinary heavy users should not be named."""


# A judgement: a unit with a twentieth of the rows can move a lift on its own.
@rule("OVL005", "error", caused_by=BROKEN_LOG, reads_weights=True)
def few_units(
    evidence: Evidence, *, min_units: float = MIN_UNITS, max_share: float = 0.05
) -> Iterator[Problem]:
    require_rows(evidence)
    log, busiest = evidence.log, evidence.log.busiest_unit
    too_few = log.effective_units < min_units
    message = (
        f"The effective number of independent units is {figure(log.effective_units, 2)} "
        f"(limit {figure(min_units)}), resampled by '{log.unit}'."
    )
    if busiest and busiest.share > max(max_share, FAR_ABOVE_USUAL / log.units):
        yield Problem(
            f"One '{log.unit}', '{busiest.name}', has {percent(busiest.share)} of the rows. "
            + message,
            "If it is a crawler or a test account, remove its rows; if it is a placeholder for "
            "visitors, leave it empty.",
            severity="error" if too_few else "warning",
        )
    elif too_few and log.units >= 2 * min_units:
        yield Problem(
            message, "A few ids hold most rows: leave placeholder ids empty, and remove bots."
        )
    elif too_few:
        yield Problem(message, "Use a longer log, with more users.")
