"""For each kind of dataset, how to run a bandit on it and what to conclude from the runs."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from opelint.api.check import check
from opelint.arrays import Floats
from opelint.decide.records import Candidate
from opelint.facts.interval import Interval
from opelint.inputs.writing import write_table
from opelint.lab.bandits.base import BanditProblem
from opelint.lab.bandits.config import RANDOM
from opelint.lab.carousel.command import World
from opelint.lab.carousel.performance import RunTotals, best_first, performance, sum_run
from opelint.lab.carousel.simulator import Carousel, Visits
from opelint.lab.experiment.results import Judgement, ReplayedLog
from opelint.lab.experiment.spec import Spec
from opelint.lab.experiment.store import Run, fingerprint
from opelint.lab.replay.algorithm import Choices, learning, policy_table, replay_bandit
from opelint.lab.replay.history import History
from opelint.output import atomic

LOG_STEPS = 100
POLICIES, REVIEW = "policies.parquet", "review.html"

Runs = Mapping[str, list[Run]]


@dataclass(frozen=True)
class RewardTotals:
    """One run. Each array has two rows: how often something was observed, and its reward."""

    steps: Floats
    actions: Floats


def _facts(problem: BanditProblem) -> list[Any]:
    return [problem.actions, problem.slots, problem.prior]


@dataclass(frozen=True)
class CarouselRunner:
    carousel: Carousel

    @property
    def action_names(self) -> pl.Series:
        return pl.int_range(self.carousel.problem.actions, eager=True)

    @property
    def steps(self) -> list[int]:
        return list(range(1, self.carousel.options.batches + 1))

    def fingerprint(self) -> str:
        population = self.carousel.population
        arrays = population.users, population.playlists, population.segments
        world = asdict(World.of(self.carousel))
        return fingerprint(world, *_facts(self.carousel.problem), *arrays)

    def run(self, run: Run) -> None:
        bandit = run.config.make(self.carousel.problem, run.seed)
        batches = _recorded(self.carousel.run(bandit, run.seed), run.choices)
        run.save(asdict(sum_run(self.carousel, batches)))

    def totals(self, run: Run) -> RewardTotals:
        done = RunTotals(**run.load())
        return RewardTotals(done.batches[:2], done.actions)

    def cumulative(self, steps: Floats) -> Floats:
        return np.cumsum(steps[1])

    def conclude(self, runs: Runs, folder: Path) -> dict[str, Any]:
        world = World.of(self.carousel)
        done = {name: [RunTotals(**run.load()) for run in own] for name, own in runs.items()}
        bandits = {name: performance(own, done[RANDOM], world.visits) for name, own in done.items()}
        return {"world": world, "bandits": bandits, "ranking": list(best_first(bandits))}


def _recorded(batches: Iterator[Visits], path: Path) -> Iterator[Visits]:
    """Pass the batches on, and write every slot that was seen as they go by."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    kinds = {"batch": "int32", "visit": "int32", "user": "int32", "position": "int8"}
    schema = pa.schema(kinds | {"action": "int32", "reward": "int8"})
    with atomic(path) as scratch, ParquetWriter(scratch, schema, compression="zstd") as writer:
        for number, visits in enumerate(batches, 1):
            columns = [np.full(len(visits.visit), number), visits.visit + 1]
            columns += [visits.users[visits.visit], visits.slots + 1, visits.actions, visits.clicks]
            writer.write_table(pa.table(columns, schema.names).cast(schema))
            yield visits


@dataclass(frozen=True)
class ReplayRunner:
    history: History
    spec: Spec

    @property
    def action_names(self) -> pl.Series:
        return self.history.action_names

    @property
    def steps(self) -> list[int]:
        rows = len(self.history)
        steps = min(LOG_STEPS, rows)
        return [rows * step // steps for step in range(1, steps + 1)]

    def fingerprint(self) -> str:
        history, problem = self.history, self.history.problem
        arrays = [value for value in vars(history).values() if isinstance(value, np.ndarray)]
        names = history.action_names.cast(pl.String).to_list(), str(history.action_names.dtype)
        return fingerprint(names, *_facts(problem), problem.features, problem.segments, *arrays)

    def run(self, run: Run) -> None:
        history = self.history
        choices = replay_bandit(history, run.config, run.seed)
        learned = np.zeros(len(history), np.bool_)
        learned[choices.learned] = True
        columns = {"row": history.rows, "action": history.action_names.gather(choices.actions)}
        matched = choices.actions == history.actions
        write_table(pl.DataFrame(columns | {"matched": matched, "learned": learned}), run.choices)
        run.save(vars(choices))

    def totals(self, run: Run) -> RewardTotals:
        history, chosen = self.history, Choices(**run.load()).actions
        matched = chosen == history.actions
        actions = [
            np.bincount(chosen, weights, history.problem.actions)
            for weights in (None, matched * history.rewards)
        ]
        return RewardTotals(
            self.step_totals(matched / history.propensities), np.array(actions, np.float64)
        )

    def step_totals(self, weights: Floats) -> Floats:
        weights = weights * self.history.row_weights
        terms = [weights, weights * self.history.rewards]
        return np.add.reduceat(terms, [0, *self.steps[:-1]], axis=1)

    def cumulative(self, steps: Floats) -> Floats:
        """Each row's share of SNIPS, so that the last value is SNIPS times the rows."""
        cumulative: Floats = steps[1].cumsum() * self.history.row_weights.sum() / steps[0].sum()
        return cumulative

    def conclude(self, runs: Runs, folder: Path) -> dict[str, Any]:
        history, spec = self.history, self.spec
        done = {name: [Choices(**run.load()) for run in own] for name, own in runs.items()}
        write_table(policy_table(history, done), folder / POLICIES)
        # A bandit changes by design, so it is judged on its whole run.
        options: dict[str, Any] = {"pool_periods": True} | spec.check
        report = check(spec.logs, folder / POLICIES, report=[folder / REVIEW], **options)
        mean = report.log.mean_reward
        bandits = {name: self._judged(report.policies[name], mean, done[name]) for name in runs}
        sizes = len(history), history.problem.actions
        notes = list(history.notes)
        log = ReplayedLog(history.source, *sizes, mean, notes, report.decision, report.findings)
        return {"log": log, "bandits": bandits, "ranking": report.ranking}

    def _judged(self, found: Candidate, logged_mean: float, runs: list[Choices]) -> Judgement:
        value, relative = found.value, Interval()
        if logged_mean > 0:
            relative = Interval(
                *(end / logged_mean for end in (value.estimate, value.low, value.high))
            )
        return Judgement(
            found.verdict,
            found.reason,
            found.overlap,
            value,
            relative,
            found.lift,
            {name: found.estimates.get(name, Interval()) for name in self.spec.estimators},
            learning(self.history, runs),
        )
