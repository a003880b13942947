"""The rows that reach each goal on one metric."""

import math

import numpy as np

from opelint.arrays import Floats
from opelint.caching import cached
from opelint.facts.grades import MODERATE_EVENTS, STRONG_EVENTS
from opelint.facts.plans import Aim, Goal, Need, Traffic, has_reached
from opelint.planning import caution
from opelint.planning.grades import growth_for_events
from opelint.planning.pairing import Pairing
from opelint.planning.power import LiftNoise
from opelint.planning.traffic import event_rates

MIN_GROWTH = 1.2
"""A log that lacks a grade needs at least this many times its rows: less is within its noise. A
judgement."""


class Forecast:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing

    def need(self, goal: Goal, aim: Aim) -> Need | None:
        """Under today's logger; `None` if no number of rows is known to do."""
        if not math.isfinite(rows := self.rows_today(goal, aim)):
            return None
        at_best = min(self._rows(goal, aim, None, hopeful=True).item(), rows)
        rows = round_up(rows)
        return Need(rows, round_up(at_best), rows / self.pairing.log.rows_per_day)

    def rows_today(self, goal: Goal, aim: Aim) -> float:
        return math.inf if self.pairing.lacks_support else self._rows(goal, aim, None).item()

    def rows_exploring(self, goal: Goal, aim: Aim, traffic: Traffic) -> Floats:
        """For each of `SHARES`."""
        return self._rows(goal, aim, traffic)

    def _rows(self, goal: Goal, aim: Aim, traffic: Traffic | None, hopeful: bool = False) -> Floats:
        pairing, (own, *named) = self.pairing, self.pairing.sides
        for_overlap = caution.FOR_EXPLORATION if traffic else caution.FOR_OVERLAP
        for_power = caution.FOR_POWER
        if hopeful:
            for_overlap, for_power = for_overlap.reversed(), for_power.reversed()
        inefficiencies = [side.weights.today for side in pairing.sides]
        if traffic:
            inefficiencies = [own.weights.explored(traffic)] + [
                side.weights.explored(traffic) if traffic == "uniform" else side.weights.diluted()
                for side in named
            ]
        rate = event_rates(pairing, traffic) if traffic else 1.0
        # A lift is only trusted with moderate overlap.
        grade: Goal = "moderate" if goal == "lift" else goal
        events = STRONG_EVENTS if grade == "strong" else MODERATE_EVENTS
        growths = []
        for side, inefficiency in zip(pairing.sides, inefficiencies, strict=True):
            growth = growth_for_events(pairing, side, events, inefficiency, rate, for_overlap)
            if not traffic and has_reached(side.overlap, grade):
                growth = np.fmin(growth, 1)
            elif not traffic:
                growth = np.maximum(growth, 1 if hopeful else MIN_GROWTH)
            growths.append(growth)
        if goal == "lift":
            gap = aim.lift * pairing.result.baseline_value.size
            explored = inefficiencies if traffic else None
            growths.append(self._noise.growth(gap, aim.power, for_power, explored))
        rows = pairing.log.used_rows * np.max(growths, axis=0)
        return np.where(rows > 0, rows, np.inf)

    @cached
    def _noise(self) -> LiftNoise:
        return LiftNoise(self.pairing)


def round_up(rows: float) -> int:
    """To two significant digits, which is more than a plan can know."""
    step = 10 ** max(0, math.ceil(math.log10(max(rows, 1))) - 2)
    return int(math.ceil(rows / step) * step)
