"""The second pass: the tables of terms, and what each diagnostic gathers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from opelint.diagnose.coverage import Coverage
from opelint.diagnose.faulty_rows import FaultyReward, FaultyWeight
from opelint.diagnose.model_quality import ModelErrors
from opelint.diagnose.propensities import Frequencies
from opelint.diagnose.rewards import RewardSums
from opelint.diagnose.support import support_columns
from opelint.diagnose.weights import WeightDistribution
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT
from opelint.engine.local import Engine
from opelint.engine.outcomes import SEGMENT
from opelint.engine.profile import segment_column
from opelint.errors import OpelintError
from opelint.estimate.control_variate import add_control_terms
from opelint.estimate.means import WeightedMean
from opelint.estimate.model_terms import CorrectionSums, add_model_terms
from opelint.estimate.rows import MetricRows, Rows, Weighed
from opelint.estimate.setup import WHOLE, MetricSetup, Setup
from opelint.estimate.terms import LOGGER, UNIFORM_PROBE, TermTable
from opelint.estimate.writer import MetricTerms
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.merging import Mergeable
from opelint.policies.audit import Audit
from opelint.policies.joining import Tables, fold_joined

LOG_DIAGNOSTICS = (Frequencies, FaultyReward, ModelErrors)
POLICY_DIAGNOSTICS = (WeightDistribution, Coverage, FaultyWeight)

_Gathered = TypeVar("_Gathered")


@dataclass
class Summary(Mergeable):
    terms: dict[str, TermTable]
    """By grouping."""
    gathered: dict[tuple[type, str], Any]
    """By diagnostic, and by the policy or the metric that it is about."""
    audits: dict[str, Audit]

    def mean(self, policy: str, metric: str, grouping: str = WHOLE) -> WeightedMean:
        return WeightedMean(self.terms[grouping], policy, metric)

    def of(self, diagnostic: type[_Gathered], about: str = LOGGER) -> _Gathered:
        found: _Gathered = self.gathered[diagnostic, about]
        return found


def summarise(
    engine: Engine,
    log: Log,
    tables: Sequence[KeyedTable],
    setup: Setup,
    by: str | None = None,
) -> Summary:
    extra = segment_column(log, by) | log.metric_columns()
    extra |= setup.model.columns(log) if setup.model else {}
    step = partial(_summarise, setup=setup)
    joined = fold_joined(engine, "Estimating", log, setup.cells, tables, extra, step)
    if (
        joined.result is None
        or joined.result.mean(LOGGER, log.reward.name).rows.item() != setup.rows
    ):
        raise OpelintError(f"{log.name} changed while it was being read. Check a finished file.")
    return replace(joined.result, audits=joined.audits)


def _summarise(batch: Batch, tables: Tables, setup: Setup) -> Summary:
    terms = {name: TermTable(definition) for name, definition in setup.definitions.items()}
    summary, (reward, *others) = Summary(terms, {}, {}), setup.metrics.values()
    rows = Rows(batch, batch.usable(), tables, setup)
    if "reward" in batch.defects() and others and setup.rows:
        # A row that lacks the reward still serves the other metrics.
        decided = batch.decided()
        if setup.segments:
            decided = decided.where(setup.segments.find(decided.codes(SEGMENT)) != ABSENT)
        _add_metrics(summary, Rows(batch, decided, tables, setup), others)
        others = []
    _add_metrics(summary, rows, [reward, *others])
    for diagnostic in LOG_DIAGNOSTICS:
        summary.gathered[diagnostic, LOGGER] = diagnostic.gather(rows)
    return summary


def _add_metrics(summary: Summary, rows: Rows, metrics: Sequence[MetricSetup]) -> None:
    """Their terms for every policy; with the reward, also what the diagnostics gather."""
    choices = {
        each.name: each for table in rows.tables.policies for each in table.choices(rows.batch)
    }
    setup, inverse = rows.setup, 1 / rows.batch.propensity
    baseline = Weighed(rows, choices[setup.baseline]) if setup.baseline in choices else None
    values = [MetricRows(rows, metric) for metric in metrics]
    writers = [MetricTerms(summary.terms, each, baseline) for each in values]
    for metric, writer in zip(values, writers, strict=True):
        summary.gathered[RewardSums, metric.setup.name] = RewardSums.gather(metric)
        if metric.setup.name in (setup.reward.name, setup.goal):
            writer.add_mean(UNIFORM_PROBE, inverse, inverse * rows.u)
    for name, own in choices.items():
        policy = Weighed(rows, own)
        for writer in writers:
            writer.add_candidate(policy)
        if metrics[0] is not setup.reward:
            continue
        writers[0].add_sums(name, dict(support_columns(policy)))
        if setup.goal == setup.reward.name and name != setup.baseline:
            add_control_terms(summary.terms, values[0], policy, baseline)
        if setup.goal == setup.reward.name and own.lookup.layout.has_action:
            summary.gathered[CorrectionSums, name] = add_model_terms(summary.terms[WHOLE], policy)
        for diagnostic in POLICY_DIAGNOSTICS:
            summary.gathered[diagnostic, name] = diagnostic.gather(policy)
