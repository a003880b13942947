"""What it would take to get an answer: more rows, more exploration, a smaller step, or a test."""

import math

from opelint.caching import cached
from opelint.facts.candidate import Evaluation
from opelint.facts.interval import Interval
from opelint.facts.log import LogFacts
from opelint.facts.metric import Metric
from opelint.facts.plans import ABTest, Aim, Exploration, Goal, GuardrailPlan, Need, Traffic
from opelint.measure.passes import Passes
from opelint.planning.ab_test import ab_test
from opelint.planning.blend import largest_blend
from opelint.planning.forecast import Forecast, round_up
from opelint.planning.inefficiency import SHARES
from opelint.planning.pairing import Pairing, Side
from opelint.planning.traffic import cost


class Planner:
    """For one candidate. Nothing that it keeps depends on the aim, so one serves for all."""

    def __init__(self, passes: Passes, log: LogFacts, policy: Evaluation) -> None:
        self.passes, self.log, self.policy = passes, log, policy

    @property
    def baseline(self) -> Side | None:
        """If one is named, and is not this policy itself."""
        return next(iter(self._goal.pairing.sides[1:]), None)

    def need(self, goal: Goal, aim: Aim) -> Need | None:
        """The rows that reach a goal under today's logger; `None` if no number is known to."""
        return self._goal.need(goal, aim)

    def exploration(self, goal: Goal, aim: Aim, traffic: Traffic, rows: int) -> Exploration | None:
        """The smallest share of this traffic with which `rows` rows reach a goal."""
        if self._goal.rows_today(goal, aim) <= rows:
            return Exploration(0.0, Interval(0.0, 0.0, 0.0))
        enough = self._goal.rows_exploring(goal, aim, traffic) <= rows
        if not enough.any():
            return None
        share = float(SHARES[enough.argmax()])
        return Exploration(share, cost(self._goal.pairing, traffic, share))

    def rows_with(self, goal: Goal, aim: Aim, traffic: Traffic, share: float) -> int | None:
        rows = self._goal.rows_exploring(goal, aim, traffic)[SHARES.tolist().index(share)]
        return round_up(rows) if math.isfinite(rows) else None

    def blend(self) -> float:
        return largest_blend(self._goal.pairing)

    def ab_test(self, aim: Aim) -> ABTest | None:
        return ab_test(self._goal.pairing, aim, self.log.goal.direction)

    def guardrails(self, power: float) -> dict[str, GuardrailPlan]:
        """For the unproven ones: what shows that they hold, if the metric is truly unchanged."""
        plans = {}
        for name, forecast in self._unproven.items():
            metric = forecast.pairing.metric
            aim = Aim(metric.margin or 0.0, power)
            plans[name] = GuardrailPlan(
                margin=aim.lift,
                need=forecast.need("lift", aim) if aim.lift else None,
                ab_test=ab_test(forecast.pairing, aim, -metric.direction),
            )
        return plans

    @cached
    def _goal(self) -> Forecast:
        return self._forecast(self.log.goal)

    @cached
    def _unproven(self) -> dict[str, Forecast]:
        return {
            name: self._forecast(self.log.metrics[name].metric)
            for name, result in self.policy.results.items()
            if result.guardrail == "unproven"
        }

    def _forecast(self, metric: Metric) -> Forecast:
        return Forecast(Pairing(self.passes, self.log, self.policy, metric))
