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
from opelint.engine.local import Engine
from opelint.engine.profile import segment_column
from opelint.errors import OpelintError
from opelint.estimate.control_variate import add_control_terms
from opelint.estimate.means import WeightedMean
from opelint.estimate.model_terms import CorrectionSums, add_model_terms
from opelint.estimate.rows import Rows, Weighed
from opelint.estimate.setup import GOAL, WHOLE, Setup
from opelint.estimate.terms import LOGGER, UNIFORM_PROBE, TermTable
from opelint.estimate.writer import MetricTerms
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.merging import Mergeable
from opelint.policies.audit import Audit
from opelint.policies.joining import Tables, fold_joined

LOG_DIAGNOSTICS = (Frequencies, RewardSums, FaultyReward, ModelErrors)
POLICY_DIAGNOSTICS = (WeightDistribution, Coverage, FaultyWeight)

_Gathered = TypeVar("_Gathered")


@dataclass
class Summary(Mergeable):
    terms: dict[str, TermTable]
    """By grouping."""
    gathered: dict[tuple[type, str], Any]
    audits: dict[str, Audit]

    def mean(self, policy: str, grouping: str = WHOLE) -> WeightedMean:
        return WeightedMean(self.terms[grouping], policy, GOAL)

    def of(self, diagnostic: type[_Gathered], policy: str = LOGGER) -> _Gathered:
        found: _Gathered = self.gathered[diagnostic, policy]
        return found


def summarise(
    engine: Engine,
    log: Log,
    tables: Sequence[KeyedTable],
    setup: Setup,
    by: str | None = None,
) -> Summary:
    extra = segment_column(log, by) | (setup.model.columns(log) if setup.model else {})
    step = partial(_summarise, setup=setup)
    joined = fold_joined(engine, "Estimating", log, setup.cells, tables, extra, step)
    if joined.result is None or joined.result.mean(LOGGER).rows.item() != setup.rows:
        raise OpelintError(f"{log.name} changed while it was being read. Check a finished file.")
    return replace(joined.result, audits=joined.audits)


def _summarise(batch: Batch, tables: Tables, setup: Setup) -> Summary:
    rows = Rows(batch, tables, setup)
    terms = {name: TermTable(definition) for name, definition in setup.definitions.items()}
    gathered: dict[tuple[type, str], Any] = {
        (diagnostic, LOGGER): diagnostic.gather(rows) for diagnostic in LOG_DIAGNOSTICS
    }
    goal, inverse = MetricTerms(terms, rows, GOAL, rows.x, setup.centres), 1 / rows.batch.propensity
    goal.add_distance(setup.oriented_median)
    goal.add_mean(UNIFORM_PROBE, inverse, inverse * rows.u)
    for lookup in tables.policies:
        for choices in lookup.choices(rows.batch):
            policy = Weighed(rows, choices)
            goal.add_candidate(policy)
            goal.add_sums(policy.name, dict(support_columns(policy)))
            add_control_terms(terms, policy)
            if lookup.layout.has_action:
                gathered[CorrectionSums, policy.name] = add_model_terms(terms[WHOLE], policy)
            for diagnostic in POLICY_DIAGNOSTICS:
                gathered[diagnostic, policy.name] = diagnostic.gather(policy)
    return Summary(terms, gathered, {})
