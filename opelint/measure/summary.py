"""The second pass: every estimator's sums, bucket by bucket."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from opelint.engine.batch import Batch
from opelint.engine.local import Engine
from opelint.engine.merging import Mergeable
from opelint.engine.profile import segment_column
from opelint.errors import OpelintError
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.measure.log_sums import LogSums
from opelint.measure.policy_sums import PolicySums
from opelint.measure.rows import Rows
from opelint.measure.setup import Setup
from opelint.measure.weighing import weigh
from opelint.policies.audit import Audit
from opelint.policies.joining import Tables, fold_joined


@dataclass
class Summary(Mergeable):
    log: LogSums
    policies: dict[str, PolicySums]
    audits: dict[str, Audit]


def summarise(
    engine: Engine, log: Log, tables: Sequence[KeyedTable], setup: Setup, by: str | None = None
) -> Summary:
    extra = segment_column(log, by) | (setup.model.columns(log) if setup.model else {})
    step = partial(_summarise, setup=setup)
    joined = fold_joined(engine, "Estimating", log, setup.cells, tables, extra, step)
    if joined.result is None or joined.result.log.baseline.rows != setup.rows:
        raise OpelintError(f"{log.name} changed while it was being read. Check a finished file.")
    return Summary(joined.result.log, joined.result.policies, joined.audits)


def _summarise(batch: Batch, tables: Tables, setup: Setup) -> Summary:
    lookups = [*tables.policies, *filter(None, [tables.predictions, tables.logger])]
    keys = {key.alias for lookup in lookups for key in lookup.layout.keys}
    rows = Rows(batch, setup, keys)
    model = setup.model or tables.predictions
    if model is None or not tables.policies:
        return Summary(LogSums.of(rows, keys, None), {}, {})
    scores = model.scores(rows.batch)
    support = tables.logger.scores(rows.batch) if tables.logger else None
    policies = dict(
        sums for lookup in tables.policies for sums in weigh(rows, lookup, scores, support)
    )
    return Summary(
        LogSums.of(rows, keys, scores.logged if setup.grade_model else None), policies, {}
    )
