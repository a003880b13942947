"""Replay: a bandit learns from the rows of a log where it chose what the logger chose."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from opelint.arrays import Ints
from opelint.inputs.scan import ROW
from opelint.lab.bandits.base import Bandit
from opelint.lab.bandits.config import BanditConfig
from opelint.lab.replay.history import History
from opelint.progress import advance

QUEUE_ROWS = 256
PROGRESS_ROWS = 65_536
REJECTED = -1


@dataclass(frozen=True)
class Learning:
    """What one bandit made of a log, averaged over its repeats."""

    matched_rows: float
    learned_rows: float
    learned_reward: float


@dataclass(frozen=True)
class Choices:
    """One pass of one bandit over a history."""

    actions: Ints
    learned: Ints
    """The rows that it learned from."""


def replay_bandit(history: History, config: BanditConfig, seed: int) -> Choices:
    accepted = np.random.default_rng(seed).random(len(history)) < history.acceptance
    to_match = np.where(accepted, history.actions, REJECTED)
    chosen, done = np.empty(len(history), np.int64), 0
    for bandit, rows in config.make(history.problem, seed).learners(np.arange(len(history))):
        for stretch, actions in _choose_and_learn(bandit, history, rows, to_match[rows]):
            chosen[stretch] = actions
            done += len(stretch)
            if done % PROGRESS_ROWS < len(stretch) or done == len(history):
                advance(f"Replaying {config.name}", done, len(history))
    return Choices(chosen, np.flatnonzero(chosen == to_match))


def _choose_and_learn(
    bandit: Bandit, history: History, rows: Ints, to_match: Ints
) -> Iterator[tuple[Ints, Ints]]:
    """Yield stretches of `rows` with the bandit's choices for them.

    `to_match` is each row's logged action, or `REJECTED` if the row cannot be learned from.
    A bandit changes only at a match, which is rare. So it chooses for a whole queue of rows,
    and those choices stand up to the row where the first match becomes known.
    """
    slots, rewards = history.slots[rows], history.rewards[rows]
    events = None if history.leaders is None else _Events(rows.searchsorted(history.leaders[rows]))
    known_from = np.searchsorted(rows, history.known_from[rows])
    chosen = np.empty(len(rows), np.int64)
    places = np.arange(QUEUE_ROWS)
    nothing_due = len(rows) + 1
    match, due = 0, nothing_due
    for start in range(0, len(rows), QUEUE_ROWS):
        stop = min(start + QUEUE_ROWS, len(rows))
        slates_from, now = bandit.queue(rows[start:stop]), start
        while now < stop:
            slates = slates_from(now - start)
            if events is None:
                chosen[now:stop] = slates[places[: stop - now], slots[now:stop]]
            else:
                own = events.led_from(now, stop)
                chosen[own] = slates[events.leaders[own] - now, slots[own]]
            picks = chosen[now:stop]
            if due == nothing_due and len(matches := (picks == to_match[now:stop]).nonzero()[0]):
                match = now + int(matches[0])
                due = int(known_from[match])
            now = min(due, stop)
            if now == due:
                matched = match + (chosen[match:due] == to_match[match:due]).nonzero()[0]
                bandit.learn(rows[matched], chosen[matched], rewards[matched])
                due = nothing_due
        yield rows[start:stop], chosen[start:stop]


class _Events:
    """An event's rows share one slate, so that no item fills two of its slots.

    Nothing is learned between them, so its first row can choose for all.
    """

    def __init__(self, leaders: Ints) -> None:
        self.leaders = leaders
        self._order = leaders.argsort(kind="stable")
        self._starts = leaders[self._order].searchsorted(np.arange(len(leaders) + 1))

    def led_from(self, start: int, stop: int) -> Ints:
        """All rows of the events that begin in this stretch."""
        return self._order[self._starts[start] : self._starts[stop]]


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
        keys = (
            pl.DataFrame({ROW: rows}) if history.slot_keys is None else history.slot_keys[rows - 1]
        )
        table = keys.with_columns(action=history.action_names.gather(chosen), probability=shares)
        tables.append(table.select(pl.lit(name).alias("policy"), pl.all()))
    return pl.concat(tables)
