"""Opening users' inputs, and running the passes over them."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opelint.diagnose.hidden_units import with_hidden_unit
from opelint.diagnose.slates import measure_slates
from opelint.engine.duplicates import Duplicates, find_duplicates
from opelint.engine.local import Engine
from opelint.engine.profile import Profile, profile_log
from opelint.errors import OpelintError, suggest
from opelint.estimate.setup import Setup
from opelint.estimate.terms import LOGGER
from opelint.facts.model import ModelFacts
from opelint.inputs.checked_log import open_checked_log
from opelint.inputs.columns import LISTS
from opelint.inputs.implied import UNIFORM, logging_distribution, uniform_policy
from opelint.inputs.keyed import KeyedTable, log_columns
from opelint.inputs.log import Log
from opelint.inputs.loggers import (
    Loggers,
    by_own_rows,
    open_other_log,
    read_loggers,
    require_described,
)
from opelint.inputs.policies import needs_uniform, open_policies
from opelint.inputs.sources import Source
from opelint.inputs.table import Table
from opelint.inputs.trained_until import read_cutoffs
from opelint.measure.passes import Passes, second_pass
from opelint.models.choose import BATCH_ROWS, ModelChoice
from opelint.models.training import Fitted
from opelint.options.check import MAX_SWEEP, CheckOptions
from opelint.output import check_outputs
from opelint.policies.provenance import with_cutoffs
from opelint.weighting.choose import weightings_for
from opelint.weighting.groups import ActionGroups, Grouped, open_groups
from opelint.weighting.request import require_order

BATCH_ENTRIES = 2**19
"""Where each row lists its actions, a batch holds about so many of those."""


@dataclass(frozen=True)
class Study:
    """Opened inputs. Opening is cheap, so that a mistake in any of them shows at once."""

    log: Log
    candidates: list[KeyedTable]
    loggers: Loggers
    model: ModelChoice
    oracle_log: Log | None
    options: CheckOptions
    cutoffs: dict[str, int]
    """By policy, the last time that it is declared to have seen."""
    groups: ActionGroups | None = None
    group_tables: Sequence[Table] = ()

    @classmethod
    def open(cls, logs: Source, policies: Source, options: CheckOptions) -> "Study":
        if max(len(options.tau_sweep), len(options.shrinkage_sweep)) > MAX_SWEEP:
            raise OpelintError(f"a sweep can have at most {MAX_SWEEP} values.")
        log, options = open_checked_log(logs, options)
        log = with_hidden_unit(log, options)
        loggers = read_loggers(log, options)
        options = replace(options, baseline=options.baseline or loggers.latest)
        candidates = open_policies(policies, log, options, loggers.shares)
        described = {UNIFORM, *(name for table in candidates for name in table.layout.names)}
        require_described(log, loggers, described)
        if (baseline := options.baseline) and baseline not in described:
            candidates.append(by_own_rows(log, baseline, loggers.shares[baseline]))
        groups, group_tables = open_groups(log, options)
        model = ModelChoice(log, options)
        batch_rows = min(options.batch_rows, BATCH_ROWS.get(model.facts.name, options.batch_rows))
        if (entries := log.entries_per_row()) > 1:
            batch_rows = min(batch_rows, math.ceil(BATCH_ENTRIES / entries))
        oracle = None
        if options.oracle is not None:
            oracle = with_hidden_unit(
                open_other_log(options.oracle, options, "the random log"), options
            )
        study = cls(
            log,
            candidates,
            loggers,
            model,
            oracle,
            replace(options, batch_rows=batch_rows),
            read_cutoffs(log, candidates, options),
            groups,
            group_tables,
        )
        study._check_options()
        return study

    def _check_options(self) -> None:
        options = self.options
        names = [name for table in self.candidates for name in table.layout.names]
        if not {*names, *[UNIFORM] * options.uniform} - {options.baseline, *self.loggers.shares}:
            asked_baseline = options.baseline not in (None, self.loggers.latest)
            given = options.require_better, self.oracle_log, asked_baseline
            for flag, value in zip(
                ("--require-better", "--oracle", "--baseline"), given, strict=True
            ):
                if value:
                    raise OpelintError(
                        f"{flag} needs candidates. Give a policy file, or --uniform."
                    )
        unknown = set(options.per_policy_ignores) - {*names, UNIFORM}
        for name in () if options.policy else unknown:
            # One config file may serve several policy files, so this is no error.
            warnings.warn(
                f"no candidate '{name}' to ignore rules for.{suggest(name, names)}", stacklevel=5
            )
        check_outputs([Path(name) for name in options.report], self.paths)

    @property
    def paths(self) -> list[Path]:
        tables = [self.log.table, *(table.scan.table for table in self.candidates if table.scan)]
        tables += [self.oracle_log.table] if self.oracle_log else []
        tables += self.group_tables
        return [path for table in (*tables, *self.model.tables) for path in table.paths]

    def run(self, engine: Engine) -> tuple[list[Passes], ModelFacts]:
        """Profile the log, fit the reward model, and summarise under each weighting."""
        log, options, facts = self.log, self.options, self.model.facts
        beside = [table for table in (self.model.predictions, logging_distribution(log)) if table]
        later = log_columns([*self.candidates, *beside]) | self.model.columns(log)
        later |= {role: log.column(role) for role in LISTS if role in log.roles}
        profile = profile_log(engine, log, options.by, later)
        tables = list(self.candidates)
        if needs_uniform(tables, options, self.loggers.shares):
            tables.append(uniform_policy(log, profile.cells.action_labels()))
        fitted = (
            self.model.fit(engine, log, profile, tables)
            if tables or options.estimate_propensities
            else None
        )
        duplicates = find_duplicates(engine, log)
        logger = self.model.fit_logger(engine, log, profile)
        setups = [
            replace(each, propensity_model=logger)
            for each in self._setups(profile, duplicates, tables, fitted)
        ]
        passes = second_pass(engine, log, profile, duplicates, setups, tables, beside, options.by)
        training = with_cutoffs(passes[0].training, self.cutoffs, profile)
        passes = [replace(each, training=training) for each in passes]
        return passes, replace(facts, description=fitted.description) if fitted else facts

    def _setups(
        self,
        profile: Profile,
        duplicates: Duplicates,
        tables: Sequence[KeyedTable],
        fitted: Fitted | None,
    ) -> list[Setup]:
        log, options, shares = self.log, self.options, self.loggers.shares
        layouts = {name: table.layout for table in tables for name in table.layout.names}
        asked_for = {options.baseline, *[UNIFORM] * options.uniform}
        judged = [name for name in layouts if name not in shares or name in asked_for]
        if not all(name in layouts and not layouts[name].own_share for name in shares):
            shares = {}
        for name, layout in layouts.items():
            if layout.choose and layout.fills_slates:
                require_order(
                    log, profile.cells.slots, f"ranking by the scores of '{name}'", from_top=True
                )
        slates = measure_slates(
            profile,
            log.has_propensities,
            options.estimate_propensities or (bool(shares) and options.position_bias is None),
        )
        loggers = [layouts[name] for name in shares]
        weightings = weightings_for(log, profile, slates, loggers, options)
        if self.groups:
            weightings = (
                Grouped(self.groups, log, profile.cells, loggers, self.model.facts.chosen),
            )
        setup = replace(
            Setup.of(log, profile, duplicates, options, weightings[0], fitted, judged),
            baseline=options.baseline or LOGGER,
            grade_model=self.model.facts.chosen,
            has_whole_events=bool(tables) and any(each.needs_whole_events for each in weightings),
            is_automatic=options.slates == "auto" and options.position_bias is None,
            slates=slates,
            loggers=shares,
        )
        return [replace(setup, weighting=weighting) for weighting in weightings]
