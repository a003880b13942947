"""Pieces of messages that several rules share."""

import math

from opelint.facts.candidate import Evaluation
from opelint.facts.log import LogFacts, MetricFacts
from opelint.facts.metric import Metric, MetricResult
from opelint.facts.rows import FaultyRows
from opelint.facts.time import Timeline
from opelint.lint.rule import Evidence, NotRunError, Problem, Severity
from opelint.words import baseline_name, count, figure, listing, percent

NEGLIGIBLE = 0.001
"""A judgement: a fault in so few rows seldom moves an estimate."""
USE_BANDWIDTH = (
    "The actions look like amounts, such as prices, and the propensities like densities: give "
    "--bandwidth, in the actions' unit."
)
SWEEPING = 0.1
"""A judgement: a fault in this share of the rows can explain other findings."""


def first_rows(faulty: FaultyRows) -> str:
    """'row 7 (empty)', or 'first in rows 7 and 9'."""
    held = dict(reversed(faulty.examples))
    shown = [f"{row:,} ({held[row]})" if held[row] else f"{row:,}" for row in faulty.rows]
    lead = "first in " if faulty.count > len(shown) else ""
    return f"{lead}{'rows' if len(shown) > 1 else 'row'} {listing(shown)}"


def share_of_log(evidence: Evidence, faulty: FaultyRows) -> str:
    return f"{faulty.count:,} of {count(evidence.log.rows, 'row')}"


def severity_by_share(evidence: Evidence, fault: str, negligible: float) -> Severity:
    """A warning while the rows at fault hold next to none of the rows, weight and reward."""
    return "warning" if evidence.log.fault_shares[fault] < negligible else "error"


def heaviest_row(policy: Evaluation) -> str:
    if not policy.weights.heaviest:
        return "No logged action is one that it would take."
    top = policy.weights.heaviest[0]
    return (
        f"Row {top.row:,} (propensity {figure(top.propensity)}) "
        f"carries {percent(top.share)} of the weight."
    )


def heaviest_rows(policy: Evaluation, min_share: float = 0.01) -> list[int]:
    return [heavy.row for heavy in policy.weights.heaviest if heavy.share >= min_share]


def require_rows(evidence: Evidence) -> None:
    if not evidence.log.used_rows:
        raise NotRunError("no row of the log can be used")


def require_column(evidence: Evidence, role: str) -> None:
    if not evidence.log.has(role):
        empty = role in evidence.log.columns
        raise NotRunError(
            f"the log's {role} is empty" if empty else f"the log has no {role} column"
        )


def require_model(evidence: Evidence, policy: Evaluation) -> None:
    require_rows(evidence)
    if evidence.log.goal.denominator:
        raise NotRunError("the goal is a ratio")
    if evidence.log.has_amounts:
        raise NotRunError("no reward model predicts from amounts")
    if policy.decomposition is None:
        raise NotRunError("the candidate gives probabilities of the logged action only")


def change(metric: Metric, result: MetricResult, baseline: str | None) -> str:
    """A trusted lift in a sentence: in percent, unless the baseline's value may be 0."""
    is_relative = not math.isnan(result.relative_lift.low)
    lift, show = (result.relative_lift, percent) if is_relative else (result.lift, figure)
    name, rival = f"'{metric.name}'", f"against {baseline_name(baseline)}"
    if result.verdict == "inconclusive":
        return f"It may change {name} by {show(lift.low)} to +{show(lift.high)} {rival}."
    verb, size = ("raises", lift) if lift.low > 0 else ("lowers", lift.scaled(-1))
    ends = f"{show(size.low)} to {show(size.high)}"
    return f"It {verb} {name} by {show(size.estimate)} ({ends}) {rival}."


def require_timeline(evidence: Evidence, policy: Evaluation, metric: MetricFacts) -> Timeline:
    require_column(evidence, "timestamp")
    if (timeline := policy.timelines.get(metric.metric.name)) is None:
        raise NotRunError("its lift is not followed over several periods")
    return timeline


def when(moment: str) -> str:
    """As `--since` takes it, and without the time if that is midnight."""
    return moment[:16].removesuffix("T00:00")


def stretch(timeline: Timeline) -> str:
    """'the 5,000 rows since 2027-01-10'"""
    ends = {"since": timeline.since, "before": timeline.until}
    period = " and ".join(f"{word} {when(moment)}" for word, moment in ends.items() if moment)
    return f"the {count(timeline.rows, 'row')} {period}"


def on_stretch(found: str, remedy: str, policy: Evaluation, metric: MetricFacts) -> Problem:
    """A change is a warning while the rows that it leaves can give a verdict."""
    name = metric.metric.name
    timeline = policy.timelines[name]
    if policy.results[name].overlap != "weak":
        return Problem(f"{found} The verdict on '{name}' rests on {stretch(timeline)}.", remedy)
    left = f"too little overlap in {stretch(timeline)}" if timeline.rows else "no rows to judge by"
    # Where the whole log's overlap is weak too, other rules tell why.
    severity: Severity = "warning" if policy.overlap == "weak" else "error"
    if timeline.since and not timeline.late:
        remedy = (
            f"--since {when(timeline.since)} checks those rows alone, and tells what they lack."
        )
    return Problem(f"{found} That leaves {left}.", remedy, severity=severity)


def keep_rates(log: LogFacts) -> str | None:
    """The remedy for frequencies that are off, if the row weights seem to be upside down."""
    if not log.weights_are_rates:
        return None
    return (
        f"The weights in column '{log.columns['row_weight']}' are all at most 1, and look like "
        "keep rates. For a down-sampled log, give 1 / keep rate with --row-weight."
    )
