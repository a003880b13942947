"""How far estimated propensities may be off before a candidate's standing changes."""

from collections.abc import Mapping

from opelint.diagnose.sensitivity import turning_gamma
from opelint.facts.interval import Interval
from opelint.facts.metric import Metric, MetricResult
from opelint.measure.passes import Passes


def least_gamma(passes: Passes, policy: str, results: Mapping[str, MetricResult]) -> float | None:
    """Of its verdict and, if that is `better`, of the guardrails that it holds."""
    if passes.setup.propensity_model is None:
        return None
    goal = passes.log.goal
    lifts = [(goal, results[goal.name].lift)]
    for metric in passes.log.metrics if results[goal.name].verdict == "better" else ():
        if (result := results[metric.name]).guardrail == "held":
            room = metric.direction * (metric.margin or 0) * abs(result.baseline_value.estimate)
            lift = result.lift
            lifts.append(
                (metric, Interval(lift.estimate + room, lift.low + room, lift.high + room))
            )
    return min(_gamma(passes, policy, *each) for each in lifts)


def _gamma(passes: Passes, policy: str, metric: Metric, lift: Interval) -> float:
    mean, sign = (
        passes.mean(policy, metric=metric.name),
        passes.scales[metric.name].orientation.sign,
    )
    return turning_gamma(mean, mean.of(passes.setup.baseline), lift.scaled(sign))
