"""The path from users' inputs to measured candidates, which `check` and `plan` share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opelint.engine.duplicates import find_duplicates
from opelint.engine.local import Engine
from opelint.engine.profile import Profile, profile_log
from opelint.errors import OpelintError
from opelint.facts.model import ModelFacts
from opelint.inputs.implied import logging_distribution, uniform_policy
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log, open_log
from opelint.inputs.policies import open_policies
from opelint.inputs.sources import Source
from opelint.measure.passes import Passes
from opelint.measure.setup import Setup
from opelint.measure.summary import summarise
from opelint.models.choose import BATCH_ROWS, ModelChoice
from opelint.options.check import MAX_SWEEP, CheckOptions
from opelint.policies.provenance import Fingerprint, Training, recognise_rows


@dataclass(frozen=True)
class Study:
    """Opened inputs. Opening is cheap, so that a mistake in any of them shows at once."""

    log: Log
    candidates: list[KeyedTable]
    model: ModelChoice
    options: CheckOptions

    @classmethod
    def open(cls, logs: Source, policies: Source, options: CheckOptions) -> "Study":
        if max(len(options.tau_sweep), len(options.shrinkage_sweep)) > MAX_SWEEP:
            raise OpelintError(f"a sweep can have at most {MAX_SWEEP} values.")
        log = open_log(logs, options)
        candidates, model = open_policies(policies, log, options), ModelChoice(log, options)
        batch_rows = min(options.batch_rows, BATCH_ROWS.get(model.facts.name, options.batch_rows))
        return cls(log, candidates, model, replace(options, batch_rows=batch_rows))

    @property
    def paths(self) -> list[Path]:
        tables = [self.log.table, *(table.scan.table for table in self.candidates if table.scan)]
        return [path for table in (*tables, *self.model.tables) for path in table.paths]

    def run(self, engine: Engine) -> tuple[Passes, ModelFacts]:
        """Profile the log, fit the reward model, and summarise."""
        log, options, facts = self.log, self.options, self.model.facts
        profile = profile_log(engine, log, options.by)
        candidates = list(self.candidates)
        if options.uniform:
            candidates.append(uniform_policy(log, profile.cells.action_labels()))
        duplicates = find_duplicates(engine, log)
        setup = replace(Setup.of(profile, duplicates, options), grade_model=facts.chosen)
        if candidates and (fitted := self.model.fit(engine, log, profile, candidates)):
            setup = replace(setup, model=fitted.model, mrdr=fitted.mrdr)
            facts = replace(facts, description=fitted.description)
        beside = filter(None, [self.model.predictions, logging_distribution(log)])
        tables = [*candidates, *beside] if candidates else []
        summary = summarise(engine, log, tables, setup, options.by)
        training = recognise_training(engine, log, profile, candidates)
        return Passes(log, candidates, profile, duplicates, setup, summary, training), facts


def recognise_training(
    engine: Engine, log: Log, profile: Profile, tables: Sequence[KeyedTable]
) -> dict[str, Training]:
    found: dict[str, Training] = {}
    for table in tables:
        records = table.training or {}
        by_record = {
            record: recognise_rows(
                engine, log, profile, Fingerprint.from_json(record, table.layout.source)
            )
            for record in set(records.values())
        }
        found |= {name: by_record[record] for name, record in records.items()}
    return found
