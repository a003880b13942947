"""The facts about the log itself."""

import math

import numpy as np

from opelint.diagnose.coarseness import coarseness
from opelint.diagnose.drift import DAY, drift
from opelint.diagnose.propensities import cell_evidence
from opelint.diagnose.weights import histogram
from opelint.engine.bins import PROPENSITY_BINS
from opelint.engine.merging import FaultyRows
from opelint.engine.profile import HOUR, Profile
from opelint.estimate.headline import Headline, interval
from opelint.facts.clues import LogClues
from opelint.facts.results import Interval, LogFacts, Propensities, Rewards
from opelint.measure.passes import Passes
from opelint.words import moment, quoted

_STAKED = ("incomplete", "overridden", "duplicate")


def describe_log(passes: Passes) -> LogFacts:
    log, profile, sums = passes.log, passes.profile, passes.summary.log
    own, moments, span = sums.baseline.sums, profile.reward, profile.reward_span
    deviations = sums.bucket_reward - own.mean * sums.bucket_weight
    effect = passes.design_effect(deviations, own.squares(own.mean))
    value = interval(Headline(own, sums.baseline, passes.scale, effect).value())
    variance = float(np.float64(moments.m2) / moments.weight)
    times, role = profile.time_span, passes.unit_role

    def rows_with(fault: str) -> int:
        return profile.faults.get(fault, FaultyRows()).count

    notes = list(log.table.notes)
    if timeless := rows_with("empty timestamp"):
        notes.append(f"Rows without a readable time, which are used all the same: {timeless:,}.")
    for layout in (table.layout for table in passes.candidates if table.layout.ignored):
        notes.append(f"Columns of {layout.source} that were not used: {quoted(layout.ignored)}.")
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
        rows_without_unit=rows_with("no unit"),
        filled_rewards=rows_with("empty reward") if log.missing_reward is not None else 0,
        start=moment(times.low) if times else None,
        end=moment(times.high) if times else None,
        days=_days(profile),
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


def _days(profile: Profile) -> float:
    """The time that the log spans. A few stray timestamps, such as a 0, do not stretch it."""
    times, hours = profile.time_span, profile.hours
    if not hours:
        return math.nan
    ends = np.quantile(
        hours.keys[0], [0.001, 0.999], weights=hours.sums[:, 0], method="inverted_cdf"
    )
    whole, most = (times.high - times.low) / HOUR, float(np.ptp(ends) + 1)
    return (most if whole > 2 * most else whole) / DAY


def _clues(passes: Passes, variance: float) -> LogClues:
    profile, summary, setup = passes.profile, passes.summary, passes.setup
    faults = profile.faults | {"duplicate": passes.duplicates.offenders}
    return LogClues(
        empty_roles=profile.empty_roles,
        faults=faults,
        bad_propensity=profile.bad_propensity,
        stakes={fault: _stake(passes, fault, faults.get(fault, FaultyRows())) for fault in _STAKED},
        uncommon_rewards=summary.log.uncommon_rewards,
        commonest_reward=setup.commonest,
        mean_absolute_reward=float(np.float64(profile.reward_size) / profile.reward.weight),
        tail=passes.tail,
        drift=drift(profile.hours, variance) if profile.hours else None,
        coarseness=coarseness(profile.sample, profile.cells),
        cell_evidence=cell_evidence(
            summary.log, profile.cells, setup.watched, passes.max_row_weight
        ),
    )


def _stake(passes: Passes, fault: str, offenders: FaultyRows) -> float:
    summary = passes.summary
    held = [(summary.log.suspect_reward.get(fault, 0.0), summary.log.baseline.distance)]
    held += [
        (sums.suspect_weight.get(fault, 0.0), sums.sums.w) for sums in summary.policies.values()
    ]
    # Incomplete rows were left out of the totals; the other suspects are in them.
    shares = [part / (total + part * (fault == "incomplete")) for part, total in held if part]
    return float(max(offenders.count / passes.profile.rows, *shares, 0.0))
