"""Opening the log that `check` and `plan` judge, to which alone the options of time apply."""

from dataclasses import replace

from opelint.inputs.amounts import require_densities
from opelint.inputs.log import Log, with_roles, without_propensities
from opelint.inputs.metrics import with_further_metrics
from opelint.inputs.outcome_table import open_outcomes
from opelint.inputs.outcomes import with_outcomes
from opelint.inputs.sources import Source, open_table
from opelint.inputs.time_range import narrowed, read_range
from opelint.options.check import CheckOptions
from opelint.words import flag, listing


def open_checked_log(source: Source, options: CheckOptions) -> tuple[Log, CheckOptions]:
    """Also the options, which name the goal if the outcomes gave it: other logs need the same."""
    stored = open_table(source, options, what="the log", is_log=True)
    outcomes = open_outcomes(stored, options)
    if outcomes:
        options = replace(options, reward=outcomes.goal)
    log = with_roles(
        stored, options, needs_propensities=False, awaited=outcomes.metrics if outcomes else ()
    )
    if options.bandwidth is not None:
        require_densities(log.table, log.roles, log.has_propensities, options)
        log = replace(log, has_amounts=True)
    log = without_propensities(log) if options.estimate_propensities else log
    log = replace(log, metrics=with_further_metrics(log.goal, log.table, options))
    if wanted := read_range(log, options):
        given = [flag(name) for name in ("since", "until") if getattr(options, name) is not None]
        log = replace(log, notes=(*log.notes, f"Only rows {wanted} are used ({listing(given)})."))
    if outcomes:
        return with_outcomes(log, outcomes, wanted, options.key), options
    return narrowed(log, wanted) if wanted else log, options
