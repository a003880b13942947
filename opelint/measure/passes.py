"""What the passes over a log found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from scipy.special import ndtri

from opelint.diagnose.competition import competition_allowance
from opelint.diagnose.coverage import Coverage
from opelint.diagnose.logger import LoggerSums
from opelint.diagnose.precision import PropensityErrors, Rounding, propensity_errors
from opelint.diagnose.propensities import CellExcess, Frequencies
from opelint.diagnose.rewards import RewardSums
from opelint.diagnose.sensitivity import EstimatedPropensities
from opelint.engine.duplicates import Duplicates
from opelint.engine.local import Engine
from opelint.engine.periods import Stretch
from opelint.engine.profile import Profile
from opelint.estimate.control_variate import LEAK_ALPHA, MAX_AUC, MAX_R2, MIN_R2, ControlVariate
from opelint.estimate.doubly_robust import doubly_robust_metric
from opelint.estimate.means import WEIGHT, WeightedMean
from opelint.estimate.scale import RewardScale
from opelint.estimate.sequential import sequential_alpha
from opelint.estimate.setup import BY_CELL, BY_PROPENSITY, WHOLE, Setup
from opelint.estimate.terms import LOGGER, UNIFORM_PROBE, Combination
from opelint.estimate.value import ALPHA, Allowance
from opelint.facts.model import Leak
from opelint.facts.policy_table import PolicyTableFacts, Training
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.measure.summary import Groups, Summary, summarise
from opelint.policies.provenance import recognise_training

COUNT_ERROR = 0.03
"""A count of more units than there are buckets is good to about this share."""


@dataclass(frozen=True)
class Passes:
    log: Log
    candidates: Sequence[KeyedTable]
    profile: Profile
    duplicates: Duplicates
    setup: Setup
    summary: Summary
    training: dict[str, Training]
    """For the candidates that record what they were fitted on."""

    @cached_property
    def tables(self) -> dict[str, KeyedTable]:
        """By the names of the candidates and of the baseline."""
        owners = {name: table for table in self.candidates for name in table.layout.names}
        return {name: owners[name] for name in self.setup.judged}

    @cached_property
    def logged(self) -> WeightedMean:
        return self.mean(LOGGER)

    @cached_property
    def candidate_names(self) -> list[str]:
        return [name for name in self.tables if name != self.setup.baseline]

    def mean(
        self, policy: str, grouping: Groups = WHOLE, metric: str | None = None
    ) -> WeightedMean:
        """By default of the reward, whose denominator is the policy's weight."""
        return self.summary.mean(policy, metric or self.setup.reward.name, grouping)

    @property
    def units(self) -> int:
        units, rows = self.profile.units, self.profile.used_rows
        repeated = units.count < rows * (1 if units.is_complete else 1 - COUNT_ERROR)
        return units.count if self.setup.clustered and repeated else rows

    @property
    def effective_units(self) -> float:
        return min(self.logged.effective_units.item(), float(self.units))

    @property
    def max_row_weight(self) -> float:
        return max(self.profile.row_weight_span.high / self.profile.mean_row_weight, 1.0)

    @cached_property
    def propensity_errors(self) -> PropensityErrors:
        rounding = Rounding.of(self.profile.propensities.sample["propensity"].to_numpy())
        probe = self.mean(UNIFORM_PROBE, BY_CELL)
        return propensity_errors(probe, self.setup.cells, self.cell_excess, rounding)

    def inexact(self, error: Combination, grouping: Groups = WHOLE) -> Allowance:
        """How far inexact propensities can move each group's estimate with this error."""
        if self.log.has_amounts:
            # Densities are taken as exact: there are no counts of actions to hold them against.
            return Allowance()
        if isinstance(grouping, Stretch):
            # The cells are not kept by period, so a stretch is taken to be like the whole log.
            share = self.mean(LOGGER, grouping).weight / self.logged.weight
            return self.inexact([(factor * share, term) for factor, term in error])
        probe = self.mean(UNIFORM_PROBE, BY_PROPENSITY[grouping])
        return self.propensity_errors.allowance(probe, error, by_cell=grouping == WHOLE)

    def competition(self, policy: str, baseline: str, metric: str) -> Allowance:
        """How far slots that compete can bias the difference of these two."""
        setup = self.setup
        if not setup.slates.displacement or setup.weighting.one_per_event:
            return Allowance()
        mean, other = (self.mean(each, BY_CELL, metric) for each in (policy, baseline))
        from_above = not setup.weighting.needs_joint
        return competition_allowance(mean, other, setup.cells, setup.slates, from_above)

    def alpha(self, metric: str, tests: int = 1) -> float:
        """An interval's chance of missing on each side, where so many share the usual one."""
        if not self.setup.is_sequential:
            return ALPHA / tests
        logged = self.mean(LOGGER, metric=metric)
        return sequential_alpha(ALPHA / tests, (logged.logged_events / logged.design_effect).item())

    @cached_property
    def cell_excess(self) -> CellExcess:
        return self.summary.of(Frequencies).excess(self.setup.cells)

    @cached_property
    def controls(self) -> dict[str, ControlVariate]:
        found = {
            name: ControlVariate.of(self.mean(name), self.setup.baseline) for name in self.tables
        }
        return {name: control for name, control in found.items() if control}

    def control(self, policy: str, metric: str) -> ControlVariate | None:
        """The one that narrows this lift, if any does."""
        found = self.controls.get(policy) if metric == self.setup.goal else None
        return found if found and found.r2 >= MIN_R2 and not self.leak else None

    def lift_metric(self, policy: str, metric: str) -> str:
        """The one whose terms give this lift: it may have a model's predictions taken out."""
        robust = self.mean(policy, metric=doubly_robust_metric(policy))
        if metric == self.setup.goal and robust.term(WEIGHT) in robust.table.sums:
            return robust.metric
        control = self.control(policy, metric)
        return control.metric if control and not control.is_suspect else metric

    @cached_property
    def leak(self) -> Leak | None:
        """Predictions that are suspect for one candidate serve none."""
        controls = self.controls.values()
        too_good = self.setup.context_auc > MAX_AUC or any(each.r2 > MAX_R2 for each in controls)
        imbalance = max((each.imbalance for each in controls), default=0.0)
        if too_good and self.setup.propensity_model:
            return Leak(too_good, imbalance)
        if controls and (too_good or imbalance > -ndtri(LEAK_ALPHA / 2 / len(controls))):
            return Leak(too_good, imbalance)
        return None

    @cached_property
    def scales(self) -> dict[str, RewardScale]:
        return {
            name: self.summary.of(RewardSums, name).scale(
                self.mean(LOGGER, metric=name), self.profile.metrics[name], setup
            )
            for name, setup in self.setup.metrics.items()
        }

    @cached_property
    def table_facts(self) -> dict[str, PolicyTableFacts]:
        return {
            name: self.summary.of(Coverage, name).describe(
                self.log,
                self.profile,
                table,
                self.summary.audits[name],
                self.training.get(name),
            )
            for name, table in self.tables.items()
        }


def second_pass(
    engine: Engine,
    log: Log,
    profile: Profile,
    duplicates: Duplicates,
    setups: Sequence[Setup],
    candidates: Sequence[KeyedTable],
    beside: Sequence[KeyedTable] = (),
    by: str | None = None,
) -> list[Passes]:
    """One for each weighting. `beside` are the predictions and the logger's distribution."""
    summaries = summarise(engine, log, [*candidates, *beside] if candidates else [], setups, by)
    training = recognise_training(engine, log, profile, candidates)
    if rebuilt := summaries[0].of(LoggerSums) or summaries[0].of(EstimatedPropensities):
        profile = replace(profile, propensities=rebuilt.propensities)
    return [
        Passes(log, candidates, profile, duplicates, setup, summary, training)
        for setup, summary in zip(setups, summaries, strict=True)
    ]
