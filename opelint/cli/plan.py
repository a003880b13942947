"""`opelint plan`"""

from typing import Any

import opelint
from opelint.cli.command import Logs, Policies, command, emit
from opelint.options.plan import PlanOptions


@command(PlanOptions)
def plan(logs: Logs, policies: Policies = None, *, options: dict[str, Any]) -> None:
    """Say what it would take to get an answer on each candidate.

    More rows from today's logger, more exploration, a smaller step, or the A/B test itself.
    """
    found = opelint.plan(logs, policies, **options)
    as_json = PlanOptions.parse(options).output_format == "json"
    emit(found.to_json() if as_json else found.to_text())
