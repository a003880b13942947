"""The doubly robust lift, for weights that are only roughly right.

A policy's term is `Σπ·q + w·(r − q)`. An error in the weights then counts only in proportion to the
error in the reward model `q`. The logger's term stays the reward itself.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

from opelint.arrays import Floats
from opelint.estimate.means import REWARD, WEIGHT
from opelint.estimate.rows import MetricRows, Weighed
from opelint.estimate.terms import TermTable
from opelint.estimate.writer import MetricTerms


def doubly_robust_metric(policy: str) -> str:
    return f"\0doubly robust reward for {policy}"


class _DoublyRobustTerms(MetricTerms):
    def __init__(
        self,
        tables: Mapping[str, TermTable],
        values: MetricRows,
        policy: Weighed,
        baseline: Weighed | None,
    ) -> None:
        self._policies = {each.name: each for each in (policy, baseline) if each}
        super().__init__(tables, values, baseline)

    def _parts(self, policy: str, weight: Floats) -> dict[str, Floats]:
        if policy not in self._policies:
            return super()._parts(policy, weight)
        rows, oriented = self._rows, self._values.setup.orientation.apply
        assert rows.scores is not None
        correction = weight * (self._values.x - oriented(rows.scores.logged))
        return {
            WEIGHT: rows.u,
            REWARD: rows.u * oriented(self._policies[policy].direct) + correction,
        }


def add_doubly_robust_terms(
    tables: Mapping[str, TermTable], reward: MetricRows, policy: Weighed, baseline: Weighed | None
) -> None:
    if all(each.choices.lookup.layout.has_action for each in (policy, baseline) if each):
        values = copy(reward)
        values.setup = replace(reward.setup, name=doubly_robust_metric(policy.name))
        _DoublyRobustTerms(tables, values, policy, baseline).add_candidate(policy)
