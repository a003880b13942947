"""What an experiment found. Its fields are `results.json`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from opelint.decide.records import Decision
from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.interval import Interval, Overlap, Verdict
from opelint.lab.carousel.command import World, performance_table
from opelint.lab.carousel.performance import Performance
from opelint.lab.replay.algorithm import Learning
from opelint.lab.result import LabResult, first_interval_only
from opelint.lint.linter import Finding
from opelint.render.tables import Cell, DisplayTable, interval_cell, verdict_cell
from opelint.render.text_page import TextPage
from opelint.words import count, figure, listing

REPORT = "report.html"


@dataclass(frozen=True)
class Curve:
    """A value for each step, averaged over the seeds."""

    cumulative_reward: list[float]
    rolling_mean: list[float]


@dataclass(frozen=True)
class ReplayedLog:
    source: str
    used_rows: int
    actions: int
    mean_reward: float
    notes: list[str]
    decision: Decision
    findings: list[Finding]

    def describe(self) -> str:
        return (
            f"Replay of {count(self.used_rows, 'row')} and {count(self.actions, 'action')} of "
            f"{self.source}, whose own mean reward is {figure(self.mean_reward)}."
        )


@dataclass(frozen=True)
class Judgement:
    """The linter's word on a bandit's choices, pooled over the seeds."""

    verdict: Verdict
    reason: str
    overlap: Overlap
    mean_reward: Interval
    """The linter's headline value."""
    relative_value: Interval
    """That over the log's own mean reward; undefined unless the latter is positive."""
    lift: Interval
    estimates: dict[str, Interval]
    learning: Learning


@dataclass(frozen=True, kw_only=True)
class Experiment(LabResult):
    version: str
    title: str
    fingerprint: str
    """Of the data and the dataset's settings."""
    world: World | None = None
    log: ReplayedLog | None = None
    seeds: list[int]
    settings: dict[str, dict[str, Any]]
    bandits: dict[str, Performance] | dict[str, Judgement]
    ranking: list[str]
    """Best first; on a log, the untrusted come last."""
    steps: list[int]
    """The batch, or the row of the log, at which each point of a curve lies."""
    window: int
    """The steps in a rolling mean."""
    curves: dict[str, Curve]
    logged_curve: Curve | None = None
    folder: Path = field(repr=False, compare=False)
    reused_runs: int = field(repr=False, compare=False)
    replaced_other_data: bool = field(repr=False, compare=False)

    def describe(self) -> str:
        dataset = self.world or self.log
        assert dataset is not None
        return f"{dataset.describe()} Each bandit ran with {count(len(self.seeds), 'seed')}."

    def headline(self) -> str:
        if self.log:
            return self.log.decision.headline
        best, *others = self.ranking
        value = self.bandits[best].mean_reward
        if not value.estimate:
            return "No bandit earned a click."
        times = figure(self.bandits[best].relative_value.estimate)
        close = [name for name in others if self.bandits[name].mean_reward.high >= value.low]
        caveat = f" Its interval overlaps with that of {listing(close, most=3)}." * bool(close)
        return f"{best} has the highest mean reward, {times} times that of random.{caveat}"

    def table(self) -> DisplayTable:
        if self.world:
            return performance_table(cast(dict[str, Performance], self.bandits), len(self.seeds))
        rows = []
        for name, own in self._judged():
            doubted = own.verdict == "untrusted"
            values = (
                interval_cell(value, struck=doubted)
                for value in (own.mean_reward, own.relative_value)
            )
            rows.append([Cell(name), verdict_cell(own.verdict), *values])
        headers = ["Bandit", "Verdict", "Mean reward", "Times log"]
        notes = ["Values are the linter's headline, with its 95% interval."]
        return DisplayTable("Results", headers, rows, notes, labels=2)

    def estimates_table(self) -> DisplayTable:
        judged = self._judged()
        used = [ESTIMATORS[name] for name in judged[0][1].estimates]
        rows = [
            [
                Cell(name),
                *(
                    interval_cell(x, struck=own.verdict == "untrusted")
                    for x in own.estimates.values()
                ),
            ]
            for name, own in judged
        ]
        notes = ["These 95% intervals are the plain bootstrap's. No verdict rests on them."]
        if leaning := [estimator.label for estimator in used if estimator.leans_on_model]:
            notes.append(f"Those of {listing(leaning)} leave out the reward model's error.")
        return DisplayTable("Estimators", ["Bandit", *(own.label for own in used)], rows, notes)

    def settings_table(self) -> DisplayTable:
        rows = []
        for name, own in self.settings.items():
            parameters = (f"{key} = {value:g}" for key, value in own.items() if key != "kind")
            rows.append([Cell(name), Cell(own["kind"]), Cell(", ".join(parameters))])
        return DisplayTable("Bandits", ["Bandit", "Kind", "Parameters"], rows, labels=3)

    def _judged(self) -> list[tuple[str, Judgement]]:
        return [(name, cast(Judgement, self.bandits[name])) for name in self.ranking]

    def write(self, page: TextPage) -> None:
        page.paragraph((self.headline(), "bold"))
        page.paragraph(self.describe())
        page.bullets(self.log.notes if self.log else [])
        page.table(first_interval_only(self.table()))
        page.blank()
        if self.replaced_other_data:
            page.paragraph(
                "The folder's earlier results were for other data, other settings or another "
                "synthetic population. These replace them, and share no run with them."
            )
        reused = f"Kept {count(self.reused_runs, 'finished run')}. " * bool(self.reused_runs)
        page.paragraph(f"{reused}The report is {self.folder / REPORT}")
