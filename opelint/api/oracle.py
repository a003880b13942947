"""Measuring the candidates on a uniformly random log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from opelint.api.study import Study, recognise_training
from opelint.engine.duplicates import find_duplicates
from opelint.engine.local import Engine
from opelint.engine.profile import Profile, profile_log
from opelint.errors import OpelintError
from opelint.facts.results import OracleFacts
from opelint.inputs.implied import transfer
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.lint.catalogue import all_rules
from opelint.lint.linter import Linter
from opelint.lint.rule import Evidence
from opelint.lint.selection import Selection
from opelint.measure.describe import describe_log
from opelint.measure.evaluate import Measured, evaluate
from opelint.measure.oracle import contributions, validate
from opelint.measure.passes import Passes
from opelint.measure.setup import Setup
from opelint.measure.summary import summarise
from opelint.models.mean import MeanModel
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.words import figure, percent


def consult_oracle(
    engine: Engine,
    study: Study,
    candidates: Sequence[KeyedTable],
    log: Log,
    measured: Mapping[str, Measured],
) -> tuple[OracleFacts, dict[str, Measured]]:
    """The validation, and `measured` with the oracle's values filled in.

    Weighting each row by its cell's observed frequency makes SNIPS the policy's probabilities
    times the table of mean rewards, and gives that value the headline's interval.
    """
    profile = profile_log(engine, log)
    _require_uniform(log, profile)
    duplicates = find_duplicates(engine, log)
    cells = profile.cells
    tables, reasons = transfer(candidates, log)
    setup = replace(
        Setup.of(profile, duplicates, study.options),
        model=MeanModel.fit(cells, profile.used_rows, False),
    )
    if "row_weight" not in log.roles and _offers_every_action(profile):
        setup.frequencies = cells.weight / cells.position_weight()
    summary = summarise(engine, log, tables, setup)
    training = recognise_training(engine, log, profile, tables)
    passes = Passes(log, tables, profile, duplicates, setup, summary, training)
    facts = describe_log(passes)
    linter = Linter(Selection(study.options))
    linter.run(
        [rule for code, rule in all_rules().items() if code.startswith("LOG")],
        Evidence(facts, {}, study.model.facts, None),
    )
    if errors := linter.errors_against(None):
        raise OpelintError(
            f"{log.name} cannot be the oracle. {errors[0].code}: {errors[0].message}"
        )
    oracle = evaluate(passes, study.options)
    reasons |= {name: why for name, found in oracle.items() if (why := _objection(found))}
    oracle = {name: found for name, found in oracle.items() if name not in reasons}
    filled = dict(measured)
    for name, found in oracle.items():
        evaluation = replace(
            measured[name].evaluation,
            oracle=found.evaluation.value,
            oracle_contributions=contributions(passes, name),
        )
        filled[name] = replace(measured[name], evaluation=evaluation)
    return validate(facts, oracle, measured, reasons), filled


def _require_uniform(log: Log, profile: Profile) -> None:
    propensity = pl.col("propensity")
    ends = profile.sample.group_by("position").agg(low=propensity.min(), high=propensity.max())
    uneven = ends.filter(pl.col("high") > (1 + PROPENSITY_TOLERANCE) * pl.col("low"))
    if uneven.height or not profile.used_rows:
        span = profile.propensity_span
        found = f"run from {figure(span.low)} to {figure(span.high)}" if span else "are unusable"
        raise OpelintError(
            f"{log.name} cannot be the oracle, since it is not uniformly randomised: its "
            f"propensities {found}. Give --oracle a log in which all actions were equally likely."
        )


def _offers_every_action(profile: Profile) -> bool:
    """Whether each position's propensity is 1 over all the actions seen there.

    Only then is a cell's frequency in the whole log also its chance in every context.
    """
    cells, sample = profile.cells, profile.sample
    offered = np.bincount(cells.position).take(cells.positions.find(sample["position"].to_numpy()))
    return bool(
        np.allclose(offered * sample["propensity"].to_numpy(), 1, atol=PROPENSITY_TOLERANCE)
    )


def _objection(found: Measured) -> str | None:
    policy = found.evaluation
    if policy.clues.training and policy.clues.training.shares_rows:
        return "it was fitted on the oracle's rows"
    if policy.clues.uncovered:
        return f"it has no entry for row {policy.clues.uncovered.rows[0]:,} of the oracle's log"
    if policy.missing_support:
        return f"the oracle's log lacks {percent(policy.missing_support)} of its choices"
    return None
