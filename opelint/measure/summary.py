"""The second pass: the tables of terms, and what each diagnostic gathers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from opelint.caching import remembered
from opelint.diagnose.balance import Balance
from opelint.diagnose.coverage import Coverage
from opelint.diagnose.exposure import Exposure
from opelint.diagnose.faulty_rows import FaultyReward, FaultyWeight
from opelint.diagnose.groups import WithinGroups, add_group_terms
from opelint.diagnose.habits import add_habits
from opelint.diagnose.logger import LoggerSums
from opelint.diagnose.model_quality import ModelErrors
from opelint.diagnose.propensities import Frequencies
from opelint.diagnose.rewards import RewardSums
from opelint.diagnose.sensitivity import EstimatedPropensities, sensitivity_columns
from opelint.diagnose.support import support_columns
from opelint.diagnose.weights import WeightDistribution
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT
from opelint.engine.local import Engine
from opelint.engine.outcomes import SEGMENT
from opelint.engine.periods import Stretch
from opelint.engine.profile import segment_column
from opelint.errors import OpelintError
from opelint.estimate.control_variate import add_control_terms
from opelint.estimate.doubly_robust import add_doubly_robust_terms
from opelint.estimate.means import WeightedMean
from opelint.estimate.model_terms import CorrectionSums, add_model_terms
from opelint.estimate.rows import MetricRows, Rows, Weighed
from opelint.estimate.setup import BY_PERIOD, WHOLE, MetricSetup, Setup
from opelint.estimate.terms import LOGGER, UNIFORM_PROBE, TermTable
from opelint.estimate.writer import MetricTerms, with_whole
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.merging import Mergeable
from opelint.policies.audit import Audit
from opelint.policies.joining import Tables, fold_joined

LOG_DIAGNOSTICS = (
    Frequencies,
    FaultyReward,
    ModelErrors,
    LoggerSums,
    EstimatedPropensities,
    WithinGroups,
)
POLICY_DIAGNOSTICS = (WeightDistribution, Coverage, FaultyWeight, Exposure, Balance)

Groups = str | Stretch
"""A grouping's name, or some periods as one group."""
_Gathered = TypeVar("_Gathered")


@dataclass
class Summary(Mergeable):
    terms: dict[str, TermTable]
    """By grouping."""
    gathered: dict[tuple[type, str], Any]
    """By diagnostic, and by the policy or the metric that it is about."""
    audits: dict[str, Audit]

    def mean(self, policy: str, metric: str, grouping: Groups = WHOLE) -> WeightedMean:
        if isinstance(grouping, Stretch):
            return WeightedMean(remembered(self, _pooled, (grouping,)), policy, metric)
        return WeightedMean(self.terms[grouping], policy, metric)

    def of(self, diagnostic: type[_Gathered], about: str = LOGGER) -> _Gathered:
        found: _Gathered = self.gathered[diagnostic, about]
        return found


def _pooled(summary: Summary, stretch: Stretch) -> TermTable:
    return summary.terms[BY_PERIOD].pooled(slice(stretch.first, stretch.end))


def summarise(
    engine: Engine, log: Log, tables: Sequence[KeyedTable], setups: Sequence[Setup], by: str | None
) -> list[Summary]:
    """One for each weighting, in one pass. They share what is gathered about the log."""
    setup = setups[0]
    extra = segment_column(log, by) | log.metric_columns()
    if "timestamp" in log.roles and (setup.periods or setup.propensity_model):
        extra["timestamp"] = log.column("timestamp")
    extra |= {each.alias: each.column(log.table) for each in setup.features}
    extra |= setup.model.columns(log) if setup.model else {}
    step = partial(_summarise, setups=setups)
    joined = fold_joined(
        engine, "Estimating", log, setup.cells, tables, extra, step, setup.has_whole_events
    )
    summaries = list((joined.result or {}).values())
    if not summaries or summaries[0].mean(LOGGER, log.reward.name).rows.item() != setup.rows:
        raise OpelintError(f"{log.name} changed while it was being read. Check a finished file.")
    return [
        Summary(with_whole(each.terms), summaries[0].gathered | each.gathered, joined.audits)
        for each in summaries
    ]


def _summarise(batch: Batch, tables: Tables, setups: Sequence[Setup]) -> dict[str, Summary]:
    setup = setups[0]
    reward, *others = setup.metrics.values()
    usable = Rows(batch, batch.usable(), tables, setup)
    parts = [(usable, [reward, *others])]
    if "reward" in batch.defects() and others and setup.rows:
        # A row that lacks the reward still serves the other metrics.
        decided = batch.decided()
        if setup.segments:
            decided = decided.where(setup.segments.find(decided.codes(SEGMENT)) != ABSENT)
        parts = [(usable, [reward]), (Rows(batch, decided, tables, setup), others)]
    gathered: dict[tuple[type, str], Any] = {
        (diagnostic, LOGGER): diagnostic.gather(usable) for diagnostic in LOG_DIAGNOSTICS
    }
    summaries = {}
    for each in setups:
        terms = {name: TermTable(definition) for name, definition in each.definitions.items()}
        summaries[each.weighting.name] = summary = Summary(terms, gathered, {})
        for rows, metrics in parts:
            _add_metrics(summary, rows.under(each), metrics)
        gathered = {}
    return summaries


def _add_metrics(summary: Summary, rows: Rows, metrics: Sequence[MetricSetup]) -> None:
    """Their terms for every policy; with the reward, also what the diagnostics gather."""
    choices = {name: rows.choices[name] for name in rows.setup.judged}
    setup, inverse = rows.setup, 1 / rows.setup.weighting.chances(rows.batch)
    baseline = Weighed(rows, choices[setup.baseline]) if setup.baseline in choices else None
    values = [MetricRows(rows, metric) for metric in metrics]
    writers = [MetricTerms(summary.terms, each, baseline) for each in values]
    for metric, writer in zip(values, writers, strict=True):
        summary.gathered[RewardSums, metric.setup.name] = RewardSums.gather(metric)
        if metric.setup.name in (setup.reward.name, setup.goal):
            writer.add_mean(UNIFORM_PROBE, inverse, inverse * rows.u)
    for name, own in choices.items():
        policy = Weighed(rows, own)
        for metric, writer in zip(values, writers, strict=True):
            writer.add_candidate(policy)
            add_group_terms(summary.terms, policy, metric)
            if setup.propensity_model:
                writer.add_sums(name, sensitivity_columns(policy, metric))
        if metrics[0].name != setup.reward.name:
            continue
        writers[0].add_sums(name, dict(support_columns(policy)))
        if setup.periods:
            add_habits(summary.terms[BY_PERIOD], policy)
        if setup.uses_model and name != setup.baseline:
            is_robust = setup.propensity_model or setup.weighting.uses_model
            add_terms = add_doubly_robust_terms if is_robust else add_control_terms
            add_terms(summary.terms, values[0], policy, baseline)
        if setup.uses_model and own.lookup.layout.has_action:
            summary.gathered[CorrectionSums, name] = add_model_terms(summary.terms[WHOLE], policy)
        for diagnostic in POLICY_DIAGNOSTICS:
            summary.gathered[diagnostic, name] = diagnostic.gather(policy)
