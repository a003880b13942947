"""The log was not written by the policy that is named as its logger.

## What it checks
With `--logger` or `--logger-column`: whether that policy could have taken each logged action, and
whether logged propensities are within 2% of its own. They may be marginal, conditional on the slots
above, or those of the slate. It is a warning while under `negligible` of the rows differ.

## Why it matters
The propensities come from that policy. If another model, temperature or set of items was live,
every weight is wrong.

## What to do
Give the scores that were live at the time, after every filter, and the rule that was used with
`--choose`.
"""

from collections.abc import Iterator

from opelint.lint.phrases import NEGLIGIBLE, first_rows, share_of_log
from opelint.lint.rule import BROKEN_LOG, Evidence, NotRunError, Problem, rule
from opelint.words import quoted


@rule("LOG012", "error", stage="log", caused_by=BROKEN_LOG)
def wrong_logger(evidence: Evidence, *, negligible: float = NEGLIGIBLE) -> Iterator[Problem]:
    log, logger = evidence.log, evidence.log.logger
    if logger is None:
        raise NotRunError("the policy files do not describe the logger")
    if rows := logger.impossible:
        message = f"{quoted(logger.names)} could not have chosen the logged action"
    elif rows := logger.mismatched:
        message = (
            f"Column '{log.columns['propensity']}' differs from what {quoted(logger.names)} gives"
        )
    else:
        return
    yield Problem(
        f"{message} in {share_of_log(evidence, rows)}: {first_rows(rows)}.",
        "Check that its scores are those that were live, and its rule in --choose.",
        rows.rows,
        "warning" if rows.count < negligible * log.rows else "error",
    )
