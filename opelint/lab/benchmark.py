"""`opelint benchmark`: how far each estimator lands from a value that is known on-policy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from opelint.api.check import check
from opelint.arrays import Ints
from opelint.decide.records import Candidate
from opelint.decide.report import Report
from opelint.engine.batch import Batch
from opelint.errors import OpelintError
from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.interval import Interval, Verdict
from opelint.inputs.log import Log, open_log
from opelint.inputs.scan import numbered
from opelint.inputs.sources import Source
from opelint.lab.bandits.base import BanditProblem
from opelint.lab.bandits.priors import SHAPES, read_prior
from opelint.lab.bandits.thompson import Thompson
from opelint.lab.numbering import number_ids
from opelint.lab.parallel import run_all
from opelint.lab.result import LabResult
from opelint.models.features import choose_features
from opelint.options.check import MIN_RESAMPLES, ModelOptions
from opelint.options.config import parse_options
from opelint.options.lab import BenchmarkOptions, values_of
from opelint.options.log import LogOptions
from opelint.options.signatures import OptionsOf
from opelint.render.tables import Cell, DisplayTable, figures, inline, interval_cell
from opelint.render.text_page import TextPage
from opelint.words import count, percent, quoted

THOMPSON_DRAWS = 100_000
MAX_ROWS = 20_000_000
UNIT = "opelint:unit"


@dataclass(frozen=True)
class EstimatorAccuracy:
    estimator: str
    parameter: float | None
    """Switch-DR's tau, or DR-os's lambda."""
    label: str
    estimate: float
    """On the log as it is."""
    mean_error: float
    """The mean over resamples of |estimate − truth| / |truth|."""
    sd: float
    """The standard deviation of those errors."""
    errors: list[float]


@dataclass(frozen=True)
class Benchmark(LabResult):
    log: str
    target_log: str
    target: str
    truth: Interval
    """The mean reward of the target's own log."""
    resamples: int
    model: str
    verdict: Verdict
    reason: str
    value: Interval
    """The linter's headline for the target."""
    scores: list[EstimatorAccuracy]

    def write(self, page: TextPage) -> None:
        page.paragraph(
            f"'{self.target}' earned {inline(interval_cell(self.truth))} in {self.target_log}."
        )
        page.paragraph(
            f"From {self.log} the linter gives it {inline(interval_cell(self.value))}, and the "
            f"verdict '{self.verdict}'. {self.reason}"
        )
        rows = [
            [Cell(own.label), *figures(own.estimate), Cell(f"{own.mean_error:.3f} ± {own.sd:.3f}")]
            for own in self.scores
        ]
        noise = self.truth.width / 2 / abs(self.truth.estimate)
        notes = [
            f"Errors are a mean and standard deviation over {count(self.resamples, 'resample')}.",
            f"The truth is itself known only to ±{percent(noise)}, so an estimator can come "
            "closest by luck.",
            f"The reward model is {self.model}.",
        ]
        page.table(
            DisplayTable("Estimators", ["Estimator", "Estimate", "Relative error"], rows, notes)
        )


@OptionsOf(BenchmarkOptions).after_inputs
def benchmark(logs: Source, target_logs: Source, **options: Any) -> Benchmark:
    """Estimate a target policy on resamples of `logs`, and compare with its own `target_logs`.

    The target is Thompson sampling with a `prior`, one of `policies`, or `uniform`.
    """
    settings = parse_options(BenchmarkOptions, options)
    log = open_log(logs, settings)
    log.require_plain_goal("benchmark")
    policies = _target(log, settings)
    own_log = check(target_logs, **values_of(settings, LogOptions)).log
    if not abs(own_log.value.estimate) > 0:
        raise OpelintError(
            f"{own_log.source} has a mean reward of 0, so no error is relative to it."
        )
    asked = values_of(settings, ModelOptions) | {
        name: getattr(settings, name)
        for name in ("policy", "uniform", "mrdr", "tau_sweep", "shrinkage_sweep")
    }
    report = check(logs, policies, **asked)
    candidate = _only_candidate(report)
    estimates = _estimates(candidate)
    resampler = _Resampler.of(log, policies, candidate.keys, asked)
    draws = run_all(resampler.estimate, range(settings.resamples), settings.jobs, "Resampling")
    truth = own_log.value.estimate
    errors = np.abs(np.array(draws).T - truth) / abs(truth)
    scores = [
        EstimatorAccuracy(*key, _label(*key), estimate, own.mean(), own.std(ddof=1), own.tolist())
        for (key, estimate), own in zip(estimates.items(), errors, strict=True)
    ]
    return Benchmark(
        log.name,
        own_log.source,
        candidate.name,
        own_log.value,
        settings.resamples,
        report.model.description,
        candidate.verdict,
        candidate.reason,
        candidate.value,
        scores,
    )


def _target(log: Log, options: BenchmarkOptions) -> Source:
    if (options.prior is not None) + (options.policies is not None) + options.uniform != 1:
        raise OpelintError(
            "say which policy wrote the target log, with one of --prior (Thompson sampling), "
            "--policies and --uniform."
        )
    if log.table.height > MAX_ROWS:
        raise OpelintError(f"{log.name} has over {MAX_ROWS:,} rows. Use a shorter period.")
    return options.policies if options.prior is None else _thompson_policy(log, options)


def _thompson_policy(log: Log, options: BenchmarkOptions) -> pl.DataFrame:
    """How often Thompson sampling puts each action in each position, if it stays at its prior."""
    prior, rows = read_prior(options), Batch(log.scan().collect(), log.missing_reward).usable()
    positions = number_ids(rows.frame["position"])[1] if rows.has("position") else None
    actions, slots = len(prior), 1 if positions is None else max(len(positions), 1)
    if slots > actions:
        raise OpelintError(
            f"the prior has too few actions for the {slots} positions of {log.name}."
        )
    problem = BanditProblem(actions, slots, np.ones((1, 1), np.float32), np.zeros(1, np.int64))
    sampler = Thompson(problem, np.random.default_rng(options.seed), *prior[SHAPES].to_numpy().T)
    slates = sampler.choose(np.zeros(THOMPSON_DRAWS, np.int64))
    times = np.bincount((slates + actions * np.arange(slots)).ravel(), minlength=slots * actions)
    slot, action = np.divmod(np.arange(len(times)), actions)
    columns = {"action": prior["action"].gather(action), "probability": times / THOMPSON_DRAWS}
    keys = {} if positions is None else {"position": positions.gather(slot)}
    return pl.DataFrame({"policy": "thompson", **keys, **columns})


def _only_candidate(report: Report) -> Candidate:
    if len(report.policies) > 1:
        raise OpelintError(f"the file holds {quoted(report.policies)}. Choose one with --policy.")
    if not report.policies:
        raise OpelintError(f"{report.log.source} has no usable row. `opelint check` says why.")
    return next(iter(report.policies.values()))


def _estimates(found: Candidate) -> dict[tuple[str, float | None], float]:
    sweeps: dict[str, dict[float | None, Interval]] = {
        "switch_dr": {point.tau: point for point in found.tau_sweep},
        "dr_os": {point.shrinkage: point for point in found.shrinkage_sweep},
    }
    return {
        (name, parameter): point.estimate
        for name, own in found.estimates.items()
        for parameter, point in sweeps.get(name, {None: own}).items()
    }


def _label(estimator: str, parameter: float | None) -> str:
    label, symbol = ESTIMATORS[estimator].label, "tau" if estimator == "switch_dr" else "lambda"
    return label if parameter is None else f"{label} ({symbol}={parameter:g})"


@dataclass(frozen=True)
class _Resampler:
    """Draws a log's resampling units with replacement, and fits the reward model afresh."""

    frame: pl.DataFrame
    units: Ints
    policies: Source
    options: dict[str, Any]

    @classmethod
    def of(
        cls, log: Log, policies: Source, keys: list[str], options: dict[str, Any]
    ) -> "_Resampler":
        _, units = np.unique(Batch(log.scan().collect()).unit, return_inverse=True)
        features = [feature.name for feature in choose_features(log, options["features"])]
        wanted = {*log.roles.values(), *features, *keys}
        with log.table.reading():
            parts = log.table.select([name for name in log.table.schema if name in wanted])
            rows = pl.concat(parts)
            frame = (numbered(rows) if wanted - set(log.table.schema) else rows).collect()
        # Copies of a unit stay one unit, so that no model is scored on a copy of what it saw.
        frame = frame.with_columns(pl.Series(UNIT, units))
        changes = {"cluster": UNIT, "features": features, "resamples": MIN_RESAMPLES}
        roles = {role: name for role, name in log.roles.items() if role in options}
        return cls(frame, units, policies, options | roles | changes)

    def estimate(self, number: int) -> list[float]:
        rng, units = np.random.default_rng([self.options["seed"], number]), self.units.max() + 1
        copies = np.bincount(rng.integers(units, size=units), minlength=units)
        resample = self.frame[np.arange(len(self.units)).repeat(copies[self.units])]
        report = check(resample, self.policies, **self.options)
        return list(_estimates(_only_candidate(report)).values())
