"""What was asked, in words: the metrics, the baseline, the period, and the test that follows."""

import math
from collections.abc import Iterator

from opelint.decide.records import ReportData
from opelint.facts.log import LogFacts
from opelint.facts.metric import Metric
from opelint.planning.advice import traffic_needed
from opelint.render.reliance import has_stretch
from opelint.render.standing import trusted
from opelint.render.tables import inline, interval_cell
from opelint.words import baseline_name, count, percent


def facts(report: ReportData) -> Iterator[tuple[str, str]]:
    """As labels and texts."""
    log = report.log
    yield "Goal", f"{log.goal.name} ({direction(log.goal)})"
    if report.policies:
        yield "Baseline", report.baseline or "the logging policy"
    yield "Period", period(log) or "not recorded in the log"


def sentence(report: ReportData) -> str:
    goal, when = report.log.goal, period(report.log)
    value = f" at {interval_cell(report.baseline_value).text}" * has_baseline_value(report)
    against = f", against {baseline_name(report.baseline)}{value}" * bool(report.policies)
    return f"Goal: '{goal.name}' ({direction(goal)}){against}." + f" Period: {when}." * bool(when)


def direction(metric: Metric) -> str:
    return "less is better" if metric.less_is_better else "more is better"


def measure(metric: Metric) -> str:
    """What a value of it is."""
    if metric.denominator:
        return f"'{metric.column}' per '{metric.denominator}'"
    return f"the mean of '{metric.name}' per row"


def has_guardrails(log: LogFacts) -> bool:
    return any(each.metric.margin is not None for each in log.metrics.values())


def has_baseline_value(report: ReportData) -> bool:
    """A named baseline's value is an estimate, which only a trusted comparison vouches for."""
    is_sound = report.baseline is None or bool(trusted(report.policies.values()))
    return is_sound and not math.isnan(report.baseline_value.estimate)


def figure_to_beat(report: ReportData) -> str:
    goal, baseline = report.log.goal, baseline_name(report.baseline)
    if not has_baseline_value(report):
        return f"This log gives no trusted value for {baseline}."
    value = inline(interval_cell(report.baseline_value))
    if has_stretch(report):
        return f"Under {baseline}, {measure(goal)} is {value}, on average over the whole log."
    aim = "get below" if goal.less_is_better else "beat"
    return f"Under {baseline}, {measure(goal)} is {value}. That is the figure to {aim}."


def period(log: LogFacts) -> str:
    if not (log.start and log.end):
        return ""
    return " to ".join(dict.fromkeys((log.start[:10], log.end[:10])))


def ab_test(report: ReportData) -> str:
    """The size and length of the recommended test, if there is one."""
    test, log = report.decision.ab_test, report.log
    if test is None:
        return ""
    size = f"{count(test.rows_per_arm, 'row')} per arm"
    if test.units_per_arm < test.rows_per_arm and log.unit != "row":
        size += f" ({test.units_per_arm:,} distinct '{log.unit}')"
    change = f"{'fall' if log.goal.less_is_better else 'rise'} of {percent(abs(test.lift))}"
    text = f"The test needs {size} to find a {change} with {percent(test.power)} power"
    if math.isnan(test.days):
        return f"{text}. Its length is unknown, as the log gives no rate of traffic."
    return f"{text}: {traffic_needed(test)}."
