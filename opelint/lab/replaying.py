"""Replay: a bandit learns from the rows of a log where it chose what the logger chose."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from opelint.arrays import Ints
from opelint.errors import OpelintError
from opelint.inputs.columns import recognise
from opelint.inputs.log import Log, open_log
from opelint.inputs.scan import ROW
from opelint.inputs.sources import Source
from opelint.inputs.writing import check_table_outputs, write_table
from opelint.lab.bandits.base import Bandit
from opelint.lab.bandits.recipes import Recipe, parse_bandits
from opelint.lab.history import History, read_history
from opelint.lab.presenting import Result
from opelint.lab.priors import prior_paths
from opelint.options.config import parse_options
from opelint.options.declare import declared
from opelint.options.lab import HistoryOptions, ReplayOptions
from opelint.options.log import LogOptions
from opelint.progress import advance
from opelint.render.grid import Cell, Table, figures
from opelint.render.page import Page
from opelint.words import count

MAX_CHOICES = 500_000_000
QUEUE_ROWS = 256
PROGRESS_ROWS = 65_536
NEVER = -1


@dataclass(frozen=True)
class Learning:
    """What one bandit made of a log, averaged over its repeats."""

    matched_rows: float
    learned_rows: float
    learned_reward: float


@dataclass(frozen=True)
class Replay(Result):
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

    def write(self, page: Page) -> None:
        sizes = f"{count(self.used_rows, 'row')} and {count(self.actions, 'action')}"
        page.paragraph(f"Replayed {sizes} of {self.source}.")
        page.bullets(self.notes)
        title = f"Means of {self.repeats:,} repeats" if self.repeats > 1 else "Matches with the log"
        rows = [[Cell(name), *figures(*astuple(own))] for name, own in self.bandits.items()]
        page.table(Table(title, ["Bandit", "Rows matched", "Learned from", "Their reward"], rows))
        if self.output:
            page.heading("To judge the choices")

    def next_command(self) -> list[str]:
        return ["check", self.source, self.output, *self.log_flags] if self.output else []


def replay(logs: Source, bandit: str | Iterable[str] = (), **options: Any) -> Replay:
    """Run bandits over a log in time order; `opelint.check(logs, result.policies)` judges them."""
    settings = parse_options(ReplayOptions, {"bandit": bandit, **options})
    recipes = parse_bandits(settings.bandit)
    log = open_replayable(logs, settings, len(recipes) * settings.repeats)
    if settings.output:
        check_table_outputs([Path(settings.output)], [*log.table.paths, *prior_paths(settings)])
    history = read_history(log, settings, recipes)
    seeds = range(settings.seed, settings.seed + settings.repeats)
    runs = {recipe.name: [play(history, recipe, seed) for seed in seeds] for recipe in recipes}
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
    if column := recognise(log.table, [ROW], "Rename them."):
        raise OpelintError(
            f"{log.name} has a column '{column}', which would be mistaken for the row number "
            "that replayed choices are keyed by. Rename it."
        )
    return log


@dataclass(frozen=True)
class Choices:
    """One pass of one bandit over a history."""

    actions: Ints
    learned: Ints
    """The rows that it learned from."""


def play(history: History, recipe: Recipe, seed: int) -> Choices:
    kept = np.random.default_rng(seed).random(len(history)) < history.keep
    teaches = np.where(kept, history.actions, NEVER)
    chosen, done = np.empty(len(history), np.int64), 0
    for bandit, rows in recipe.make(history.problem, seed).learners(np.arange(len(history))):
        for stretch, actions in _follow(bandit, history, rows, teaches[rows]):
            chosen[stretch] = actions
            done += len(stretch)
            if done % PROGRESS_ROWS < len(stretch) or done == len(history):
                advance(f"Replaying {recipe.name}", done, len(history))
    return Choices(chosen, np.flatnonzero(chosen == teaches))


def _follow(
    bandit: Bandit, history: History, rows: Ints, teaches: Ints
) -> Iterator[tuple[Ints, Ints]]:
    """Yield stretches of `rows` with the bandit's choices for them.

    A bandit changes only at a match, which is rare. So it chooses for a whole queue of rows,
    and those choices stand up to the row where the first match becomes known.
    """
    slots, rewards = history.slots[rows], history.rewards[rows]
    known_from = np.searchsorted(rows, history.known_from[rows])
    chosen = np.empty(len(rows), np.int64)
    places = np.arange(QUEUE_ROWS)
    nothing_due = len(rows) + 1
    match, due = 0, nothing_due
    for start in range(0, len(rows), QUEUE_ROWS):
        stop = min(start + QUEUE_ROWS, len(rows))
        slates_from, now = bandit.queue(rows[start:stop]), start
        while now < stop:
            picks = slates_from(now - start)[places[: stop - now], slots[now:stop]]
            chosen[now:stop] = picks
            if due == nothing_due and len(matches := (picks == teaches[now:stop]).nonzero()[0]):
                match = now + int(matches[0])
                due = int(known_from[match])
            now = min(due, stop)
            if now == due:
                lessons = match + (chosen[match:due] == teaches[match:due]).nonzero()[0]
                bandit.learn(rows[lessons], chosen[lessons], rewards[lessons])
                due = nothing_due
        yield rows[start:stop], chosen[start:stop]


def learning(history: History, runs: list[Choices]) -> Learning:
    totals = [
        (
            np.sum(run.actions == history.actions),
            len(run.learned),
            history.rewards[run.learned].sum(),
        )
        for run in runs
    ]
    return Learning(*np.mean(totals, axis=0).tolist())


def policy_table(history: History, runs: Mapping[str, list[Choices]]) -> pl.DataFrame:
    """An action's probability in a row is the share of the bandit's runs that chose it there."""
    actions, tables = history.problem.actions, []
    for name, own in runs.items():
        cells = np.sort(np.concatenate([history.rows * actions + run.actions for run in own]))
        firsts = np.flatnonzero(np.diff(cells, prepend=-1))
        rows, chosen = np.divmod(cells[firsts], actions)
        shares = np.diff(firsts, append=len(cells)) / len(own)
        columns = {ROW: rows, "action": history.action_names.gather(chosen), "probability": shares}
        tables.append(pl.DataFrame(columns).select(pl.lit(name).alias("policy"), pl.all()))
    return pl.concat(tables)
