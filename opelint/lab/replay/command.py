"""`opelint replay`: what bandits would have chosen on a log, as a policy table."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.columns import recognise
from opelint.inputs.log import Log, open_log
from opelint.inputs.scan import ROW
from opelint.inputs.sources import Source
from opelint.inputs.watching import unchanged
from opelint.inputs.writing import check_table_outputs, write_table
from opelint.lab.bandits.config import parse_bandits
from opelint.lab.bandits.priors import prior_paths
from opelint.lab.replay.algorithm import Learning, learning, policy_table, replay_bandit
from opelint.lab.replay.history import read_history
from opelint.lab.result import LabResult
from opelint.options.config import parse_options
from opelint.options.declare import declared
from opelint.options.lab import HistoryOptions, ReplayOptions
from opelint.options.log import LogOptions
from opelint.options.signatures import OptionsOf
from opelint.render.tables import Cell, DisplayTable, figures
from opelint.render.text_page import TextPage
from opelint.words import count

MAX_CHOICES = 500_000_000


@dataclass(frozen=True)
class Replay(LabResult):
    source: str
    used_rows: int
    actions: int
    repeats: int
    bandits: dict[str, Learning]
    notes: tuple[str, ...]
    output: str | None
    log_flags: list[str] = field(repr=False)
    """What `check` must be told to read the log in the same way."""
    policies: pl.DataFrame = field(repr=False, compare=False)
    """The choices as a policy table for `opelint.check`: policy, row, action and probability."""

    def write(self, page: TextPage) -> None:
        sizes = f"{count(self.used_rows, 'row')} and {count(self.actions, 'action')}"
        page.paragraph(f"Replayed {sizes} of {self.source}.")
        page.bullets(self.notes)
        title = f"Means of {self.repeats:,} repeats" if self.repeats > 1 else "Matches with the log"
        rows = [[Cell(name), *figures(*astuple(own))] for name, own in self.bandits.items()]
        headers = ["Bandit", "Rows matched", "Learned from", "Their reward"]
        page.table(DisplayTable(title, headers, rows))
        if self.output:
            page.heading("To judge the choices")

    def next_command(self) -> list[str]:
        """A bandit changes by design, so it is judged on its whole run."""
        flags = ["--pool-periods", *self.log_flags]
        return ["check", self.source, self.output, *flags] if self.output else []


@OptionsOf(ReplayOptions).after_inputs
def replay(logs: Source, bandit: str | Iterable[str] = (), **options: Any) -> Replay:
    """Run bandits over a log in time order; `opelint.check(logs, result.policies)` judges them."""
    settings = parse_options(ReplayOptions, {"bandit": bandit, **options})
    configs = parse_bandits(settings.bandit)
    with unchanged(logs) as watch:
        log = open_replayable(logs, settings, len(configs) * settings.repeats)
        watch(log.table.paths)
        if settings.output:
            check_table_outputs([Path(settings.output)], [*log.table.paths, *prior_paths(settings)])
        history = read_history(log, settings, configs)
    seeds = range(settings.seed, settings.seed + settings.repeats)
    runs = {
        config.name: [replay_bandit(history, config, seed) for seed in seeds] for config in configs
    }
    policies = policy_table(history, runs)
    if settings.output:
        write_table(policies, Path(settings.output))
    learnings = {name: learning(history, own) for name, own in runs.items()}
    sizes = len(history), history.problem.actions, settings.repeats
    flags = [
        f"{option.flag}={value}"
        for name, option in declared(LogOptions).items()
        if (value := getattr(settings, name)) is not None
    ]
    return Replay(log.name, *sizes, learnings, history.notes, settings.output, flags, policies)


def open_replayable(logs: Source, options: HistoryOptions, runs: int) -> Log:
    log = open_log(logs, options)
    if log.table.height * runs > MAX_CHOICES:
        raise OpelintError(
            f"{count(runs, 'pass', 'passes')} over {log.name} would make over {MAX_CHOICES:,} "
            "choices. Use fewer bandits or seeds, or a shorter period."
        )
    if column := recognise(log.as_stored().table, [ROW], "Rename them."):
        raise OpelintError(
            f"{log.name} has a column '{column}', which would be mistaken for the row number "
            "that replayed choices are keyed by. Rename it."
        )
    return log
