"""What it would take to get an answer: more rows, more exploration, a smaller step, or a test.

Every goal costs rows in proportion to the *inefficiency* `E[w²]`. Under another logger `p'` that
is `Σπ²/p'`, which today's log estimates for the actions that it shows; the rest is bounded.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from opelint.arrays import Floats
from opelint.diagnose import overlap, support
from opelint.diagnose.weights import WeightDistribution
from opelint.engine.bins import PROPENSITY_BINS, WEIGHT_BINS
from opelint.estimate.lift import paired_error
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.scale import RewardScale
from opelint.estimate.terms import LOGGER, UNIFORM_PROBE
from opelint.estimate.value import ALPHA, Allowance, values
from opelint.facts.candidate import Evaluation
from opelint.facts.grades import MIN_ESS, MIN_UNITS, MODERATE_EVENTS, STRONG_EVENTS
from opelint.facts.interval import Interval
from opelint.facts.log import LogFacts
from opelint.facts.plans import Exploration, Goal, Need, Traffic, has_reached
from opelint.measure.passes import Passes
from opelint.options.plan import DEFAULT_LIFT, DEFAULT_POWER

CAUTION = 1.9
"""How many standard errors a plan adds, since both this log and the next are noisy."""
SHARES = np.unique([float(f"{share:.2g}") for share in np.geomspace(0.001, 1, 61)])
BLENDS = np.append(np.arange(99, 1, -1) / 100, np.arange(10, 0, -1) / 1000)
_EVENTS: dict[Goal, int] = {
    "moderate": MODERATE_EVENTS,
    "strong": STRONG_EVENTS,
    "lift": MODERATE_EVENTS,
}
_MAX_DOUBT = 0.15
"""A sum that one row dominates is more often too large than too small: it needs no more."""
_LUCKY_LARGEST = 1_000
"""Now and then a log holds a reward that is usual only in one this many times as long."""
_TRUSTED_EVENTS = 20
"""With this many events, a candidate's own variance counts as much as the log's."""


@dataclass(frozen=True)
class Logger:
    """A logger that the next log might have. Each field has an element per share of `SHARES`."""

    inefficiency: Floats
    doubt: Floats | float
    """The relative variance of that estimate."""
    event_rate: Floats | float = 1.0
    """Relative to today's."""
    baseline_share: Floats | float = 1.0
    """The share of traffic that still shows today's policy, against which the lift is measured."""


@dataclass
class Planner:
    passes: Passes
    log: LogFacts
    policy: Evaluation
    lift: float = DEFAULT_LIFT
    power: float = DEFAULT_POWER

    def need(self, goal: Goal) -> Need | None:
        """The rows that reach a goal under today's logger; `None` if no number is known to."""
        if self.policy.missing_support:
            return None
        rows, at_best = (self._rows(goal, self._today, z).item() for z in (CAUTION, -CAUTION))
        if has_reached(self.policy.overlap, goal):
            rows = min(rows, self.log.used_rows)
        elif goal != "lift":
            rows, at_best = max(rows, 1.2 * self.log.used_rows), max(at_best, self.log.used_rows)
        if not math.isfinite(rows):
            return None
        rows = round_up(rows)
        return Need(rows, min(round_up(at_best), rows), rows / self.log.rows_per_day)

    def exploration(self, goal: Goal, traffic: Traffic, rows: float) -> Exploration | None:
        """The smallest share of this traffic with which `rows` rows reach a goal."""
        need = self.need(goal)
        if need and need.rows <= round_up(rows):
            return Exploration(0.0, Interval(0.0, 0.0, 0.0))
        enough = self._rows(goal, self._loggers[traffic], CAUTION) <= rows
        if not enough.any():
            return None
        share, mean = float(SHARES[enough.argmax()]), self.log.mean_reward
        value = self._values[traffic]
        return Exploration(
            share, Interval(*(share * (mean - v) for v in (value.estimate, value.high, value.low)))
        )

    def rows_with(self, goal: Goal, traffic: Traffic, share: float) -> int | None:
        rows = self._rows(goal, self._loggers[traffic], CAUTION)[SHARES.tolist().index(share)]
        return round_up(rows) if math.isfinite(rows) else None

    def blend(self) -> float:
        """The largest share of the candidate, beside the logger, that has moderate overlap now."""
        if self.policy.overlap != "weak":
            return 1.0
        own, logged, rest = self._mean, self._mean.of(LOGGER), 1 - BLENDS
        weight = rest * logged.weight + BLENDS * own.weight
        ess = weight**2 / own.table.squares(
            [(rest, logged.term(WEIGHT)), (BLENDS, own.term(WEIGHT))]
        )
        events = overlap.expected_events(own, ess, self._design_effect)
        missing = support.deficit(weight / logged.weight, BLENDS * own.mean_weight()[1], events)
        missing += support.counted_deficit(BLENDS * self.policy.doubtful_support)
        units = self.passes.effective_units
        for at, share in enumerate(BLENDS.tolist()):
            if overlap.grade(ess[at], events[at], missing[at], units) != "weak":
                return float(share)
        return 0.0

    def _rows(self, goal: Goal, logger: Logger, z: float) -> Floats:
        """The rows that a goal needs, with `z` standard errors of caution."""
        n, logged = self.log.used_rows, self._mean.of(LOGGER)
        inefficiency, target = logger.inefficiency, _EVENTS[goal]
        events = logged.logged_events * logger.event_rate
        # The next log's own count of events is noisy too, and the more so the fewer it needs.
        noise = (
            self._reward_doubt
            + logger.doubt
            + self._reward_doubt * events / (target * inefficiency) / 2
        )
        growth = target * self._design_effect * inefficiency / events
        growth *= self._reward_margin(z, noise, growth)
        for_ess = (MIN_ESS + 1) * inefficiency / logged.effective_size
        for_units = MIN_UNITS / np.float64(self.passes.effective_units) * _margin(z, 1 / MIN_UNITS)
        for_ess *= _margin(z, logger.doubt + 1 / MIN_ESS)
        rows = n * np.maximum(np.maximum(growth, for_ess), for_units)
        if goal == "lift":
            rows = np.maximum(rows, self._rows_for_lift(logger, z))
        return np.where(rows > 0, rows, np.inf)

    def _rows_for_lift(self, logger: Logger, z: float) -> Floats:
        variance, events = self._lift_variance, self.policy.expected_events
        size = self.lift * np.float64(self.policy.goal.baseline_value.size) * logger.baseline_share
        errors = ndtri(self.power) - ndtri(ALPHA / len(self.passes.candidate_names))
        noise = self._reward_doubt + logger.doubt + 4 / (events + _TRUSTED_EVENTS)
        rows: Floats = variance * (logger.inefficiency - 1) * (errors / size) ** 2
        rows *= self._reward_margin(z, noise, rows / self.log.used_rows)
        return rows

    def _reward_margin(self, z: float, doubt: Any, growth: Any) -> Any:
        """The factor on a log `growth` times as long that covers noise and larger rewards."""
        tail = self._scale.tail
        usual = tail.dilution(growth)
        lucky = tail.dilution(_LUCKY_LARGEST * np.maximum(growth, 1), cautious=True)
        return usual * _margin(z, np.minimum(doubt, 1) + (np.log(lucky / usual) / CAUTION) ** 2)

    @cached_property
    def _lift_variance(self) -> float:
        """A row's variance of the lift, for each unit of inefficiency beyond 1."""
        logged, table, events = self._mean.of(LOGGER), self._mean.table, self.policy.expected_events
        of_log, error = (
            table.squares(logged.error()) * logged.weight,
            paired_error(self._mean, logged),
        )
        own = table.squares(error) * logged.weight / (self._today.inefficiency - 1)
        own = np.nan_to_num(own, posinf=0)
        blended = (events * own + _TRUSTED_EVENTS * of_log) / (events + _TRUSTED_EVENTS)
        return float((blended * table.design_effect(error)).item())

    @property
    def _mean(self) -> WeightedMean:
        return self.passes.mean(self.policy.name, metric=self.log.goal.name)

    @property
    def _scale(self) -> RewardScale:
        return self.passes.scales[self.log.goal.name]

    @property
    def _distribution(self) -> WeightDistribution:
        return self.passes.summary.of(WeightDistribution, self.policy.name)

    @property
    def _design_effect(self) -> float:
        return max(self.policy.design_effect, self.log.design_effect)

    @cached_property
    def _reward_doubt(self) -> float:
        """The relative variance of the log's count of events."""
        tail = self._scale.tail
        doubt = min(1 / np.float64(tail.effective_rows), max(_MAX_DOUBT, 1 / max(tail.events, 1)))
        return float(self._design_effect * doubt)

    @cached_property
    def _today(self) -> Logger:
        weights, mass = self._weights
        squares = mass * weights
        doubt = np.dot(squares, weights**2) / self.log.used_rows / squares.sum() ** 2
        inefficiency = self._mean.of(LOGGER).effective_size / self._mean.effective_size
        return Logger(inefficiency, float(min(3 * doubt, _MAX_DOUBT)))

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        """The weights that occur, and the share of the candidate's probability that each holds."""
        counts = self._distribution.counts
        occupied = np.flatnonzero(counts[1:]) + 1
        weights = WEIGHT_BINS.centres[occupied]
        return weights, weights * counts[occupied] / self.log.used_rows

    @cached_property
    def _unseen(self) -> float:
        """The share of the candidate's probability that the log may have missed.

        A row too heavy to have been expected stands for at most its own kind, and so does not
        make up for what is missing elsewhere.
        """
        weights, mass = self._weights
        believed = mass * np.minimum(1, 0.05 * self.log.used_rows / weights)
        chance = np.sqrt(np.dot(believed, np.minimum(weights / self.log.used_rows, 0.05)))
        seen = believed.sum() + chance
        return float(
            min(1, max(1 - seen, self.policy.doubtful_support, self.policy.missing_support))
        )

    @cached_property
    def _loggers(self) -> dict[Traffic, Logger]:
        share, rest = SHARES[:, None], 1 - SHARES[:, None]
        weights, mass = self._weights
        scale = (1 - self._unseen) / max(mass.sum(), 1 - self._unseen, 1e-12)
        of_candidate = scale * (mass * weights / (rest + share * weights)).sum(axis=1)
        squares = self._distribution.squares_by_propensity / max(self.log.used_rows, 1)
        occupied = np.flatnonzero(squares)
        propensity, squares = PROPENSITY_BINS.centres[occupied], squares[occupied]
        audit = self.passes.summary.audits[self.policy.name]
        actions = max(self.log.actions, audit.actions.count)
        of_uniform = scale * (squares * propensity / (rest * propensity + share / actions)).sum(
            axis=1
        )
        # Σπ², which makes E[w²] under uniform traffic; a full table gives it exactly.
        concentration = audit.squares / max(audit.contexts, 1)
        if self.policy.table.logged_only:
            concentration = min(1, scale * np.dot(squares, propensity) + self._unseen)
        ceilings: dict[Traffic, Floats] = {
            "uniform": actions * concentration / SHARES,
            "candidate": 1 / SHARES,
        }
        seen: dict[Traffic, Floats] = {"uniform": of_uniform, "candidate": of_candidate}
        of_unseen = audit.unseen_squares / (audit.squares or 1) * bool(self.policy.missing_support)
        loggers = {}
        for traffic, ceiling in ceilings.items():
            unseen = max(self._unseen, of_unseen if traffic == "uniform" else 0)
            inefficiency = np.clip(seen[traffic] + unseen * ceiling, 1, np.maximum(ceiling, 1))
            loggers[traffic] = Logger(
                inefficiency,
                doubt=np.minimum(
                    self._today.doubt if mass.sum() else 1, ceiling / self.log.used_rows
                ),
                event_rate=1 - SHARES * (1 - self._event_rate(self._values[traffic])),
                baseline_share=1 - SHARES,
            )
        return loggers

    def _event_rate(self, value: Interval) -> float:
        """How often a policy of this value has events, against the logger; never more often."""
        if self.log.rewards.uncommon_rows > self.log.used_rows / 2 and not self.log.rewards.binary:
            return 1.0
        median = self.log.rewards.median
        ratio = (value.estimate - median) / (np.float64(self.log.mean_reward) - median)
        return float(np.clip(np.nan_to_num(ratio), 0.4, 1))

    @cached_property
    def _values(self) -> dict[Traffic, Interval]:
        (uniform,) = values(self._mean.of(UNIFORM_PROBE), self._scale, Allowance())
        return {"uniform": uniform, "candidate": self.policy.goal.value}


def _margin(z: float, doubt: Any) -> Any:
    """The factor that covers `z` standard errors of an estimate with this relative variance."""
    return np.exp(z * np.sqrt(doubt))


def round_up(rows: float) -> int:
    """To two significant digits, which is more than a plan can know."""
    step = 10 ** max(0, math.ceil(math.log10(max(rows, 1))) - 2)
    return int(math.ceil(rows / step) * step)
