"""The path from users' inputs to measured candidates, which `check` and `plan` share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opelint.errors import OpelintError
from opelint.inputs.implied import logging_distribution, uniform_policy
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log, open_log
from opelint.inputs.policies import open_policies
from opelint.inputs.sources import Source
from opelint.models.choose import BATCH_ROWS, ModelChoice
from opelint.options.check import MAX_SWEEP, CheckOptions
from opelint.stats.passes import Passes
from opelint.summary.duplicates import find_duplicates
from opelint.summary.engine import Engine
from opelint.summary.profile import Profile, profile_log
from opelint.summary.provenance import Fingerprint, Training, recognise_rows
from opelint.summary.setup import Setup
from opelint.summary.summary import summarise


@dataclass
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

    def run(self, engine: Engine) -> Passes:
        """Profile the log, fit the reward model, and summarise."""
        log, options = self.log, self.options
        profile = profile_log(engine, log, options.by)
        if options.uniform:
            self.candidates = [*self.candidates, uniform_policy(log, profile.cells.action_labels())]
        duplicates = find_duplicates(engine, log)
        setup = Setup.of(profile, duplicates, options)
        tables = list(self.candidates)
        if self.candidates:
            model, mrdr = self.model.fit(engine, log, profile, self.candidates)
            setup = replace(setup, model=model, mrdr=mrdr, grade_model=self.model.facts.chosen)
            tables += filter(None, [self.model.predictions, logging_distribution(log)])
        summary = summarise(engine, log, tables, setup, options.by)
        return Passes(
            log,
            profile,
            duplicates,
            setup,
            summary,
            recognise_training(engine, log, profile, self.candidates),
        )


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
