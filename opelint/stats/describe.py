"""The facts about the log itself, and about its reward model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from opelint.inputs.log import Log
from opelint.models.facts import ModelFacts
from opelint.stats.bets import bet_on_cells
from opelint.stats.clues import LogClues
from opelint.stats.coarseness import coarseness
from opelint.stats.drift import DAY, drift
from opelint.stats.headline import Bounds, Headline, RewardScale, design_effect
from opelint.stats.results import Interval, LogFacts, Propensities, Rewards
from opelint.stats.tails import RewardTail, reward_tail
from opelint.stats.weights import histogram
from opelint.summary.bins import PROPENSITY_BINS
from opelint.summary.duplicates import Duplicates
from opelint.summary.merging import Offenders
from opelint.summary.profile import HOUR, Profile
from opelint.summary.provenance import Training
from opelint.summary.setup import Setup
from opelint.summary.summary import Summary
from opelint.words import moment

_STAKED = ("incomplete", "overridden", "duplicate")


@dataclass
class Passes:
    """All that the passes over a log found, and what every statistic derives from it."""

    log: Log
    profile: Profile
    duplicates: Duplicates
    setup: Setup
    summary: Summary
    training: dict[str, Training]
    """For the candidates that record what they were fitted on."""

    @property
    def unit_role(self) -> str | None:
        return next((role for role in ("cluster", "event_id") if role in self.log.roles), None)

    @cached_property
    def clustered(self) -> bool:
        """Whether any unit has several rows; the count of units is within 5% or exact."""
        units, rows = self.profile.units, self.profile.used_rows
        return self.unit_role is not None and units.count < rows * (
            1 if units.is_complete else 0.97
        )

    @cached_property
    def effective_units(self) -> float:
        rows = self.summary.log.bucket_rows
        total, squares = rows.sum(), np.dot(rows, rows)
        if not self.profile.units.is_complete:
            # Units that share a bucket by chance add this much to the squares.
            squares = max(squares - total**2 / len(rows), total**2 / self.units)
        return float(np.nan_to_num(total**2 / squares))

    @property
    def units(self) -> int:
        return self.profile.units.count if self.clustered else self.profile.used_rows

    @property
    def max_row_weight(self) -> float:
        return max(self.profile.row_weight_span.high / self.profile.mean_row_weight, 1.0)

    @cached_property
    def tail(self) -> RewardTail:
        return reward_tail(self.summary.log, self.profile.reward)

    @cached_property
    def scale(self) -> RewardScale:
        span, sums = self.profile.reward_span, self.summary.log.baseline.sums
        extent = span.high - span.low if span else 0.0
        two_valued = math.isclose(sums.wwxx, extent * sums.wwx, rel_tol=1e-9)
        ceiling = (extent or 1.0) if two_valued else math.inf
        return RewardScale(
            self.setup.orientation,
            self.setup.oriented_median,
            ceiling,
            self.tail,
            self.profile.used_rows,
        )

    def design_effect(self, unit_sums: np.ndarray, row_squares: float) -> float:
        return design_effect(unit_sums, row_squares) if self.unit_role else 1.0


def interval(bounds: Bounds) -> Interval:
    return Interval(*map(float, bounds))


def describe_log(passes: Passes) -> LogFacts:
    log, profile, sums = passes.log, passes.profile, passes.summary.log
    own, moments, span = sums.baseline.sums, profile.reward, profile.reward_span
    mean_x = own.wx / own.w
    effect = passes.design_effect(
        sums.bucket_reward - mean_x * sums.bucket_weight,
        own.wwxx - 2 * mean_x * own.wwx + mean_x**2 * own.ww,
    )
    value = interval(Headline(own, sums.baseline, passes.scale, effect).value())
    variance = float(np.float64(moments.m2) / moments.weight)
    times, role = profile.time_span, passes.unit_role

    def rows_with(fault: str) -> int:
        return profile.faults.get(fault, Offenders()).count

    notes = list(log.table.notes)
    if timeless := rows_with("empty timestamp"):
        notes.append(f"Rows without a readable time, which are used all the same: {timeless:,}.")
    return LogFacts(
        source=log.name,
        rows=profile.rows,
        used_rows=profile.used_rows,
        represented_rows=moments.weight,
        mean_reward=value.estimate,
        value=value if profile.used_rows else Interval(),
        columns=dict(log.roles),
        actions=len(profile.cells.actions),
        positions=len(profile.cells.positions),
        unit=log.roles[role] if role else "row",
        units=passes.units,
        effective_units=passes.effective_units,
        design_effect=effect,
        rows_without_unit=rows_with(f"empty {role}"),
        filled_rewards=rows_with("empty reward") if log.missing_reward is not None else 0,
        start=moment(times.low) if times else None,
        end=moment(times.high) if times else None,
        days=(times.high - times.low) / (DAY * HOUR) if times else math.nan,
        rewards=Rewards(
            span.low,
            passes.setup.median,
            span.high,
            math.sqrt(variance),
            binary={span.low, span.high} <= {0, 1} and passes.scale.ceiling == 1,
        ),
        propensities=Propensities(
            profile.propensity_span.low,
            float(np.float64(profile.propensity_sum) / profile.used_rows),
            profile.propensity_span.high,
            histogram(PROPENSITY_BINS, profile.propensity_counts),
        ),
        left_out=dict(log.table.left_out),
        notes=notes,
        clues=_clues(passes, variance * effect),
    )


def _clues(passes: Passes, variance: float) -> LogClues:
    profile, summary, setup = passes.profile, passes.summary, passes.setup
    faults = profile.faults | {"duplicate": passes.duplicates.offenders}
    return LogClues(
        faults=faults,
        bad_propensity=profile.bad_propensity,
        stakes={fault: _stake(passes, fault, faults.get(fault, Offenders())) for fault in _STAKED},
        uncommon_rewards=summary.log.uncommon_rewards,
        commonest_reward=setup.commonest,
        mean_absolute_reward=float(np.float64(profile.reward_size) / profile.reward.weight),
        tail=passes.tail,
        drift=drift(profile.hours, variance) if profile.hours else None,
        coarseness=coarseness(profile.sample, profile.cells),
        cell_bets=bet_on_cells(summary.log, profile.cells, setup.watched, passes.max_row_weight),
    )


def _stake(passes: Passes, fault: str, offenders: Offenders) -> float:
    summary = passes.summary
    held = [(summary.log.suspect_reward.get(fault, 0.0), summary.log.baseline.distance)]
    held += [
        (sums.suspect_weight.get(fault, 0.0), sums.sums.w) for sums in summary.policies.values()
    ]
    # Incomplete rows were left out of the totals; the other suspects are in them.
    shares = [part / (total + part * (fault == "incomplete")) for part, total in held if part]
    return float(max(offenders.count / passes.profile.rows, *shares, 0.0))


def grade_model(passes: Passes, facts: ModelFacts, binary: bool) -> ModelFacts:
    """Add the held-out R², and for clicks the AUC with Hanley and McNeil's standard error."""
    sums, moments = passes.summary.log.model, passes.profile.reward
    if sums is None:
        return facts
    error = np.float64(sums.squared_error) / sums.weight
    facts = replace(facts, r2=float(1 - error * moments.weight / moments.m2))
    if not binary:
        return facts
    misses, hits = sums.predictions
    pairs = misses.sum() * hits.sum()
    auc = np.dot(hits, misses.cumsum() - misses / 2) / pairs
    variance = auc * (1 - auc) + (hits.sum() - 1) * (auc / (2 - auc) - auc**2)
    variance += (misses.sum() - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    return replace(facts, auc=float(auc), auc_error=float(np.sqrt(variance / pairs)))
