"""`opelint.plan`"""

import math
from typing import Any

import numpy as np

from opelint import __version__
from opelint.api.check import examine
from opelint.decide.plan import Plan, plan_candidate
from opelint.errors import OpelintError
from opelint.inputs.sources import Source
from opelint.options.check import MIN_RESAMPLES, CheckOptions
from opelint.options.config import parse_options, shared_with_check
from opelint.options.plan import PlanOptions
from opelint.planning.advice import outlook
from opelint.planning.planner import Planner


def plan(logs: Source, policies: Source = None, **options: Any) -> Plan:
    """Say what it would take to get an answer on each candidate.

    That is more rows, more exploration, a smaller step or an A/B test. The options are those of
    `opelint plan --help`, with underscores: `plan(logs, policies, lift="5%", days=14)`.
    """
    parsed = parse_options(PlanOptions, options)
    lift = parsed.relative_lift()
    if parsed.rows and parsed.days:
        raise OpelintError("give --rows or --days, not both.")
    shared = {name: getattr(parsed, name) for name in shared_with_check(PlanOptions)}
    # Plans rest on the headline, which needs no resamples.
    report, passes = examine(logs, policies, CheckOptions(**shared, resamples=MIN_RESAMPLES))
    log = report.log
    if not report.policies:
        raise OpelintError("a plan needs candidates. Give a policy file, or --uniform.")
    if parsed.days and math.isnan(log.rows_per_day):
        raise OpelintError(
            f"--days needs the log's rate, and {log.source} has no timestamps that span any time. "
            "Name them with --timestamp, or give --rows."
        )
    within = (
        max(1, int(parsed.days * log.rows_per_day)) if parsed.days else parsed.rows or log.used_rows
    )
    plans = {}
    with np.errstate(all="ignore"):
        for name, policy in report.policies.items():
            planner = Planner(passes, log, policy, len(report.policies), lift, parsed.power)
            decided = policy.verdict in ("better", "worse")
            summary = f"{policy.reason} {policy.next_step}" if decided else outlook(planner)
            plans[name] = plan_candidate(planner, policy, summary, within)
    return Plan(
        version=__version__,
        source=log.source,
        rows=log.rows,
        used_rows=log.used_rows,
        mean_reward=log.mean_reward,
        rows_per_day=log.rows_per_day,
        within_rows=within,
        lift=lift,
        power=parsed.power,
        policies=plans,
    )
