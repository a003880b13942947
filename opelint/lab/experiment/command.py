"""`opelint experiment`: every bandit of a spec with every seed, resumably."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from opelint.api.study import Study
from opelint.arrays import Floats
from opelint.errors import OpelintError
from opelint.inputs.watching import unchanged
from opelint.inputs.writing import write_table
from opelint.lab.bandits.config import BanditConfig
from opelint.lab.bandits.priors import prior_paths
from opelint.lab.carousel.command import open_carousel_for, with_baseline
from opelint.lab.experiment.results import REPORT, Curve, Experiment
from opelint.lab.experiment.runners import (
    POLICIES,
    REVIEW,
    CarouselRunner,
    ReplayRunner,
    RewardTotals,
    Runs,
)
from opelint.lab.experiment.spec import Spec, read_spec
from opelint.lab.experiment.store import Run, discard_unfinished
from opelint.lab.folders import check_folder, clear_folder
from opelint.lab.parallel import run_all
from opelint.lab.replay.command import open_replayable
from opelint.lab.replay.history import read_history
from opelint.lint.selection import Selection
from opelint.options.check import CheckOptions
from opelint.options.lab import CarouselOptions, ExperimentOptions
from opelint.options.signatures import OptionsOf
from opelint.output import write_text
from opelint.version import __version__

RESULTS, RUNS = "results.json", "opelint-runs"
CHOICES, COUNTS, REWARDS = "choices.parquet", "action_counts.parquet", "rewards.parquet"
FILES = (RESULTS, REPORT, REVIEW, POLICIES, CHOICES, COUNTS, REWARDS)
WINDOWS = 10
"""This many windows of the rolling mean span all the steps."""

Runner = CarouselRunner | ReplayRunner


@OptionsOf(ExperimentOptions).after_inputs
def experiment(
    spec: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Experiment:
    """Run a spec, given as a YAML file or a mapping, and write the results into the folder `out`.

    Runs that the folder already holds for the same data, bandit and seed are not repeated.
    """
    settings = ExperimentOptions.parse({"out": out, **options})
    parsed = read_spec(spec, settings)
    if not settings.out:
        raise OpelintError("name the folder for the results with --out.")
    folder = Path(settings.out)
    # The log is read for the runs, and again to judge them.
    with unchanged(parsed.logs) as watch:
        runner, configs, inputs = _open(parsed)
        watch(inputs if parsed.logs is not None else [])
        check_folder(folder, FILES, RUNS, [*parsed.paths, *inputs])
        result = _run(parsed, runner, configs, folder, settings)
    _write_page(result)
    write_text(folder / RESULTS, result.to_json())
    return result


def _run(
    parsed: Spec,
    runner: Runner,
    configs: list[BanditConfig],
    folder: Path,
    settings: ExperimentOptions,
) -> Experiment:
    data, earlier = runner.fingerprint(), _earlier_fingerprint(folder)
    runs = {
        config.name: [Run.within(folder / RUNS, data, config, seed) for seed in parsed.seeds]
        for config in configs
    }
    distinct = {run.stem: run for own in runs.values() for run in own}
    waiting = [run for run in distinct.values() if not run.is_finished()]
    discard_unfinished(folder / RUNS)
    run_all(runner.run, waiting, settings.jobs, "Running bandits")

    clear_folder(folder, FILES)
    totals = {name: [runner.totals(run) for run in own] for name, own in runs.items()}
    window = -(-len(runner.steps) // WINDOWS)
    with np.errstate(divide="ignore", invalid="ignore"):
        curves = {
            name: _curve(runner, [s.steps for s in own], window) for name, own in totals.items()
        }
        logged = None
        if isinstance(runner, ReplayRunner):
            logged = _curve(runner, [runner.step_totals(np.ones(len(runner.history)))], window)
    _write_tables(runner, runs, totals, folder)
    return Experiment(
        version=__version__,
        title=parsed.title,
        fingerprint=data,
        seeds=parsed.seeds,
        settings={config.name: config.to_dict() for config in configs},
        steps=runner.steps,
        window=window,
        curves=curves,
        logged_curve=logged,
        folder=folder,
        reused_runs=len(distinct) - len(waiting),
        replaced_other_data=earlier not in (None, data),
        **runner.conclude(runs, folder),
    )


def _earlier_fingerprint(folder: Path) -> object:
    """That of the results which the folder holds, if they can be read."""
    try:
        return json.loads((folder / RESULTS).read_bytes())["fingerprint"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None


def _write_page(result: Experiment) -> None:
    from opelint.lab.experiment.html_report import to_html

    write_text(result.folder / REPORT, to_html(result))


def _open(spec: Spec) -> tuple[Runner, list[BanditConfig], list[Path]]:
    """The dataset's runner, the bandits to run, and the files that were read."""
    priors = prior_paths(spec.dataset)
    if isinstance(spec.dataset, CarouselOptions):
        configs = with_baseline(spec.bandits)
        carousel = open_carousel_for(configs, spec.dataset)
        return CarouselRunner(carousel), configs, [*priors, *carousel.population.paths]
    log = open_replayable(spec.logs, spec.dataset, len(spec.bandits) * len(spec.seeds))
    # A mistake in the options of the final check should show before the runs, not after.
    options = CheckOptions.parse(spec.check)
    Selection(options)
    inputs = [*priors, *Study.open(spec.logs, None, options).paths]
    return ReplayRunner(read_history(log, spec.dataset, spec.bandits), spec), spec.bandits, inputs


def _curve(runner: Runner, runs: list[Floats], window: int) -> Curve:
    steps = np.mean(runs, axis=0)
    observed, reward = (np.convolve(row, np.ones(window))[: len(row)] for row in steps)
    return Curve(runner.cumulative(steps).tolist(), (reward / observed).tolist())


def _write_tables(
    runner: Runner, runs: Runs, totals: Mapping[str, list[RewardTotals]], folder: Path
) -> None:
    tables: dict[str, list[pl.LazyFrame]] = {CHOICES: [], COUNTS: [], REWARDS: []}
    for name, own in runs.items():
        for run, done in zip(own, totals[name], strict=True):
            (times, earned), (weight, reward) = done.actions, done.steps
            counts = {"action": runner.action_names, "count": times.astype(int), "reward": earned}
            parts = {
                CHOICES: pl.scan_parquet(run.choices, glob=False),
                COUNTS: pl.LazyFrame(counts),
                REWARDS: pl.LazyFrame({"step": runner.steps, "weight": weight, "reward": reward}),
            }
            labels = pl.lit(name).alias("bandit"), pl.lit(run.seed, pl.Int64).alias("seed")
            for file, part in parts.items():
                tables[file].append(part.select(*labels, pl.all()))
    for file, frames in tables.items():
        write_table(pl.concat(frames), folder / file)
