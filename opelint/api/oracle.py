"""Measuring the candidates on a uniformly random log."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from opelint.api.study import Study
from opelint.engine.duplicates import find_duplicates
from opelint.engine.local import Engine
from opelint.engine.profile import Profile, profile_log
from opelint.errors import OpelintError
from opelint.estimate.setup import Setup
from opelint.estimate.terms import LOGGER
from opelint.facts.oracle import OracleFacts
from opelint.inputs.implied import transfer
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.lint.linter import Linter
from opelint.lint.rule import Evidence
from opelint.lint.selection import Selection
from opelint.measure.candidates import Measured, measure_candidates
from opelint.measure.log import measure_log
from opelint.measure.oracle import validate
from opelint.measure.passes import second_pass
from opelint.models.mean import MeanModel
from opelint.models.training import Fitted
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.weighting.by_frequency import ByFrequency
from opelint.weighting.per_action import PerAction
from opelint.words import figure, percent


def consult_oracle(
    engine: Engine, study: Study, candidates: Sequence[KeyedTable], measured: Mapping[str, Measured]
) -> OracleFacts | None:
    if (log := study.oracle_log) is None:
        return None
    profile = profile_log(engine, log)
    _require_uniform(log, profile)
    cells, duplicates = profile.cells, find_duplicates(engine, log)
    tables, reasons = transfer(candidates, log)
    by_frequency = "row_weight" not in log.roles and _offers_every_action(profile)
    weighting = ByFrequency(cells) if by_frequency else PerAction(len(cells.positions) > 1)
    fitted = Fitted(MeanModel.fit(cells, profile.used_rows, cross_fit=False), {}, "")
    judged = [name for table in tables for name in table.layout.names if name in measured]
    reasons = {name: reason for name, reason in reasons.items() if name in measured}
    setup = Setup.of(log, profile, duplicates, study.options, weighting, fitted, judged)
    (passes,) = second_pass(engine, log, profile, duplicates, [setup], tables)
    facts, linter = measure_log(passes), Linter(Selection(study.options))
    linter.run("log", Evidence(facts, {}, study.model.facts, None))
    if errors := linter.errors_against(None):
        raise OpelintError(
            f"{log.name} cannot be the oracle. {errors[0].code}: {errors[0].message}"
        )
    oracle = measure_candidates([passes], study.options)
    oracle.pop(study.options.baseline or LOGGER, None)
    reasons.pop(study.options.baseline or LOGGER, None)
    reasons |= {name: why for name, found in oracle.items() if (why := _objection(found))}
    oracle = {name: found for name, found in oracle.items() if name not in reasons}
    return validate(passes, facts, oracle, measured, reasons)


def _require_uniform(log: Log, profile: Profile) -> None:
    propensity = pl.col("propensity")
    ends = profile.propensities.sample.group_by("position").agg(
        low=propensity.min(), high=propensity.max()
    )
    uneven = ends.filter(pl.col("high") > (1 + PROPENSITY_TOLERANCE) * pl.col("low"))
    if uneven.height or not profile.used_rows:
        span = profile.propensities.span
        found = f"run from {figure(span.low)} to {figure(span.high)}" if span else "are unusable"
        raise OpelintError(
            f"{log.name} cannot be the oracle, since it is not uniformly randomised: its "
            f"propensities {found}. Give --oracle a log in which all actions were equally likely."
        )


def _offers_every_action(profile: Profile) -> bool:
    """Whether each position's propensity is 1 over all the actions seen there.

    Only then is a cell's frequency in the whole log also its chance in every context.
    """
    cells, sample = profile.cells, profile.propensities.sample
    offered = np.bincount(cells.position).take(cells.positions.find(sample["position"].to_numpy()))
    return bool(
        np.allclose(offered * sample["propensity"].to_numpy(), 1, atol=PROPENSITY_TOLERANCE)
    )


def _objection(found: Measured) -> str | None:
    policy = found.evaluation
    if policy.table.training and policy.table.training.shares_rows:
        return "it was fitted on the oracle's rows"
    if policy.table.uncovered:
        return f"it has no entry for row {policy.table.uncovered.rows[0]:,} of the oracle's log"
    if policy.missing_support:
        return f"the oracle's log lacks {percent(policy.missing_support)} of its choices"
    return None
