"""`opelint.plan`"""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from opelint.api.pipeline import examine
from opelint.decide.plan import Plan, plan_candidate
from opelint.errors import OpelintError
from opelint.facts.plans import Aim
from opelint.inputs.sources import Source
from opelint.lint.phrases import when
from opelint.options.check import MIN_RESAMPLES, CheckOptions
from opelint.options.config import parse_options, shared_with_check
from opelint.options.plan import PlanOptions
from opelint.options.signatures import OptionsOf
from opelint.planning.advice import advice_for
from opelint.version import __version__


@OptionsOf(PlanOptions).after_log_and_policies
def plan(logs: Source, policies: Source = None, **options: Any) -> Plan:
    """Say what it would take to get an answer on each candidate.

    That is more rows, more exploration, a smaller step or an A/B test. The options are those of
    `opelint plan --help`, with underscores: `plan(logs, policies, lift="5%", days=14)`.
    """
    parsed = parse_options(PlanOptions, options)
    aim = Aim(parsed.relative_lift(), parsed.power)
    if parsed.rows and parsed.days:
        raise OpelintError("give --rows or --days, not both.")
    shared = {name: getattr(parsed, name) for name in shared_with_check(PlanOptions)}
    if parsed.action_group:
        shared["action_features"] = parsed.action_features
    # Plans rest on the value and the lift, which needs no resamples.
    checking = CheckOptions(**shared, resamples=MIN_RESAMPLES)
    examined = examine(logs, policies, checking)
    if since := max(
        filter(None, (each.logger_since for each in examined.report.policies.values())),
        default=None,
    ):
        warnings.warn(
            f"the logger changed, so these plans rest on the rows since {when(since)}.",
            stacklevel=3,
        )
        examined = examine(logs, policies, replace(checking, since=since, pool_periods=True))
    report, log = examined.report, examined.report.log
    if log.lacks_propensities:
        raise OpelintError(
            f"a plan needs propensities, and {log.source} has none. 'opelint check' lists the ways "
            "forward."
        )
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
            planner = examined.planners[name]
            decided = policy.verdict in ("better", "worse") or policy.guardrails("broken")
            summary = f"{policy.reason} {policy.next_step}" if decided else advice_for(planner, aim)
            plans[name] = plan_candidate(planner, aim, policy, summary, within)
    baseline = examined.planners[report.baseline].policy if report.baseline else None
    return Plan(
        version=__version__,
        source=log.source,
        rows=log.rows,
        used_rows=log.used_rows,
        mean_reward=log.mean_reward,
        rows_per_day=log.rows_per_day,
        within_rows=within,
        lift=aim.lift,
        power=aim.power,
        goal=log.goal.name,
        less_is_better=log.goal.less_is_better,
        baseline=report.baseline,
        baseline_value=report.baseline_value,
        baseline_overlap=baseline.overlap if baseline else None,
        baseline_missing_support=baseline.missing_support if baseline else 0.0,
        policies=plans,
    )
